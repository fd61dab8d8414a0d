package Hadoop::Runner;

# A script is run once to submit its job, and again by every task, up to its first call of run.

use 5.010;
use strict;
use warnings;

use Carp         ();
use Scalar::Util ();

use Hadoop::Runner::Task;

our %METHOD_OF = (mapper => 'map', combiner => 'reduce', reducer => 'reduce', partitioner => 'getPartition');

my %CHOICES = (
    input_format  => [qw(TextInputFormat KeyValueTextInputFormat SequenceFileInputFormat)],
    output_format => [qw(TextOutputFormat SequenceFileOutputFormat)],
);
my @ATTRIBUTES = sort(keys %METHOD_OF, keys %CHOICES, qw(output_compression hadoop_prefix copy_environment));

# Both are decided now, before the script can change its arguments or its directory.
my $task     = Hadoop::Runner::Task->requested;
my $launcher = $task ? undef : do { require Hadoop::Runner::Launcher; Hadoop::Runner::Launcher->new };

sub new {
    my ($class, @arguments) = @_;
    @arguments = %{ $arguments[0] } if @arguments == 1 && ref $arguments[0] eq 'HASH';
    Carp::croak('Hadoop::Runner->new takes pairs of a name and a value') if @arguments % 2;
    my $self = bless {
        input_format       => 'TextInputFormat',
        output_format      => 'TextOutputFormat',
        output_compression => 0,
        copy_environment   => [],
        @arguments,
    }, $class;
    my $problem = $self->_problem;
    Carp::croak("Hadoop::Runner: $problem") if $problem;
    return $self;
}

sub run {
    my ($self) = @_;
    $task->run_and_exit($self) if $task;
    $launcher->submit($self, @ARGV);
    return 1;
}

for my $name (@ATTRIBUTES) {
    no strict 'refs';
    *{$name} = sub {
        Carp::croak("Hadoop::Runner: $name is read-only; give it to new") if @_ > 1;
        return $_[0]{$name};
    };
}

sub _problem {
    my ($self) = @_;
    for my $name (sort keys %$self) {
        return "there is no attribute '$name'; there are " . join(', ', @ATTRIBUTES) if !grep { $_ eq $name } @ATTRIBUTES;
    }
    return 'the attribute mapper is required' if !defined $self->{mapper};
    for my $role (grep { defined $self->{$_} } sort keys %METHOD_OF) {
        return "the $role must be an object with the method $METHOD_OF{$role}, such as My::\u$role->new"
            if !Scalar::Util::blessed($self->{$role}) || !$self->{$role}->can($METHOD_OF{$role});
    }
    for my $name (sort keys %CHOICES) {
        my $given = $self->{$name} // '';
        return "$name is '$given'; it must be one of " . join(', ', @{ $CHOICES{$name} })
            if !grep { $_ eq $given } @{ $CHOICES{$name} };
    }
    return 'output_compression must be 0 or 1' if ($self->{output_compression} // 0) !~ /\A[01]?\z/;
    my $names = $self->{copy_environment};
    return "copy_environment must be a list of names, such as ['PERL5LIB']"
        if ref $names ne 'ARRAY' || grep { ref || ($_ // '') !~ /\A[^=\0]+\z/ } @$names;
    return;
}

1;
