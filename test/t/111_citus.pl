#!/usr/bin/perl
# Distributed sources and targets, on a Citus coordinator and two workers.
use strict;
use warnings FATAL => 'all';

use IncmodelRemote qw($COLUMNS create_near_source compare_twins compare_respelled register refused start_citus);
use IncmodelTest qw(run_counts sql messages_of equals_query rows_of);
use JSON::PP;
use Test::More;

my ($node, @workers) = start_citus();
sql($node, qq{
	CREATE TABLE far_source ($COLUMNS);
	SELECT create_distributed_table('far_source', 'ver')});

# Citus has no place for a row whose distribution column is NULL.
create_near_source($node);
compare_twins($node, sub { (distribute_by => 'ts') });

sub placement_of
{
	my ($table) = @_;
	return sql($node, qq{
		SELECT distribution_column, (SELECT count(DISTINCT nodeport) FROM citus_shards s WHERE s.table_name = t.table_name)
		FROM citus_tables t WHERE table_name = '$table'::regclass});
}
is(placement_of("far_$_"), 'ts|2', "far_$_ is on both workers") for qw(merge replace batches rebuilt);

my $rows = 'SELECT * FROM far_source WHERE id IS NOT NULL';
my @merge = (unique_key => 'id', watermark => 'ver');

# A table that was distributed by hand, and one that is distributed by its key
sql($node, "CREATE TABLE adopted ($COLUMNS, PRIMARY KEY (id)); SELECT create_distributed_table('adopted', 'id')");
register($node, 'adopted', $rows, @merge, adopt => JSON::PP::true);
register($node, 'by_key', $rows, @merge, distribute_by => 'id');
sql($node, q{
	CALL incmodel_build('adopted by_key');
	UPDATE near_source SET ver = 5, note = 'again' WHERE id % 5 = 0;
	DELETE FROM far_source;
	INSERT INTO far_source SELECT * FROM near_source;
	CALL incmodel_build('adopted by_key', workers => 2)});
for my $model (qw(adopted by_key))
{
	equals_query($node, $model, $rows, "$model is merged");
	sql($node, "DELETE FROM $model WHERE id % 2 = 0; CALL incmodel_full_refresh('$model')");
	equals_query($node, $model, $rows, "$model is rebuilt");
	is(placement_of($model), 'id|2', "$model stays distributed");
}

# The workers' own zone is UTC.
my $days = 'SELECT id, ts::date AS day FROM %s WHERE id IS NOT NULL';
register($node, 'zoned', sprintf($days, 'far_source'), unique_key => 'id', timezone => 'Pacific/Auckland');
sql($node, q{SELECT incmodel_run('zoned')});
equals_query($node, 'zoned', sprintf($days =~ s/ts::/(ts AT TIME ZONE 'Pacific\/Auckland')::/r, 'near_source'),
	"the workers evaluate the query in the model's time zone");

sql($node, q{
	CREATE TABLE hooked (hour text);
	CREATE FUNCTION spelled() RETURNS TABLE (id int, ts text, span text) LANGUAGE plpgsql STABLE
	AS $$BEGIN RETURN QUERY SELECT s.id, s.ts::text, (s.ts - '2024-01-01')::text FROM far_source s; END$$});
sql($_, q{ALTER SYSTEM SET intervalstyle = iso_8601; SELECT pg_reload_conf()}) for @workers;
register($node, 'hidden', 'SELECT * FROM spelled()', materialized => 'table', timezone => 'Asia/Tokyo',
	post_hook => 'INSERT INTO hooked SELECT DISTINCT right(ts::text, 3) FROM far_source');
sql($node, q{SELECT incmodel_run('hidden')});
is(sql($node, q{SELECT DISTINCT right(ts, 3), span ~ '^P' FROM hidden}), '+09|f', 'also behind a function');
is(sql($node, 'TABLE hooked'), '+09', 'and in a hook');
my $zone = 'SELECT DISTINCT right(ts::text, 3) FROM far_source';
for ([ '', '+00' ], [ q{SET LOCAL citus.propagate_set_commands = local; SET LOCAL timezone = 'Asia/Dubai';}, '+04' ])
{
	is(sql($node, "BEGIN; $_->[0] $zone; SELECT status FROM incmodel_run('hidden'); $zone; COMMIT"),
		"$_->[1]\nsuccess\n$_->[1]", "the caller keeps its zone $_->[1] on the workers");
}

