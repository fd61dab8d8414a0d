package Hadoop::Partitioner;

use Moose::Role;

# getPartition($self, $key, $value, $partitions) returns the pair's reducer, from 0 to $partitions - 1.
requires 'getPartition';

# These are called before the mapper's setup and after its cleanup.
sub setup   { }
sub cleanup { }

no Moose::Role;
1;
