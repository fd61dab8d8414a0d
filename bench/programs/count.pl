#!/usr/bin/env perl
# Counts words, with a combiner if COMBINE is set.

package Count::Mapper;
use Moose;
with 'Hadoop::Mapper';

sub map {
    my ($self, $offset, $line, $context) = @_;
    $context->write($_, 1) for split ' ', $line;
}

package Count::Reducer;
use Moose;
with 'Hadoop::Reducer';

sub reduce {
    my ($self, $word, $counts, $context) = @_;
    my $sum = 0;
    $sum += $counts->value while $counts->next;
    $context->write($word, $sum);
}

package main;
use Hadoop::Runner;

Hadoop::Runner->new(
    mapper  => Count::Mapper->new,
    reducer => Count::Reducer->new,
    $ENV{COMBINE} ? (combiner => Count::Reducer->new) : (),
)->run;
