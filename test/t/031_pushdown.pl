#!/usr/bin/perl
# The pushdown writer and the feeds that fill its work table, on local tables.
use strict;
use warnings FATAL => 'all';

use IncmodelPushdown qw(create_sources compare_writers check_follower check_versions check_refusals);
use IncmodelTest qw(start_node);
use Test::More;

my $node = start_node('pushdown');
my $far = { setting => 'SET incmodel.pushdown = always;', options => [], watch => sub { $_[0]->() } };

create_sources($node, sub { });
compare_writers($node, $far);
check_follower($node, $far);
check_versions($node, $far);
check_refusals($node, $far);

$node->stop;
done_testing();