compare_respelled($node, sub { (distribute_by => 'id') });

register($node, 'contracted', 'SELECT id, ver FROM far_source WHERE id IS NOT NULL',
	unique_key => 'id', distribute_by => 'id', contract => { enforced => JSON::PP::true },
	columns => [
		{ name => 'id', data_type => 'int', constraints => [ { type => 'primary_key' } ] },
		{ name => 'ver', data_type => 'int', constraints => [ { type => 'check', expression => 'ver > 0' } ] } ]);
sql($node, q{SELECT incmodel_run('contracted')});
is(sql($node, q{SELECT contype FROM pg_constraint WHERE conrelid = 'contracted'::regclass AND contype <> 'n' ORDER BY 1}),
	"c\np", "a contract's constraints are made");

# An input that is filtered by batch, in a join with a reference table
sql($node, q{
	CREATE TABLE groups AS SELECT grp, 'group ' || grp AS label FROM generate_series(1, 30) grp;
	SELECT create_reference_table('groups');
	SELECT incmodel_register_source('raw', 'events', 'far_source', 'ts')});
my $joined = 'SELECT e.ts, label, count(*) AS n FROM %s e LEFT JOIN groups USING (grp) GROUP BY 1, 2';
register($node, 'joined', sprintf($joined, q{{{ source('raw', 'events') }}}),
	strategy => 'microbatch', event_time => 'ts', batch_size => 'year', distribute_by => 'ts');
sql($node, q{CALL incmodel_build('joined')});
equals_query($node, 'joined', sprintf($joined, 'far_source'), 'a microbatch model joins and aggregates on the workers');

# Schema change
my $wider = "SELECT *, id * 2 AS twice FROM ($rows) r";
register($node, 'by_key', $wider, unique_key => 'id', distribute_by => 'id', on_schema_change => 'append_new_columns');
sql($node, q{SELECT incmodel_run('by_key')});
equals_query($node, 'by_key', $wider, 'a column is added');
register($node, 'by_key', $wider, @merge, distribute_by => 'ts');
refused($node, q{SELECT incmodel_run('by_key')}, '55000', 'not distributed by', 'another column needs a full refresh');
sql($node, q{CALL incmodel_full_refresh('by_key')});
is(placement_of('by_key'), 'ts|2', 'which distributes the table anew');
equals_query($node, 'by_key', $wider, 'with its rows');

# Failures
my $before = rows_of($node, 'far_merge');
sql($node, q{CALL change_sources(6); BEGIN; SELECT incmodel_run('far_merge'); ROLLBACK});
is(rows_of($node, 'far_merge'), $before, 'a rollback undoes the writes on the workers');

register($node, 'far_merge', 'SELECT * FROM far_source', @merge, distribute_by => 'ts',
	tests => [ { expression_is_true => { expression => 'ver < 6' } } ]);
refused($node, q{SELECT incmodel_run('far_merge')}, '23514', 'expression_is_true', 'a test fails');
is(rows_of($node, 'far_merge'), $before, 'and its rows are not published');

$workers[1]->stop;
refused($node, q{SELECT incmodel_run('far_replace')}, '08006', 'model "far_replace"', 'a run fails if a worker is down');
$workers[1]->start;
sql($node, q{CALL incmodel_build('near_replace far_replace')});
equals_query($node, 'far_replace', 'TABLE near_replace', 'the next one catches up');

register($node, 'nulls', 'SELECT * FROM far_source', @merge, distribute_by => 'id');
refused($node, q{SELECT incmodel_run('nulls')}, '22004', 'NULL', 'a NULL in the distribution column is an error');

# Capture
register($node, 'streamed', q{SELECT * FROM {{ stream('far_source') }}}, strategy => 'append');
refused($node, q{SELECT incmodel_run('streamed')}, '0A000', 'far_source', 'a distributed table cannot be streamed');
like(sql($node, q{SELECT incmodel_explain('far_tracked')}), qr/far_source.*Citus/, 'a tracked model says why it recomputes');

