# What the tests of the pushdown writer share. Each model runs twice: in schema "near" by the writers
# of a local table, and in schema "far" by the pushdown writer. Both schemas have the same sources.
package IncmodelPushdown;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use IncmodelRemote qw(register refused);
use IncmodelTest qw(sql equals_query messages_of rows_of);
use JSON::PP;
use Test::More;

our @EXPORT_OK = qw(create_sources compare_writers check_follower check_versions check_refusals);

my $orders = 'SELECT * FROM @.orders';
my $paid = "$orders WHERE is_paid";
my $joined = <<'END';
WITH o AS (SELECT * FROM @.orders), noted AS (SELECT * FROM @.notes)
SELECT o.id, o.part, o.ver, o.n, label, note
FROM o JOIN @.kinds USING (kind) LEFT JOIN noted ON noted.id = o.id WHERE o.id > 0
END
my $after_max = '{% if is_incremental() %} AND ver > (SELECT max(ver) FROM {{ this }}) {% endif %}';
my @marked = (watermark => 'ver');
my @merge = (unique_key => 'id, part');
my @replace = (strategy => 'delete+insert', unique_key => 'id');
my @batches = (strategy => 'microbatch', event_time => 'ts', batch_size => 'year', begin => '2024-01-01');
my @tests = (
	tests => [
		{ not_null => { column_name => 'ts' } },
		{ relationships => { column_name => 'kind', to => '@.kinds', field => 'kind' } } ]);

my @scenarios = (
	[ merge => $orders, @merge, @marked ],
	[ merge_paid => $paid, @merge, @marked ],
	[ merge_some => $orders, @merge, @marked, merge_exclude_columns => ['n'], @tests ],
	[ merge_joined => $joined, @merge, @marked, as_loaded => JSON::PP::true ],
	[ merge_pasted => "$paid $after_max", @merge ],
	[ merge_by_time => $orders, @merge, watermark => 'ts', lookback => '30 days' ],
	[ replace => $orders, @replace, @marked, @tests ],
	[ replace_paid => $paid, @replace, @marked, unique_key => 'id, kind' ],
	[ replace_pasted => "$orders WHERE true $after_max", @replace ],
	[ append => 'SELECT * FROM @.events', strategy => 'append', @marked, lookback => 1 ],
	[ append_pasted => "SELECT * FROM @.events WHERE true $after_max", strategy => 'append' ],
	[ batches => $orders, @batches ],
	[ keyed_batches => $orders, @batches, @merge, as_loaded => JSON::PP::true ],
	[ totals => 'SELECT id, sum(n) AS n FROM @.orders GROUP BY id', materialized => 'table' ],);

# The function distributes a table by column "id", or without that makes it a reference table.
sub create_sources
{
	my ($node, $distribute) = @_;

	sql($node, <<"END") for qw(near far);
CREATE SCHEMA $_;
CREATE TABLE $_.orders (id int, part int, kind int, ts timestamptz, n numeric, doc json, is_paid boolean, ver int);
CREATE TABLE $_.events (id int, n numeric, doc json, ver int);
CREATE TABLE $_.notes AS SELECT id, 'note ' || id AS note FROM generate_series(1, 3000, 2) id;
CREATE TABLE $_.kinds AS SELECT kind, 'kind ' || kind AS label FROM generate_series(0, 2) kind;
END
	$distribute->("far.$_", 'id') for qw(orders events notes);
	$distribute->('far.kinds');

	# Keys have NULLs, rows leave the filter and move in time, and some values change only their bytes.
	sql($node, <<'END');
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql AS 'SELECT floor(random() * n)';
CREATE PROCEDURE change_sources(round int) LANGUAGE sql AS $$
    SELECT setseed(round / 100.0);
    UPDATE near.orders SET ver = round, ts = ts + interval '1 year' WHERE pick(8) = 0 AND ts < '2025-01-01';
    UPDATE near.orders SET ver = round, n = n * 1.0, doc = (doc || ' ')::json WHERE pick(4) = 0;
    UPDATE near.orders SET ver = round, is_paid = NOT is_paid WHERE pick(4) = 0;
    UPDATE near.orders SET ver = round WHERE pick(8) = 0;
    INSERT INTO near.orders
    SELECT round * 500 + i / 3, nullif(i % 3, 0), nullif(pick(3), 2), timestamptz '2024-01-01' + pick(360) * interval '1 day',
           nullif(pick(9), 0), '{}', pick(4) > 0, round
    FROM generate_series(0, 1499) i;
    INSERT INTO near.events SELECT pick(300), pick(2), '[]', round FROM generate_series(1, 1000);
    DELETE FROM far.orders;
    DELETE FROM far.events;
    INSERT INTO far.orders SELECT * FROM near.orders;
    INSERT INTO far.events SELECT * FROM near.events;
$$;
END
	return;
}

