# What the tests of foreign partitions and of Citus share. They keep a table "far_source" on other
# servers equal to the local "near_source", and run each model twice: on the one into a local target,
# and on the other into a remote one.
package IncmodelRemote;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use IncmodelTest qw(new_node sql equals_query messages_of);
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw($COLUMNS create_near_source compare_twins compare_respelled register refused start_citus);

our $COLUMNS = 'id int, grp int, ts timestamptz, n numeric, note text, doc json, gone boolean, ver int';

my @marked = (watermark => 'ver');
my @batches = (strategy => 'microbatch', event_time => 'ts', batch_size => 'day', begin => '2024-01-01');
my @scenarios = (
	[ merge => { unique_key => 'id', @marked } ],
	[ merge_nulls => { unique_key => 'grp, id', latest_by => 'ver', delete_when => 'gone' } ],
	[ merge_some => { unique_key => 'id', merge_exclude_columns => ['note'], @marked } ],
	[ replace => { strategy => 'delete+insert', unique_key => 'grp', @marked } ],
	[ append => { strategy => 'append', @marked, lookback => 1 } ],
	[ overwrite => { strategy => 'insert_overwrite', partition_by => 'grp', @marked } ],
	[ batches => {@batches} ],
	[ keyed_batches => { @batches, unique_key => 'id' } ],
	[ rebuilt => { materialized => 'table' } ],
	[ tracked => { track_changes => JSON::PP::true } ],
	[ tested => { unique_key => 'id', tests => [ { unique => { column_name => 'id' } } ] } ],);

# Returns a coordinator with the extension and two workers, or skips the whole test.
sub start_citus
{
	my @libraries = @_;
	my $preloaded = join ',', 'citus', @libraries;
	my ($shared) = run_command([qw(pg_config --sharedir)]);
	plan skip_all => 'Citus is not installed' if !-f "$shared/extension/citus.control";

	my ($node, @workers) = map { new_node($_) } qw(coordinator first second);
	for my $each ($node, @workers)
	{
		$each->append_conf('postgresql.conf', <<"END");
shared_preload_libraries = '$preloaded'
listen_addresses = '127.0.0.1'
max_connections = 50
max_prepared_transactions = 50
log_statement = none
citus.shard_count = 4
citus.local_hostname = '127.0.0.1'
citus.enable_statistics_collection = off
END
		$each->start;
		sql($each, 'CREATE EXTENSION citus');
	}
	sql($node, sprintf q{SELECT citus_set_coordinator_host('127.0.0.1', %d)}, $node->port);
	sql($node, sprintf q{SELECT citus_add_node('127.0.0.1', %d)}, $_->port) for @workers;
	sql($node, 'CREATE EXTENSION incmodel');
	return ($node, @workers);
}

# Rows move between days and groups, and some changes show only in a value's bytes.
sub create_near_source
{
	my ($node) = @_;

	sql($node, "CREATE TABLE near_source ($COLUMNS);" . <<'SQL');
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql AS 'SELECT floor(random() * n)';
CREATE FUNCTION some_time() RETURNS timestamptz LANGUAGE sql
AS $$SELECT timestamptz '2024-01-01' + pick(6 * 24) * interval '1 hour'$$;

CREATE PROCEDURE change_sources(round int) LANGUAGE sql AS $$
    SELECT setseed(round / 100.0);
    DELETE FROM near_source WHERE pick(15) = 0 AND id IS NOT NULL;
    UPDATE near_source SET ver = round, ts = some_time() WHERE pick(10) = 0;
    UPDATE near_source SET ver = round, grp = nullif(pick(40), 0) WHERE pick(20) = 0;
    UPDATE near_source SET ver = round, n = n * 1.0, note = note || '!' WHERE pick(10) = 0 OR id IS NULL;
    UPDATE near_source SET ver = round, doc = (doc || ' ')::json, gone = pick(3) = 0 WHERE pick(10) = 0;
    INSERT INTO near_source
    SELECT nullif(round * 10000 + i, 10001), nullif(pick(40), 0), some_time(), nullif(pick(3), 0),
           (ARRAY['it''s', 'a\b', '', NULL])[1 + pick(4)], '{"a": 1}', false, round
    FROM generate_series(1, CASE round WHEN 1 THEN 1500 ELSE 100 END) i;
    DELETE FROM far_source;
    INSERT INTO far_source SELECT * FROM near_source;
$$;
SQL
	return;
}