sql($node, 'CREATE TABLE grown AS SELECT generate_series(1, 10) AS id');
register($node, 'follower', 'SELECT * FROM grown', track_changes => JSON::PP::true);
sql($node, q{SELECT incmodel_run('follower')});
like(messages_of($node, q{SELECT create_distributed_table('grown', 'id')}), qr/ERROR: .*trigger/,
	'Citus does not distribute a captured table');

# Each of these gives the target a new OID.
sql($node, q{
	CREATE TABLE kinds (kind int PRIMARY KEY);
	INSERT INTO kinds VALUES (0), (1);
	SELECT create_reference_table('kinds');
	CREATE TABLE things AS SELECT id, id % 2 AS kind FROM generate_series(1, 4) id});
register($node, 'converted', 'TABLE things', unique_key => 'id', watermark => 'id');
register($node, 'declared', 'TABLE things', unique_key => 'id', watermark => 'id',
	constraints => [ { type => 'foreign_key', columns => ['kind'], to => 'public.kinds' } ]);
register($node, 'watched', 'TABLE things', track_changes => JSON::PP::true);
register($node, 'resharded', 'TABLE things', unique_key => 'id', watermark => 'id', distribute_by => 'id');
sql($node, "SELECT incmodel_run('$_')") for qw(converted declared watched resharded);

for my $case (
	[ declared => 'SELECT' ],
	[ converted => 'ALTER TABLE converted ADD CONSTRAINT known FOREIGN KEY (kind) REFERENCES kinds' ],
	[ converted => 'ALTER TABLE converted DROP CONSTRAINT known' ],
	[ watched => 'ALTER TABLE watched ADD FOREIGN KEY (kind) REFERENCES kinds' ],
	[ resharded => q{SELECT alter_distributed_table('resharded', shard_count := 6, cascade_to_colocated := false)} ],
	[ converted => q{SELECT create_distributed_table('converted', 'id')} ],
	[ converted => q{SELECT undistribute_table('converted')} ])
{
	my ($model, $statement) = @$case;

	sql($node, "SELECT incmodel_run('$model'); $statement; INSERT INTO things SELECT max(id) + 1, 0 FROM things");
	is(sql($node, "SELECT target FROM incmodel.models WHERE model = '$model'"), "public.$model", "$model is listed after $statement");
	is(run_counts($node, $model), 'incremental +1 ~0 -0', 'and goes on from where it was');
	equals_query($node, $model, 'TABLE things', 'with the right rows');
}

register($node, 'mended', 'TABLE things', track_changes => JSON::PP::true, distribute_by => 'id');
run_counts($node, 'mended');
like(sql($node, q{SELECT incmodel_explain('mended')}), qr/^Recomputes: nothing/m, 'a distributed tracked target is left alone');
sql($node, 'UPDATE mended SET kind = 7 WHERE id = 1');
run_counts($node, 'mended');
equals_query($node, 'mended', 'TABLE things', 'until it is edited');

# Shards are read one after another, so a number is not known to be safe until the next run.
sql($node, q{CREATE TABLE numbered AS SELECT generate_series(1, 5) AS id; SELECT create_distributed_table('numbered', 'id')});
register($node, 'late', 'TABLE numbered', unique_key => 'id', watermark => 'id');
is_deeply([ map { sql($node, q{SELECT FROM incmodel_run('late'); SELECT watermark_value FROM incmodel.models WHERE model = 'late'}) =~ s/\s//gr } 1, 2 ],
	[ '', 5 ], 'the mark of a distributed source follows one run late');
register($node, 'pasted', 'SELECT * FROM numbered {% if is_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}',
	distribute_by => 'id');
sql($node, q{SELECT incmodel_run('pasted'); INSERT INTO numbered VALUES (6); SELECT incmodel_run('pasted')});
sql($node, q{SELECT incmodel_drop('pasted')});
register($node, 'pasted', 'SELECT * FROM numbered {% if is_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}',
	adopt => JSON::PP::true);
sql($node, q{INSERT INTO numbered VALUES (7); SELECT incmodel_run('pasted')});
equals_query($node, 'pasted', 'TABLE numbered', 'the idiom may be on the distribution column');

$_->stop for $node, @workers;
done_testing();
