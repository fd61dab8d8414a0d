package Hadoop::Runner::Fingerprint;

# A digest of what decides how a program behaves: its class and data, its code, and the variables that
# its code names. Only code in the script and in the files of the program's own methods is followed,
# because other modules keep caches that change without changing the program.

use 5.010;
use strict;
use warnings;
no warnings 'recursion';
no overloading;

use B            ();
use Digest::MD5  ();
use Scalar::Util qw(blessed refaddr reftype);
use mro          ();

my %PERLS_OWN = map { $_ => 1 } qw(_ a b ARGV ENV INC SIG);

sub of {
    my ($class, $program, $script) = @_;
    my @methods = map { $program->can($_) || () } qw(map reduce getPartition setup cleanup);
    my %files   = map { $_ => 1 } $script, map { _file_of($_) } @methods;
    my $self    = bless { digest => Digest::MD5->new, files => \%files, seen => {} }, $class;
    $self->_value($program);
    return $self->{digest}->hexdigest;
}

sub _file_of { return B::svref_2object($_[0])->FILE // '' }

sub _note {
    my ($self, $text) = @_;
    utf8::encode($text);
    $self->{digest}->add(pack 'N/a', $text);
    return;
}

sub _value {
    my ($self, $value) = @_;
    my $type = reftype($value) // return $self->_note(defined $value ? "=$value" : 'undef');
    my $seen = $self->{seen};
    return $self->_note("again $seen->{ refaddr $value }") if $seen->{ refaddr $value };
    $seen->{ refaddr $value } = ++$self->{count};

    $self->_note($type . (blessed($value) // ''));
    return if blessed($value) && $value->isa('Class::MOP::Mixin');
    $self->_class(blessed $value) if blessed $value;
    if ($type eq 'HASH' && !tied %$value) {
        $self->_value($_), $self->_value($value->{$_}) for sort keys %$value;
    }
    elsif ($type eq 'ARRAY' && !tied @$value) { $self->_value($value->[$_]) for 0 .. $#$value }
    elsif (re::is_regexp($value))             { $self->_note(scalar re::regexp_pattern($value)) }
    elsif ($type eq 'SCALAR' || $type eq 'REF') { $self->_value($$value) if !tied $$value }
    elsif ($type eq 'CODE')                     { $self->_code($value) }
    elsif ($type eq 'GLOB')                     { $self->_open_file($value) }
    return $self->_note('end');
}

# Which file a handle reads or writes. The standard streams are not the same in a task anyway.
sub _open_file {
    my ($self, $glob) = @_;
    return if !*{$glob}{IO} || tied *$glob || (fileno($glob) // 0) <= 2 || !-f $glob;
    return $self->_note('inode ' . (stat _)[1]);
}

sub _class {
    my ($self, $class) = @_;
    return if $self->{seen}{"class $class"}++ || !mro::get_pkg_gen($class);
    no strict 'refs';
    for my $package (@{ mro::get_linear_isa($class) }) {
        my @subs = map { \&$_ } grep { defined &$_ } map { "${package}::$_" } sort keys %{"${package}::"};
        $self->_value($_) for grep { $self->{files}{ _file_of($_) } } @subs;
        $self->_value($_) for _lazy_defaults($package);
    }
    return;
}

# Moose computes these in the task, so the object's data does not show them yet.
sub _lazy_defaults {
    my ($package) = @_;
    my $meta = defined &Class::MOP::class_of && Class::MOP::class_of($package) or return;
    my @attributes = map { $meta->get_attribute($_) } sort $meta->get_attribute_list;
    return map { scalar $_->default } grep { $_->can('is_lazy') && $_->is_lazy } @attributes;
}

sub _code {
    my ($self, $code) = @_;
    my $sub = B::svref_2object($code);
    if (!$self->{files}{ _file_of($code) } || !${ $sub->ROOT }) {
        return $self->_note($sub->GV->can('NAME') ? $sub->GV->NAME : '');
    }
    my ($names, $pad) = map { [ $_->ARRAY ] } $sub->PADLIST->ARRAY;
    my @captured = grep { $names->[$_]->can('FLAGS') && $names->[$_]->FLAGS & B::SVf_FAKE } 1 .. $#$names;
    $self->_operand($pad->[$_]) for @captured;
    return $self->_operation($sub->ROOT, $sub, $pad);
}

# A perl built with threads keeps an operation's constants and globals in the pad.
sub _operation {
    my ($self, $op, $sub, $pad) = @_;
    return if !ref $op || !$op->isa('B::OP');
    $self->_note($op->name);
    if    ($op->isa('B::SVOP'))       { $self->_operand(${ $op->sv } ? $op->sv : $pad->[ $op->targ ]) }
    elsif ($op->isa('B::PADOP'))      { $self->_operand($pad->[ $op->padix ]) }
    elsif ($op->isa('B::UNOP_AUX'))   { ref $_ ? $self->_operand($_) : $self->_value($_) for $op->aux_list($sub) }
    elsif ($op->isa('B::PMOP'))       { $self->_value($op->precomp), $self->_operation($op->pmreplroot, $sub, $pad) }
    return if !($op->flags & B::OPf_KIDS);
    for (my $kid = $op->first; $$kid; $kid = $kid->sibling) {
        $self->_operation($kid, $sub, $pad);
    }
    return;
}

sub _operand {
    my ($self, $operand) = @_;
    return if !$operand->isa('B::SV');
    my $reference = $operand->object_2svref;
    return $self->_global($reference) if $operand->isa('B::GV');
    return $self->_value($reference)  if reftype($reference) !~ /\A(?:SCALAR|REF)\z/ || tied $$reference;
    my $value = $$reference;
    # In My::Settings->limit, the class is a constant.
    $self->_class($value) if !ref $value && ($value // '') =~ /\A\w+(?:::\w+)*\z/;
    return $self->_value($value);
}

sub _global {
    my ($self, $glob) = @_;
    my $name = *{$glob}{NAME};
    return if $PERLS_OWN{$name} || $name !~ /\A[[:alpha:]_]/;
    my ($scalar, $array, $hash, $code) = map { *{$glob}{$_} } qw(SCALAR ARRAY HASH CODE);
    $self->_note($name), $self->_value($_) for grep { $_ } defined $$scalar && $scalar, $array, $hash;
    $self->_open_file($glob);
    return $code && $self->_value($code);
}

1;