sub in_schema
{
	my ($schema, $value) = @_;
	return JSON::PP->new->decode(encode_json($value) =~ s/@[.]/$schema./gr);
}

sub writer_of
{
	my ($node, $setting, $model) = @_;
	return sql($node, "$setting SELECT e FROM incmodel_explain('$model') e WHERE e ~ '^(Writer|Pushdown):'");
}

# $far has the "setting" that runs there need, the "options" of its models, and a function "watch"
# that is called around each run, with the run and its name.
sub compare_writers
{
	my ($node, $far) = @_;
	my $setting = $far->{setting};

	for (@scenarios)
	{
		my ($name, @definition) = @$_;

		register($node, "near.$name", @{ in_schema('near', \@definition) });
		register($node, "far.$name", @{ in_schema('far', \@definition) }, @{ $far->{options} });
	}
	for my $round (1 .. 4)
	{
		sql($node, "CALL change_sources($round)");
		for my $name (map { $_->[0] } @scenarios)
		{
			# Only the pushdown writer rebuilds in place, so only the growth is the same then.
			my $rebuilds = $round == 4 || $name eq 'totals';
			my $arguments = ($round == 4 ? ', full_refresh => true' : '')
			  . ($name =~ /batches/ ? q{, event_time_start => '2024-01-01', event_time_end => '2026-01-01'} : '');
			my $counts = $rebuilds ? 'rows_inserted - rows_deleted' : 'rows_inserted, rows_updated, rows_deleted, rows_unchanged';

			# On a distributed source, a number becomes the mark only at the second run.
			my $has_mark = $name =~ /batches|totals/ ? 'false' : 'true';
			my $run = sub {
				sql($node, qq{
					$_[1] SET client_min_messages = error;
					SELECT status, $counts FROM incmodel_run('$_[0].$name' $arguments);
					SELECT status FROM incmodel_run('$_[0].$name') WHERE $has_mark;
					SELECT watermark_value FROM incmodel.models WHERE (schema, model) = ('$_[0]', '$name')});
			};

			is(writer_of($node, $setting, "far.$name"), 'Writer: pushdown', "$name is pushed down")
			  if $round < 3 && $name !~ /batches/;
			$far->{watch}->(sub { is($run->('far', $setting), $run->('near', ''), "$name, round $round: the same counts and mark") },
				"$name, round $round");
			equals_query($node, "far.$name", "TABLE near.$name", "$name, round $round: the same rows");
		}
	}
	is(sql($node, q{SELECT count(*) FROM pg_class WHERE relname ~ '^incmodel_work'}), 0, 'no work table is left');
	return;
}

# A follower learns of rows that are written behind its mark. The models' owner is no superuser.
sub check_follower
{
	my ($node, $far) = @_;
	my $config = encode_json({ @merge, @{ $far->{options} } });
	my $build = "$far->{setting} SET ROLE modeller; CALL incmodel_build('far.leader far.follower')";

	sql($node, <<"END");
CREATE ROLE modeller LOGIN;
GRANT ALL ON SCHEMA far TO modeller;
GRANT SELECT ON far.orders TO modeller;
SET ROLE modeller;
SELECT incmodel_register('far.leader', 'SELECT * FROM far.orders', config => '$config');
SELECT incmodel_register('far.follower', 'SELECT * FROM {{ ref("leader") }}', watermark => 'ver', config => '$config');
END
	sql($node, "$build; $build; RESET ROLE; UPDATE far.orders SET n = 77 WHERE ver = 2 AND id < 1100");
	is(writer_of($node, $far->{setting}, $_), 'Writer: pushdown', "$_ is pushed down") for qw(far.leader far.follower);
	unlike(messages_of($node, split /;/, $build), qr/WARNING|ERROR/, 'their owner may make work tables');
	equals_query($node, 'far.follower', 'TABLE far.orders', 'the follower has the rows behind its mark');
	return;
}

