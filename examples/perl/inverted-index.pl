#!/usr/bin/env perl
# Lists the documents that hold each word. A line of the input is a title, a tab and a text.
#
#     hrun inverted-index.pl documents.tsv OUTPUT

package My::Mapper;
use Moose;
with 'Hadoop::Mapper';

sub map {
    my ($self, $title, $text, $context) = @_;
    my %seen;
    $context->write($_, $title) for grep { !$seen{$_}++ } lc($text) =~ /\w+/g;
}

package My::Reducer;
use Moose;
with 'Hadoop::Reducer';

sub reduce {
    my ($self, $word, $titles, $context) = @_;
    my @titles;
    push @titles, $titles->value while $titles->next;
    $context->write($word, join ', ', @titles);
}

package main;
use Hadoop::Runner;

Hadoop::Runner->new(
    mapper       => My::Mapper->new,
    reducer      => My::Reducer->new,
    input_format => 'KeyValueTextInputFormat',
)->run;
