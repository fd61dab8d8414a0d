package Hadoop::Runner::Task;

# One run of a mapper, combiner or reducer. Its channel, a Pipe or a Text, brings batches of input: UTF-8
# strings that each end in the byte FF, which UTF-8 never holds.

use 5.010;
use strict;
use warnings;

use Hadoop::Runner::Context;
use Hadoop::Runner::Values;

my $started_by_hrun;

# hrun calls this before the script is compiled.
sub start_from_hrun {
    my ($class) = @_;
    require Hadoop::Runner::Pipe;
    my $channel  = Hadoop::Runner::Pipe->new(_take_standard_streams());
    my %settings = $channel->settings;
    my $decodes_arguments = utf8::is_utf8($ARGV[0]);    # as perl -CA does
    @ARGV = @{ $settings{argument} // [] };
    if ($decodes_arguments) { utf8::decode($_) for @ARGV }
    my %known = map { $_ => 1 } @INC;
    push @INC, grep { !$known{$_} } @{ $settings{include} // [] };
    chdir $settings{directory}[0] if $settings{directory};
    $started_by_hrun = bless {
        channel     => $channel,
        role        => $settings{role}[0],
        partitions  => $settings{partitions}[0],
        classes     => { @{ $settings{class} // [] } },
        environment => { map { $_ => $ENV{$_} } @{ $settings{variable} // [] } },
    }, $class;
    return;
}

# The task that this process was started to run, if any. By hand, the last arguments name one.
sub requested {
    my ($class) = @_;
    return $started_by_hrun if $started_by_hrun;
    my %task = (partitions => 1, classes => {}, environment => {});
    if (@ARGV >= 2 && $ARGV[-2] eq '--map' && $ARGV[-1] =~ /\A[0-9]+\z/) {
        (undef, $task{partitions}) = splice @ARGV, -2;
        $task{role} = 'mapper';
    }
    else {
        $task{role} = { '--map' => 'mapper', '--combine' => 'combiner', '--reduce' => 'reducer' }->{ $ARGV[-1] // '' }
            or return;
        pop @ARGV;
    }
    $ENV{HADOOP_TASK_ID}          //= 0;
    $ENV{HADOOP_WORK_OUTPUT_PATH} //= '.';
    return bless { %task, streams => [ _take_standard_streams() ] }, $class;
}

# Data gets handles of its own. The script, and whatever it starts, reads nothing and prints to the log.
sub _take_standard_streams {
    open my $input,  '<&', 0 or die "cannot read standard input: $!\n";
    open my $output, '>&', 1 or die "cannot write standard output: $!\n";
    binmode $_ for $input, $output;
    open STDIN,  '<',  '/dev/null' or die "cannot open /dev/null: $!\n";
    open STDOUT, '>&', \*STDERR    or die "cannot redirect standard output: $!\n";
    my $selected = select;
    for my $handle ($output, \*STDOUT) { select $handle; $| = 1 }
    select $selected;
    return ($input, $output);
}

# This never returns or dies, so that no eval in the script lets a task go on to the script's next step.
sub run_and_exit {
    my ($self, $runner) = @_;
    my $where = '';
    local $SIG{__DIE__} = $SIG{__DIE__} // sub { $where = sprintf 'at %s line %d', (caller)[ 1, 2 ] };
    exit 0 if eval { $self->_run($runner); 1 };

    my $message = "$@" =~ /\n\z/ ? "$@" : "$@\n";
    $message .= "The $self->{role} died $where.\n" if $where && $message !~ / line [0-9]+/;
    utf8::encode($message) if utf8::is_utf8($message);
    binmode STDERR;
    printf STDERR '%s', $message;
    exit 1;
}

sub _run {
    my ($self, $runner) = @_;
    $self->_check_programs($runner);
    while (my ($name, $value) = each %{ $self->{environment} }) {
        if (defined $value) { $ENV{$name} = $value }
        else                { delete $ENV{$name} }
    }
    $self->{channel} //= do {
        require Hadoop::Runner::Text;
        Hadoop::Runner::Text->new(@{ $self->{streams} }, $self->{role}, $self->{partitions}, $runner->input_format);
    };

    my $program     = $runner->{ $self->{role} };
    my $partitioner = $self->{role} eq 'mapper' && $self->{partitions} > 1 ? $runner->partitioner : undef;
    my $context     = Hadoop::Runner::Context->_new($self->{channel}, $partitioner, $self->{partitions});
    _call_if_defined($partitioner, 'setup');
    _call_if_defined($program, 'setup', $context);
    my $next_batch = sub { _next_batch($self->{channel}, @_) };
    if ($self->{role} eq 'mapper') { _map($program, $context, $next_batch) }
    else                           { Hadoop::Runner::Values->_reduce($program, $context, $next_batch) }
    _call_if_defined($program, 'cleanup', $context);
    _call_if_defined($partitioner, 'cleanup');
    Hadoop::Runner::Context::_flush();
    $self->{channel}->finish;
    return;
}

sub _check_programs {
    my ($self, $runner) = @_;
    for my $role (sort keys %{ $self->{classes} }) {
        my ($submitted, $built) = ($self->{classes}{$role}, ref $runner->{$role} || 'none');
        Carp::croak("the job's $role is $submitted, but in this task the script's first run has $built; "
                . 'the script must build the same objects each time that it is started')
            if $built ne $submitted;
    }
    Carp::croak("this job has no $self->{role}") if !defined $runner->{ $self->{role} };
    return;
}

sub _call_if_defined {
    my ($object, $method, @arguments) = @_;
    $object->$method(@arguments) if defined $object && $object->can($method);
    return;
}

# Fills @$strings, and returns their packed counts, or nothing at the end of the input.
sub _next_batch {
    my ($channel, $strings) = @_;
    my ($counts, $text) = $channel->next_batch or return;
    @$strings = split /\xFF/, $text, -1;
    pop @$strings;
    if ($text =~ /[\x80-\xFE]/) { utf8::decode($_) for @$strings }
    return $counts;
}

# A mapper's batch is keys and values in turn, and has no counts.
sub _map {
    my ($mapper, $context, $next_batch) = @_;
    my @strings;
    while (1) {
        return if !@strings && !defined $next_batch->(\@strings);
        $mapper->map(shift @strings, shift @strings, $context);
        Hadoop::Runner::Context::_flush() if time != $Hadoop::Runner::Context::FLUSHED_AT;
    }
    return _left_by_last($mapper, 'map');
}

# Outside a loop of its own, a program's last ends the loop that calls the program.
sub _left_by_last {
    my ($program, $method) = @_;
    die ref($program) . "'s $method ran 'last' outside a loop, which would drop the rest of the input; "
        . "use 'return', and note that 'do {...} while' is not a loop to 'last'\n";
}

our @CARP_NOT = qw(Hadoop::Runner);

1;
