package Hadoop::Runner::Text;

# The channel of a task that was started by hand: lines of tab-separated text in and out.

use 5.010;
use strict;
use warnings;

sub new {
    my ($class, $input, $output, $role, $partitions, $input_format) = @_;
    return bless {
        input      => $input,
        output     => $output,
        keyed      => $role ne 'mapper' || $input_format ne 'TextInputFormat',
        grouped    => $role ne 'mapper',
        final      => $role eq 'reducer' || $partitions == 0,
        lines      => [],
        offset     => 0,
        line_count => 0,
    }, $class;
}

sub next_batch {
    my ($self) = @_;
    my ($offset, $line) = $self->_next_line or return;
    my ($key, $value) = $self->{keyed} ? $line =~ /\A([^\t]*)\t?(.*)\z/s : ($offset, $line);
    return ('', "$key\xFF$value\xFF") if !$self->{grouped};
    return (pack('N', 1), "$value\xFF") if defined $self->{key} && $key eq $self->{key};
    $self->{key} = $key;
    return (pack('N*', 0, 1), "$key\xFF$value\xFF");
}

# As in a job, CR and CRLF end a line of the mapper's input too, and its byte order mark is dropped.
sub _next_line {
    my ($self) = @_;
    if (!@{ $self->{lines} }) {
        local $/ = "\n";
        my $text = readline($self->{input}) // return;
        $self->{lines} = $self->{grouped} ? [$text] : [ split /(?<=\r)(?!\n)/, $text ];
    }
    my ($offset, $line) = ($self->{offset}, shift @{ $self->{lines} });
    $self->{offset} += length $line;
    $self->{line_count}++;
    $line =~ s/\n\z//;
    if (!$self->{grouped}) {
        $line =~ s/\r\z//;
        $line =~ s/\A\xEF\xBB\xBF// if $offset == 0;
    }
    die "input line $self->{line_count} is not UTF-8; convert the input, with iconv for example\n"
        if $line =~ tr/\xFE\xFF// || !utf8::decode(my $copy = $line);
    return ($offset, $line);
}

sub send_pairs {
    my ($self, $pairs) = @_;
    my $text = '';
    while ($pairs =~ /\G(?:[0-9]+\xF4\x90\x80\x82)?(.*?)\xF4\x90\x80\x80(.*?)\xF4\x90\x80\x81/gs) {
        $text .= $self->{final} && ($1 eq '' || $2 eq '') ? "$1$2\n" : "$1\t$2\n";
    }
    printf { $self->{output} } '%s', $text or die "cannot write standard output: $!\n";
    return;
}

sub send_counter {
    my ($self, $group, $name, $increment) = @_;
    $self->{counters}{"$group: $name"} += $increment;
    return;
}

sub finish {
    my ($self) = @_;
    binmode STDERR;
    printf STDERR "%s = %s\n", $_, $self->{counters}{$_} for sort keys %{ $self->{counters} // {} };
    return;
}

1;
