package Hadoop::Runner::Values;

# The iterator over one key's values. A batch is key FF value FF value ... FE key FF value ..., and a
# key's values may go on in the next batch, so only one batch is ever in memory.

use 5.010;
use strict;
use warnings;

my ($channel, $current, @values, @groups, $ended);

sub _new {
    (my $class, $channel) = @_;
    return bless {}, $class;
}

sub value { $current }

sub next {
    Hadoop::Runner::Context::_flush() if time != $Hadoop::Runner::Context::FLUSHED_AT;
    defined($current = shift @values) || _more_values() && defined($current = shift @values);
}

# Drops the values that the reducer left, and returns the next key or undef.
sub _next_key {
    1 while _more_values();
    undef $current;
    return @groups ? _open_group() : undef;
}

sub _more_values {
    return !1 if @groups || $ended;
    my ($batch, $continues) = $channel->next_batch;
    if (!defined $batch) {
        $ended = 1;
        return !1;
    }
    @groups = split /\xFE/, $batch;
    _open_group() if $continues;
    return !!$continues;
}

sub _open_group {
    my $group = shift @groups;
    @values = split /\xFF/, $group, -1;
    if ($group =~ tr/\x80-\xFD//) { utf8::decode($_) for @values }
    return shift @values;
}

1;
