#!/usr/bin/perl
# A backend does not grow with the number of its runs.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(messages_of start_node sql equals_query);
use Test::More;

my $node = start_node('memory');
$node->append_conf('postgresql.conf', "jit = off\nlog_statement = none\nlog_min_messages = fatal");
$node->reload;

sql($node, <<'SQL');
CREATE TABLE src AS SELECT id, id % 3 AS grp, 0 AS v, now() AS at FROM generate_series(1, 9) id;
CREATE TABLE models (number serial, name text, query text DEFAULT 'SELECT * FROM src', config jsonb);
INSERT INTO models (name, config) VALUES
    ('merged', '{"unique_key": "id", "watermark": "v"}'),
    ('replaced', '{"strategy": "delete+insert", "unique_key": "grp", "watermark": "v"}'),
    ('appended', '{"watermark": "v"}'),
    ('overwritten', '{"strategy": "insert_overwrite", "partition_by": "grp"}'),
    ('batched', '{"strategy": "microbatch", "event_time": "at", "batch_size": "year", "lookback": 0}'),
    ('tracked', '{"track_changes": true}'),
    ('fitted', '{"unique_key": "id", "post_hook": "SELECT 1", "tests": [{"not_null": {"column_name": "v"}}]}');
INSERT INTO models (name, query, config) VALUES
    ('pasted', $$SELECT {{ dbt_utils.star(ref('src')) }} FROM src
        {% if is_incremental() %} WHERE v > (SELECT max(v) FROM {{ this }}) {% endif %}$$, '{"unique_key": "id"}'),
    ('mirrored', $$SELECT * FROM {{ stream('src') }}$$, '{"unique_key": "id", "latest_by": "_change_id"}');
SELECT incmodel_register(name, query, config => config), incmodel_run(name) FROM models;

-- Statistics wait in memory for up to a second, so their size is a matter of timing.
CREATE FUNCTION memory_in_use() RETURNS bigint LANGUAGE sql
AS $$SELECT sum(used_bytes) FROM pg_backend_memory_contexts WHERE name <> 'PgStat Pending'$$;

-- Every tenth run is of the next model, after a change. The others are idle runs of the first.
CREATE PROCEDURE run(count int, commits boolean) LANGUAGE plpgsql AS $$
DECLARE
    names text[] := ARRAY(SELECT name FROM models ORDER BY number);
    result incmodel.run_result;
BEGIN
    FOR i IN 1..count LOOP
        IF i % 10 = 0 THEN
            UPDATE src SET v = (SELECT max(v) + 1 FROM src) WHERE id = 1;
        END IF;
        result := incmodel_run(names[CASE i % 10 WHEN 0 THEN 1 + i / 10 % cardinality(names) ELSE 1 END]);
        ASSERT result.status = 'success';
        IF commits THEN
            COMMIT;
        END IF;
    END LOOP;
END $$;
SQL

# The bytes that a session keeps from the statements, once the first have filled its caches.
sub growth
{
	my ($first, $statements) = @_;
	my ($before, $after) = (split /\n/, sql($node, qq{
		SET client_min_messages = error; SELECT memory_in_use(); $first;
		SELECT 'used ' || memory_in_use(); $statements; SELECT 'used ' || memory_in_use()}) =~ s/^(?!used ).*\n|^used //mgr);

	note 'growth: ', $after - $before, ' bytes';
	return $after - $before;
}

# Less than the smallest allocation for each run of any one model would be 16 kB.
cmp_ok(growth('CALL run(500, true); VACUUM; CALL run(500, true)', 'CALL run(5000, true); VACUUM;' x 20),
	'<', 16_000, '100,000 runs in a session');

# The server keeps each subtransaction's id, and the commands that made and deleted each row.
cmp_ok(growth('BEGIN; CALL run(500, false)', 'CALL run(10000, false)'), '<', 10_000 * 400,
	'10,000 runs in a transaction');

# Not a first build: the server's catalog cache keeps some bytes for each CREATE TABLE that is rolled back.
sql($node, q{
	SELECT incmodel_register('failing', 'SELECT 1 AS id', 'id'), incmodel_run('failing');
	SELECT incmodel_register('failing', 'SELECT 1 AS id FROM src', 'id')});
my $fail = q{DO $$ BEGIN
	FOR i IN 1..%d LOOP
		BEGIN PERFORM incmodel_run('failing'); RAISE 'it ran'; EXCEPTION WHEN unique_violation THEN END;
		COMMIT;
	END LOOP; END $$};
cmp_ok(growth(sprintf($fail, 50), sprintf($fail, 500)), '<', 16_000, '500 failed runs');

my $build = q{CALL incmodel_build('merged batched tracked'); CALL incmodel_full_refresh('pasted');};
cmp_ok(growth($build x 20, $build x 300), '<', 16_000, '300 builds and full refreshes');

# The template's limit must count all that a lookup in the catalog takes.
like(messages_of($node, q{SELECT incmodel_register('greedy',
	'{% for i in range(100000) %}{% set r = [source("public", "src"), source("public", "merged")] %}{% endfor %} SELECT 1')}),
	qr/ERROR:  54000/, 'lookups count against the limit');
my $looping = q{{% for i in range(100000) %}{% set r = ref("merged") %}{% endfor %} SELECT memory_in_use() AS bytes};
my $outcome = messages_of($node, "SELECT incmodel_register('looping', '$looping', strategy => 'append')",
	q{SELECT incmodel_run('looping')});
unlike($outcome, qr/ERROR/, '100,000 calls of ref() are within the limit');
cmp_ok(sql($node, 'TABLE looping'), '<', 256 * 2**20, 'and take no more than that');

sql($node, 'SELECT incmodel_run(name) FROM models');
equals_query($node, $_, 'TABLE src', "$_ is right") for qw(merged replaced overwritten batched tracked fitted pasted);

$node->stop;
done_testing();
