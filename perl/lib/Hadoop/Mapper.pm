package Hadoop::Mapper;

use Moose::Role;

# map($self, $key, $value, $context) is called for every input pair.
requires 'map';

# These are called with the context, before the first pair and after the last.
sub setup   { }
sub cleanup { }

no Moose::Role;
1;