# Under dbt's idiom, a key's version that has been loaded is no duplicate of its next one.
sub check_versions
{
	my ($node, $far) = @_;
	my $add = 'INSERT INTO far.events (id, ver) SELECT generate_series(1001, %d), %d;';
	my $run = "$far->{setting} SELECT incmodel_run('far.versions');";

	register($node, 'far.versions', "SELECT id, ver FROM far.events WHERE id > 1000 $after_max",
		unique_key => 'id', @{ $far->{options} });
	sql($node, sprintf($add, 1300, 11) . $run);
	sql($node, sprintf $add, 1200, 12);
	is(writer_of($node, $far->{setting}, 'far.versions'), 'Writer: pushdown', 'the versions are pushed down');
	sql($node, $run);
	equals_query($node, 'far.versions', 'SELECT id, max(ver) FROM far.events WHERE id > 1000 GROUP BY id',
		'each key has its latest version');
	refused($node, sprintf($add x 2, 1001, 13, 1001, 14) . $run, '23505', 'duplicate rows', 'two new versions are duplicates');
	return;
}

# Each bad run must leave the target as it was.
sub check_refusals
{
	my ($node, $far) = @_;
	my @options = (@merge, @marked, @{ $far->{options} });
	my $narrow = 'SELECT id, part, ver, n%s AS n FROM far.orders';
	my $fails = sub {
		my ($change, $sqlstate, $message) = @_;
		my $before = rows_of($node, 'far.checked');

		is(writer_of($node, $far->{setting}, 'far.checked'), 'Writer: pushdown', "pushed down: $message");
		refused($node, "$far->{setting} UPDATE far.orders SET ver = 9, $change WHERE id = 500; SELECT incmodel_run('far.checked')",
			$sqlstate, $message, $message);
		is(rows_of($node, 'far.checked'), $before, 'and the target is as it was');
	};

	register($node, 'far.checked', sprintf($narrow, '::int'), @options);
	sql($node, q{SELECT incmodel_run('far.checked')});
	register($node, 'far.checked', sprintf($narrow, ''), @options, on_schema_change => 'ignore',
		tests => [ { expression_is_true => { expression => 'n < 100' } } ]);
	$fails->('part = 1', '23505', 'the query returns duplicate rows');
	$fails->('n = 1.5', '22000', 'would not survive the cast from numeric to integer');
	$fails->('n = 100', '23514', 'has 3 failures');

	# An old row that fails a test is not among those that the run writes.
	is( sql($node, qq{
			$far->{setting} UPDATE far.checked SET n = 100 WHERE id = 501;
			UPDATE far.orders SET ver = 9, n = CASE id WHEN 500 THEN 50.0 ELSE 100 END WHERE id IN (500, 501);
			UPDATE far.checked SET ver = 9 WHERE id = 501;
			SELECT rows_updated FROM incmodel_run('far.checked')}),
		3, 'a cast without loss passes, and unchanged rows are not tested');

	sql($node, <<'END');
CREATE FUNCTION forbid() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no tables today'; END$$;
CREATE EVENT TRIGGER forbid ON ddl_command_start WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION forbid();
UPDATE far.orders SET n = 51 WHERE id = 500;
END
	like(messages_of($node, "$far->{setting} SELECT incmodel_run('far.checked'); DROP EVENT TRIGGER forbid"),
		qr/^WARNING: .*cannot create a work table: no tables today/, 'a run does without a work table');
	is(sql($node, 'SELECT DISTINCT n FROM far.checked WHERE id = 500'), 51, 'and writes its rows');

	register($node, 'far.latest', 'SELECT * FROM far.orders', @options, latest_by => 'ver');
	like(writer_of($node, $far->{setting}, 'far.latest'), qr/^Pushdown: no, because .*latest_by/m, 'a refusal has its reason');
	return;
}

1;