sub register
{
	my ($node, $name, $query, %config) = @_;
	my $config = encode_json(\%config);

	return sql($node, "SELECT incmodel_register('$name', \$q\$$query\$q\$, config => '$config')");
}

# Checks that the statements fail with this SQLSTATE and message, and with a hint.
sub refused
{
	my ($node, $statements, $sqlstate, $message, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like(messages_of($node, $statements), qr/^ERROR:  $sqlstate: .*$message(?s:.*)^HINT: /m, $name);
}

sub run_twins
{
	my ($node, $name, $arguments, $when) = @_;
	my $run = sub {
		my $model = "$_[0]_$name";
		sql($node, qq{
			SELECT status, rows_inserted - rows_deleted
			FROM incmodel_run('$model', $arguments event_time_start => '2024-01-01', event_time_end => '2024-01-07')});
	};

	is($run->('far'), $run->('near'), "$name, $when: the same status and growth");
	equals_query($node, "far_$name", "TABLE near_$name", "$name, $when: the same rows");
	return;
}

# The function prepares a remote target by its name, and returns the options that its model needs.
sub compare_twins
{
	my ($node, $prepare_target) = @_;
	my @names = map { $_->[0] } @scenarios;

	for (@scenarios)
	{
		my ($name, $config) = @$_;

		register($node, "near_$name", 'SELECT * FROM near_source', %$config);
		register($node, "far_$name", 'SELECT * FROM far_source', %$config, $prepare_target->("far_$name", $config));
	}
	for my $round (1 .. 3)
	{
		sql($node, "CALL change_sources($round)");
		run_twins($node, $_, '', "round $round") for @names;
	}
	is( sql($node, qq{
			SELECT rows_inserted + rows_updated + rows_deleted
			FROM incmodel_run('far_$_', event_time_start => '2024-01-01', event_time_end => '2024-01-07')}),
		0, "$_: a second run writes nothing")
	  for @names;

	sql($node, 'CALL change_sources(4)');
	for my $name (@names)
	{
		sql($node, "CALL incmodel_full_refresh('near_$name'); CALL incmodel_full_refresh('far_$name')");
		equals_query($node, "far_$name", "TABLE near_$name", "$name: the same rows after a full refresh");
		is(sql($node, "SELECT missing_rows, extra_rows FROM incmodel_verify('far_$name')"), '0|0', "$name verifies");
	}
	return;
}

# Values whose bytes change on a trip through text. The function prepares table "respelled" from its columns.
sub compare_respelled
{
	my ($node, $prepare_target) = @_;
	my @placement = $prepare_target->('id int, query tsquery, slice int[], nan float8');

	for my $strategy (qw(append merge delete+insert))
	{
		register($node, 'respelled', q{
			SELECT 1 AS id, 'a & (b & c)'::tsquery AS query, ('{1,2,NULL}'::int[])[1:2] AS slice,
				'infinity'::float8 - 'infinity' AS nan},
			@placement, strategy => $strategy, $strategy eq 'append' ? (watermark => 'id') : (unique_key => 'query'));
		sql($node, q{CALL incmodel_full_refresh('respelled')});
		is(sql($node, q{SELECT rows_inserted + rows_updated + rows_deleted FROM incmodel_run('respelled')}),
			0, "$strategy knows a value that came back in other bytes");
		is(sql($node, q{SELECT missing_rows, extra_rows FROM incmodel_verify('respelled')}), '0|0', 'so does verify');
	}
	return;
}

1;
