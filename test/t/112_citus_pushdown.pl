#!/usr/bin/perl
# The pushdown writer, on a Citus coordinator and two workers.
use strict;
use warnings FATAL => 'all';

use IncmodelPushdown qw(create_sources compare_writers check_follower check_versions check_refusals);
use IncmodelRemote qw(register refused start_citus);
use IncmodelTest qw(sql equals_query);
use List::Util 'sum';
use Test::More;

# Each run has over a thousand rows. A few of each shard may come for the marks and the counts.
my $FEW_ROWS = 100;

my ($node, @workers) = start_citus('pg_stat_statements');
sql($node, 'CREATE EXTENSION pg_stat_statements');

sub watch_workers
{
	my ($run, $name) = @_;

	sql($_, 'SELECT pg_stat_statements_reset()') for @workers;
	$run->();
	cmp_ok(sum(map { sql($_, <<'END') } @workers), '<', $FEW_ROWS, "$name: the rows stay on the workers");
SELECT coalesce(sum(rows), 0) FROM pg_stat_statements WHERE query ~ 'far\.' AND query ~* '^(SELECT|WITH|COPY)|RETURNING'
END
	return;
}

my $far = { setting => 'SET incmodel.pushdown = always;', options => [ distribute_by => 'id' ], watch => \&watch_workers };

create_sources($node, sub { sql($node, $_[1] ? "SELECT create_distributed_table('$_[0]', '$_[1]')" : "SELECT create_reference_table('$_[0]')") });
compare_writers($node, $far);
check_follower($node, $far);
check_versions($node, $far);
check_refusals($node, $far);

sub pushdown_of
{
	my ($model) = @_;
	return sql($node, "SELECT e FROM incmodel_explain('$model') e WHERE e ~ '^(Writer: pushdown|Pushdown:)'");
}

sql($node, q{
	CREATE TABLE apart AS SELECT generate_series(500, 600) AS id;
	SELECT create_distributed_table('apart', 'id', shard_count => 3)});
for (
	[ 'SELECT id FROM near.notes', 'near.notes is neither distributed by hash nor a reference table' ],
	[ 'SELECT kind AS id FROM far.kinds', 'the query reads no distributed table' ],
	[ 'SELECT id + 1 AS id FROM far.notes', 'column id does not come from the distribution column of far.notes' ],
	[ 'SELECT id FROM far.notes ORDER BY id LIMIT 5', 'column id does not come from the distribution column of far.notes' ],
	[ 'SELECT id FROM far.notes WHERE id > (SELECT min(id) FROM apart)', '.* is not co-located with .*' ],
	[ 'SELECT id FROM far.notes WHERE random() < 2', 'the query calls a volatile function' ])
{
	my ($query, $reason) = @$_;

	register($node, 'kept_here', $query, materialized => 'table', distribute_by => 'id');
	like(pushdown_of('kept_here'), qr/^Pushdown: no, because $reason$/, $reason);
	sql($node, q{SELECT incmodel_run('kept_here')});
	equals_query($node, 'kept_here', $query, 'and the SQL writer has the rows');
}

register($node, 'kept_here', 'TABLE apart', materialized => 'table', distribute_by => 'id');
like(pushdown_of('kept_here'), qr/apart is not co-located with the target/, 'the target must be co-located too');
register($node, 'beside', 'TABLE apart', materialized => 'table', distribute_by => 'id');
sql($node, q{SELECT incmodel_run('beside')});
is(pushdown_of('beside'), 'Writer: pushdown', 'as a new one is');

# Each work table takes new shards.
my $shards = 'SELECT last_value FROM pg_dist_shardid_seq';
register($node, 'sized', 'TABLE apart', unique_key => 'id', watermark => 'id', distribute_by => 'id');
sql($node, q{SELECT incmodel_run('sized')}) for 1, 2;
for ([ 10, 'f' ], [ 1000, 't' ])
{
	my ($rows, $is_pushed) = @$_;
	my $before = sql($node, $shards);

	sql($node, "INSERT INTO apart SELECT 100 * $rows + generate_series(1, $rows); SELECT incmodel_run('sized')");
	is(sql($node, "SELECT ($shards) > $before"), $is_pushed, "a work table for $rows rows: $is_pushed");
	equals_query($node, 'sized', 'TABLE apart', 'and the rows arrive');
}

# A pushed down INSERT would leave these rows out.
for my $query (
	'SELECT n.id FROM far.events e LEFT JOIN far.notes n ON n.id = e.id',
	'SELECT n.id FROM far.events e FULL JOIN far.notes n ON n.id = e.id',
	'SELECT n.id FROM far.kinds k LEFT JOIN far.notes n ON n.id = k.kind')
{
	register($node, 'outer_joined', $query, materialized => 'table', distribute_by => 'id');
	refused($node, q{SELECT incmodel_run('outer_joined')}, '22004', 'NULL', "a NULL in the distribution column is an error: $query");
}

$_->stop for $node, @workers;
done_testing();
