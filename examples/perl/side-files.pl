#!/usr/bin/env perl
# Numbers the distinct words. Each reducer also writes a file of its own, vocabulary-N.txt, which appears
# in OUTPUT beside the part files.
#
#     hrun side-files.pl -r 3 INPUT OUTPUT

package My::Mapper;
use Moose;
with 'Hadoop::Mapper';

sub map {
    my ($self, $offset, $line, $context) = @_;
    $context->write(lc, '') for $line =~ /\w+/g;
}

package My::Reducer;
use Moose;
with 'Hadoop::Reducer';

has file  => (is => 'rw');
has count => (is => 'rw', default => 0);

sub setup {
    my ($self, $context) = @_;
    my $path = "$ENV{HADOOP_WORK_OUTPUT_PATH}/vocabulary-$ENV{HADOOP_TASK_ID}.txt";
    open my $file, '>:encoding(UTF-8)', $path or die "cannot create $path: $!";
    $self->file($file);
}

sub reduce {
    my ($self, $word, $values, $context) = @_;
    print { $self->file } "$word\n";
    $context->write($word, $ENV{HADOOP_TASK_ID} . ':' . $self->count($self->count + 1));
}

sub cleanup {
    my ($self, $context) = @_;
    close $self->file or die "cannot write the vocabulary: $!";
}

package main;
use Hadoop::Runner;

Hadoop::Runner->new(mapper => My::Mapper->new, reducer => My::Reducer->new)->run;
