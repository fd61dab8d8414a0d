package Hadoop::Reducer;

use Moose::Role;

# reduce($self, $key, $values, $context) is called for every key. Combiners have this role too.
requires 'reduce';

# These are called with the context, before the first key and after the last.
sub setup   { }
sub cleanup { }

no Moose::Role;
1;
