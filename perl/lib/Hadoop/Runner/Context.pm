package Hadoop::Runner::Context;

# What a program writes and counts with. A process has one context, so its state is in variables, which
# Perl reaches faster than the fields of an object.

use 5.010;
use strict;
use warnings;
no warnings 'uninitialized';

use Carp ();

use constant BATCH_BYTES => 65536;

# Busy code flushes every second, however little it has written, so that a slow task shows progress.
our $FLUSHED_AT = time;

my ($channel, $partitioner, $partitions, %counters);

# Keys, values and partitions end in code points beyond Unicode. That makes a write one concatenation,
# and lets a whole batch be encoded at once.
my $pairs = '';

sub _new {
    (my $class, $channel, $partitioner, $partitions) = @_;
    return bless {}, defined $partitioner ? 'Hadoop::Runner::Context::Partitioned' : $class;
}

sub write {
    $pairs .= "$_[1]\x{110000}$_[2]\x{110001}";
    use bytes;
    _flush() if length $pairs > BATCH_BYTES || time != $FLUSHED_AT;
    return;
}

sub counter {
    my (undef, $group, $name, $increment) = @_;
    $increment //= 1;
    Carp::croak("the increment of the counter '$name' is '$increment'; it must be a whole number")
        if $increment !~ /\A\s*[-+]?[0-9]+\s*\z/;
    $counters{$group}{$name} += $increment;
    _flush() if time != $FLUSHED_AT;
    return;
}

sub _flush {
    utf8::encode($pairs);
    $channel->send_pairs($pairs);
    $pairs = '';
    for my $group (keys %counters) {
        for my $name (keys %{ $counters{$group} }) {
            my @fields = ($group, $name, $counters{$group}{$name});
            utf8::encode($_) for @fields;
            $channel->send_counter(@fields);
        }
    }
    %counters   = ();
    $FLUSHED_AT = time;
    return;
}

package Hadoop::Runner::Context::Partitioned;

our @ISA = ('Hadoop::Runner::Context');

sub write {
    my ($self, $key, $value) = @_;
    my $partition = $partitioner->getPartition($key // '', $value // '', 0 + $partitions);
    no warnings 'numeric';
    if ($partition ne int $partition || !($partition >= 0 && $partition < $partitions)) {
        Carp::croak(sprintf "%s's getPartition returned %s for the key '%.100s'; with %d reducers it must return 0 to %d",
            ref $partitioner, defined $partition ? "'$partition'" : 'undef', $_[1], $partitions, $partitions - 1);
    }
    $pairs .= "$partition\x{110002}";
    return $self->SUPER::write($_[1], $_[2]);
}

1;
