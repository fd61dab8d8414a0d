package Hadoop::Runner::Pipe;

# A task's channel to hrun. A frame is a letter, a 32-bit length and that many bytes.

use 5.010;
use strict;
use warnings;

sub new {
    my ($class, $input, $output) = @_;
    return bless { input => $input, output => $output }, $class;
}

# Each setting's name and a list of its values.
sub settings {
    my ($self) = @_;
    my (undef, $body) = $self->_receive;
    my @fields = unpack '(N/a)*', $body;
    my %settings;
    while (my ($name, $value) = splice @fields, 0, 2) {
        push @{ $settings{$name} }, $value;
    }
    return %settings;
}

# A batch's packed counts and its strings, or nothing at the end of the input.
sub next_batch {
    my ($self) = @_;
    my ($kind, $body) = $self->_receive;
    return $kind eq 'Z' ? () : unpack 'N/a a*', $body;
}

sub send_pairs   { return $_[0]->_send(P => $_[1]) }
sub send_counter { return $_[0]->_send(C => pack '(N/a)*', @_[ 1 .. 3 ]) }
sub finish       { return $_[0]->_send(Z => '') }

sub _receive {
    my ($self) = @_;
    my ($kind, $size) = unpack 'a N', $self->_read(5);
    return ($kind, $self->_read($size));
}

sub _read {
    my ($self, $size) = @_;
    my $bytes = '';
    while (length $bytes < $size) {
        read($self->{input}, $bytes, $size - length $bytes, length $bytes) or die "hrun stopped sending input\n";
    }
    return $bytes;
}

# printf, unlike print, ignores what the script has put in $, and $\.
sub _send {
    my ($self, $kind) = @_;
    printf { $self->{output} } '%s', pack('a N/a', $kind, $_[2]) or die "cannot send output to hrun: $!\n";
    return;
}

1;
