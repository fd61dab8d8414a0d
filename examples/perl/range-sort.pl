#!/usr/bin/env perl
# Sorts lines by the year before their first tab. Each reducer gets a range of years, so the part files,
# joined in order, are sorted.
#
#     hrun range-sort.pl -r 3 years.tsv OUTPUT

package My::Mapper;
use Moose;
with 'Hadoop::Mapper';

# Keys are sorted as text, so numbers need a fixed width.
sub map {
    my ($self, $year, $event, $context) = @_;
    return if "$year$event" !~ /\S/;
    die "'$year' is not a year of up to four digits" if $year !~ /\A[0-9]{1,4}\z/;
    $context->write(sprintf('%04d', $year), $event);
}

package My::Partitioner;
use Moose;
with 'Hadoop::Partitioner';

has last_year => (is => 'ro', default => 2100);

sub getPartition {
    my ($self, $year, $event, $partitions) = @_;
    return $year > $self->last_year ? $partitions - 1 : int($partitions * $year / ($self->last_year + 1));
}

package My::Reducer;
use Moose;
with 'Hadoop::Reducer';

sub reduce {
    my ($self, $year, $events, $context) = @_;
    $context->write(0 + $year, $events->value) while $events->next;
}

package main;
use Hadoop::Runner;

Hadoop::Runner->new(
    mapper       => My::Mapper->new,
    partitioner  => My::Partitioner->new,
    reducer      => My::Reducer->new,
    input_format => 'KeyValueTextInputFormat',
)->run;
