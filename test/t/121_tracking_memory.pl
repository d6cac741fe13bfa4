#!/usr/bin/perl
# A tracked model's run takes a few times work_mem, however large its change or tangled its query.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(new_node sql equals_query);
use Test::More;

plan skip_all => 'this system does not tell the peak memory of a process' if !-r '/proc/self/status';

# The peak includes the shared buffers that a backend has touched.
my $node = new_node('tracking_memory');
$node->append_conf('postgresql.conf',
	"shared_buffers = 2MB\nwork_mem = 2MB\nmaintenance_work_mem = 2MB\njit = off\nmax_parallel_workers_per_gather = 0");

# This makes a whole query look dear, so that no run prefers it.
$node->append_conf('postgresql.conf', 'cpu_tuple_cost = 0.2');
$node->start;
sql($node, <<'SQL');
CREATE EXTENSION incmodel;
CREATE FUNCTION peak() RETURNS int LANGUAGE sql RETURN substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::int;
CREATE TABLE small AS SELECT g AS id, g AS v FROM generate_series(1, 3) g;
SELECT incmodel_register('warm', 'SELECT sum(v) FROM small', config => '{"track_changes": true}');
SQL

# In a session that has loaded the code already.
sub stays_under
{
	my ($megabytes, $statement, $name) = @_;
	my ($before, $after) = sql($node,
		"SELECT FROM incmodel_run('warm'); SELECT 'peak', peak(); $statement; SELECT 'peak', peak()") =~ /^peak\|(\d+)/mg;

	note "$name: ", $after - $before, ' kB';
	return cmp_ok($after - $before, '<', $megabytes * 1024, "$name takes under $megabytes MB");
}

sub track
{
	my ($model, $query) = @_;
	return qq{SELECT incmodel_register('$model', '$query', config => '{"track_changes": true}'), incmodel_run('$model')};
}

# The change has 20 MB, in few enough rows to be followed one by one.
sql($node, q{
	CREATE TABLE src AS SELECT g AS id, g % 1000 AS kind, g * 0.5 AS v, CASE WHEN g % 35 = 0 THEN repeat(md5(g::text), 40) END AS note
	FROM generate_series(1, 280000) g;
	ALTER TABLE src ADD PRIMARY KEY (id);
	CREATE TABLE kinds AS SELECT g AS kind, g % 7 AS family FROM generate_series(0, 999) g;
	ANALYZE});
my %queries = (
	groups => 'SELECT id / 2 AS pair, sum(v), max(note) FROM src GROUP BY 1',
	star => 'SELECT family, sum(v), count(DISTINCT note) FROM src JOIN kinds USING (kind) GROUP BY 1',
	copy => 'TABLE src');
stays_under(40, track($_, $queries{$_}), "the first build of $_") for sort keys %queries;
stays_under(8, 'UPDATE src SET v = v + 1, note = upper(note) WHERE id % 35 = 0', 'the writer');
for my $model (sort keys %queries)
{
	stays_under(32, "SELECT incmodel_run('$model')", "a large change of $model");
	equals_query($node, $model, $queries{$model}, "$model is right");
}
is(sql($node, q{SELECT model FROM incmodel.models WHERE state_bytes > 0 ORDER BY 1}), "groups\nstar\nwarm", 'no stages were given up');

# Each WITH query reads the last one twice. The longer chains are too large to analyse, and are recomputed whole.
my %links = (
	joins => 'SELECT id, l.v + r.v AS v FROM %1$s l JOIN %1$s r USING (id)',
	totals => 'SELECT id, sum(v) AS v FROM (TABLE %1$s UNION ALL TABLE %1$s) u GROUP BY id',
	subqueries => 'SELECT id, v + (SELECT max(v) FROM %1$s) AS v FROM %1$s');
for my $kind (sort keys %links)
{
	for my $length (5, 6, 7, 12, 20)
	{
		my $model = "${kind}_$length";
		my $query = 'WITH c0 AS (TABLE small), '
		  . join(', ', map { "c$_ AS (" . sprintf($links{$kind}, 'c' . ($_ - 1)) . ')' } 1 .. $length)
		  . " TABLE c$length";

		stays_under(64, track($model, $query) . "; UPDATE small SET v = v + 1 WHERE id = 1; SELECT incmodel_run('$model')",
			"a chain of $length $kind");
		equals_query($node, $model, $query, "$model is right");
	}
}

$node->stop;
done_testing();
