package Hadoop::Runner::Launcher;

# Submits a script's jobs, by describing each in a file and running hrun on it.

use 5.010;
use strict;
use warnings;

use Carp       ();
use Cwd        ();
use File::Spec ();
use POSIX      ();

our @CARP_NOT = qw(Hadoop::Runner);

# hrun sets this when it starts the script itself.
our $HRUN;

use constant { DESCRIPTION_VERSION => 1, STATUS_REFUSED => 2, STATUS_INTERRUPTED => 130 };

# A script that hrun started and that ends well without a job would look like a job that has succeeded.
my ($process, $script, $reached_run) = ($$, $0, 0);

END {
    printf STDERR "hrun: warning: %s ended without calling Hadoop::Runner's run, so no job has run; "
        . "give a script that filters lines to --mapper\n", $script
        if $HRUN && !$reached_run && !$? && $$ == $process;
}

# Remembers how the script was started, so that tasks can start it in the same way.
sub new {
    my ($class) = @_;
    my $directory = _current_directory();
    (my $link = __FILE__) =~ s{Hadoop/Runner/Launcher\.pm\z}{hrun};
    return bless {
        name      => $0,
        script    => File::Spec->rel2abs($0, $directory),
        hrun      => $HRUN // File::Spec->rel2abs($link, $directory),
        arguments => [@ARGV],
        directory => $directory,
    }, $class;
}

sub submit {
    my ($self, $runner, @arguments) = @_;
    $reached_run = 1;
    _fail(STATUS_REFUSED, '--map N, --combine or --reduce must be the last arguments, and read standard input')
        if grep { /\A--(?:map|combine|reduce)\z/ } @arguments;
    require File::Temp;
    my $file = File::Temp->new(TEMPLATE => 'hrun-perl-XXXXXXXX', TMPDIR => 1);
    my @fields = $self->_describe($runner);
    utf8::is_utf8($_) and utf8::encode($_) for @fields;
    binmode $file;
    printf {$file} '%s', pack('(N/a)*', @fields) and close $file or _fail(STATUS_REFUSED, "cannot write $file: $!");

    my $hrun   = -x $self->{hrun} ? $self->{hrun} : 'hrun';
    my $status = _run_passing_signals($hrun, 'run', '--perl-job', $file->filename, @arguments);
    undef $file;
    _fail($status, "hrun ended with status $status") if $status;
    return;
}

sub _describe {
    my ($self, $runner) = @_;
    _fail(STATUS_REFUSED, 'tasks run the script again, so it must be a file; save it as one') if !-f $self->{script};
    my %fingerprints = $self->_check_rebuildable($runner);
    my $before       = $self->{first_run}{environment};
    my %all          = (%$before, %ENV);
    my @changed      = grep { ($before->{$_} // "\0") ne ($ENV{$_} // "\0") } sort keys %all;
    return (
        version     => DESCRIPTION_VERSION,
        script      => $self->{script},
        interpreter => $^X,
        directory   => $self->{directory},
        (map { (argument => $_) } @{ $self->{arguments} }),
        (map { (include  => File::Spec->rel2abs($_, $self->{directory})) } grep { !ref } @INC),
        (map { (variable => $_) } @changed),
        (map { (copy     => $_) } @{ $runner->copy_environment }),
        (map { ($_ => ref $runner->{$_}, fingerprint => $fingerprints{$_}) } sort keys %fingerprints),
        (map { ($_ => $runner->{$_} // '') } qw(input_format output_format output_compression hadoop_prefix)),
    );
}

# A task stops at the script's first run, so every later job must use programs just like that run's.
sub _check_rebuildable {
    my ($self, $runner) = @_;
    require Hadoop::Runner::Fingerprint;
    my %fingerprints = map { $_ => Hadoop::Runner::Fingerprint->of($runner->{$_}, $self->{name}) }
        grep { defined $runner->{$_} } keys %Hadoop::Runner::METHOD_OF;
    _fail(STATUS_REFUSED, 'the first run is in a forked process, which a task cannot repeat; give each job its own script')
        if !$self->{first_run} && $$ != $process;
    my $first = $self->{first_run} //= { fingerprints => \%fingerprints, environment => {%ENV} };
    for my $role (sort keys %fingerprints) {
        next if $fingerprints{$role} eq ($first->{fingerprints}{$role} // '');
        _fail(STATUS_REFUSED,
                  "this job's $role differs from that of the script's first run, in its class, its data or a variable "
                . 'that it uses. Tasks execute the script only up to its first run, so they could not rebuild it. '
                . 'Give this job its own script, or pass what changes in the environment or a file and read it in setup');
    }
    return %fingerprints;
}

# Like system, but a signal sent to the script alone reaches the command too. Returns a shell's status.
sub _run_passing_signals {
    my (@command) = @_;
    my ($child, $signal);
    my @passed = grep { ($SIG{$_} // '') ne 'IGNORE' } qw(HUP INT TERM);
    local @SIG{@passed} = (sub { $signal = $_[0]; kill $signal, $child if $child }) x @passed;
    local $SIG{CHLD} = 'DEFAULT';
    local $?;

    $child = fork // _fail(STATUS_REFUSED, "cannot start hrun: $!");
    if (!$child) {
        @SIG{@passed} = ('DEFAULT') x @passed;
        no warnings 'exec';
        exec { $command[0] } @command
            or printf STDERR "cannot run %s: %s; run `hrun perl-lib` again, or put hrun on PATH\n", $command[0], $!;
        POSIX::_exit(STATUS_REFUSED);
    }
    kill $signal, $child if $signal;
    1 while waitpid($child, 0) < 0 && $! == POSIX::EINTR;
    return 128 + ($? & 127) if $? & 127;
    # An interrupt ends the script even if it came too late to end the job.
    return $? >> 8 || ($signal && $signal ne 'HUP' ? STATUS_INTERRUPTED : 0);
}

# An uncaught die exits with $!, or else with the status in $?. A script that catches it can read that too.
sub _fail {
    my ($status, $problem) = @_;
    my $message = Carp::shortmess("Hadoop::Runner: $problem");
    ($!, $?) = ($status, $status << 8);
    die $message;
}

# The path as the user knows it, since one with its links resolved may not exist on the nodes.
sub _current_directory {
    my $same = defined $ENV{PWD} && $ENV{PWD} =~ m{\A/} && join(' ', (stat $ENV{PWD})[ 0, 1 ]) eq join(' ', (stat '.')[ 0, 1 ]);
    return $same ? $ENV{PWD} : Cwd::getcwd();
}

1;
