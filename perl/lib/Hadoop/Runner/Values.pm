package Hadoop::Runner::Values;

# The iterator over one key's values. A batch is strings and a count for each: 0 for a key, and for a value
# how often it comes in a row. A key's values may go on in the next batch, so only one is ever in memory.

use 5.010;
use strict;
use warnings;

my ($next_batch, @strings, @counts, $current, $repeats);

sub value { $current }

sub next {
    Hadoop::Runner::Context::_flush() if time != $Hadoop::Runner::Context::FLUSHED_AT;
    return !0 if --$repeats > 0;
    return defined($current = undef) if !($counts[0] // _refill());
    $repeats = shift @counts;
    defined($current = shift @strings);
}

# Calls the reducer for every key, and drops the values that it leaves unread.
sub _reduce {
    (my ($class, $reducer, $context), $next_batch) = @_;
    my $values = bless {}, $class;
    while (1) {
        shift @counts, shift @strings while $counts[0] // _refill();
        my $key = shift @strings // return;
        $repeats = shift @counts;
        $current = undef;
        $reducer->reduce($key, $values, $context);
        Hadoop::Runner::Context::_flush() if time != $Hadoop::Runner::Context::FLUSHED_AT;
    }
    return Hadoop::Runner::Task::_left_by_last($reducer, 'reduce');
}

# Returns the first count of the next batch. The input ends with a key that has no string.
sub _refill {
    my $packed = $next_batch->(\@strings);
    @counts = defined $packed ? unpack 'N*', $packed : 0;
    return $counts[0];
}

1;
