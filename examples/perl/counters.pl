#!/usr/bin/env perl
# Keeps the lines that have at least a given number of words, and counts what it sees. There is no reducer.
#
#     hrun counters.pl LEAST INPUT OUTPUT

package My::Mapper;
use Moose;
with 'Hadoop::Mapper';

has least => (is => 'ro', isa => 'Int', required => 1);

sub map {
    my ($self, $offset, $line, $context) = @_;
    my $words = () = $line =~ /\w+/g;
    my $keep  = $words >= $self->least;
    $context->counter('Text', 'words', $words);
    $context->counter('Lines', $keep ? 'kept' : 'dropped', 1);
    $context->write('', $line) if $keep;
}

package main;
use Hadoop::Runner;

# The script takes its own arguments; run hands the rest to hrun.
my $least = shift // die "usage: counters.pl LEAST [flags] INPUT OUTPUT\n";
Hadoop::Runner->new(mapper => My::Mapper->new(least => $least))->run;
