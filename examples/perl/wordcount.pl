#!/usr/bin/env perl
# Counts words. The reducer is the combiner too, so each map sends a word only once.
#
#     hrun wordcount.pl INPUT OUTPUT

package My::Mapper;
use Moose;
with 'Hadoop::Mapper';

sub map {
    my ($self, $offset, $line, $context) = @_;
    $context->write(lc, 1) for $line =~ /\w+/g;
}

package My::Reducer;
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
    mapper   => My::Mapper->new,
    combiner => My::Reducer->new,
    reducer  => My::Reducer->new,
)->run;
