#!/usr/bin/perl
# A capture needs one lock for each partition, as a query does. So what can be installed can be removed.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(new_node sql messages_of equals_query);
use Test::More;

my $node = new_node('partitions');
$node->append_conf('postgresql.conf', "max_connections = 10\nmax_locks_per_transaction = 64\nlog_statement = none");
$node->start;

my $partitions = 900;
sql($node, qq{
	CREATE EXTENSION incmodel;
	CREATE TABLE src (id int, v int) PARTITION BY LIST (id);
	SELECT format('CREATE TABLE part_%s PARTITION OF src FOR VALUES IN (%1\$s)', g) FROM generate_series(1, $partitions) g \\gexec
	INSERT INTO src SELECT g, 0 FROM generate_series(1, $partitions) g});

my $query = 'SELECT count(*), sum(v) FROM src';
my $install = qq{SELECT incmodel_register('total', '$query', config => '{"track_changes": true}'), incmodel_run('total')};
my $triggers = q{SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'incmodel_capture%'};
my $own_objects =
  sql($node, q{SELECT count(*) FROM pg_depend WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'incmodel')});

# The lock table has some slack, whose size varies, so the locks themselves are counted too.
sub fits
{
	my ($statement, $name) = @_;
	my ($locks) = sql($node, "BEGIN; $statement; SELECT 'locks ' || count(DISTINCT (locktype, relation, classid, objid))
		FROM pg_locks WHERE pid = pg_backend_pid(); COMMIT") =~ /^locks (\d+)/m;

	$locks -= $own_objects if $statement eq 'DROP EXTENSION incmodel';
	return cmp_ok($locks, '<', $partitions + 250, "$name takes one lock for each partition");
}

fits($install, 'installing');
is(sql($node, $triggers), 2 * $partitions + 1, 'each partition has its triggers');
sql($node, 'UPDATE src SET v = 1 WHERE id % 100 = 0');
fits(q{SELECT incmodel_run('total')}, 'a run');
equals_query($node, 'total', $query, 'the model follows');

for my $removal (
	q{SELECT incmodel_drop('total', true)},
	qq{SELECT incmodel_register('total', '$query', config => '{"materialized": "table"}'), incmodel_run('total')},
	'DROP EXTENSION incmodel')
{
	sql($node, $install);
	fits($removal, $removal);
	is(sql($node, $triggers), 0, 'and leaves no trigger');
}
is(messages_of($node, 'DELETE FROM src'), '', 'the source is as it was');

$node->stop;
done_testing();
