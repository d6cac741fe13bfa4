-- No role reads another's definitions or data through the extension, or writes to its tables.
\set ECHO none
\i sql/include/setup.psql
\pset tuples_only on
\pset format unaligned
CREATE ROLE regress_owner;
CREATE ROLE regress_runner;
CREATE ROLE regress_stranger;
CREATE ROLE regress_writer IN ROLE pg_write_all_data, pg_read_all_data;

-- Everything that is the owner's alone has "secret" in it.
SET ROLE regress_owner;
CREATE TABLE src AS SELECT 1 AS id, '1' AS v, date '2024-01-01' AS day;
CREATE TABLE secret_table AS SELECT 1 AS id;
SELECT incmodel_register_macros($${% macro hidden() %}'secret macro'{{ log('secret log', true) }}{% endmacro %}$$),
       incmodel_set_defaults('{"vars": {"word": "secret var"}}', 'lab'),
       incmodel_register_source('raw', 'orders', 'secret_table');
SET client_min_messages = error;
SELECT incmodel_register('m', $$SELECT id, v::int, {{ hidden() }} <> '{{ var('word') }}' AS differs
                                FROM src secret_alias_that_is_so_long_that_the_parser_truncates_it_and_says_so_in_a_notice$$,
                         'id', watermark => 'id', config => $${"post_hook": "DROP TABLE IF EXISTS secret_hook", "tags": ["secret_tag"]}$$),
       incmodel_register('downstream', 'TABLE m'),
       incmodel_register('audit', $$SELECT * FROM {{ stream('src') }}$$),
       incmodel_register('batched', 'SELECT day, v::int FROM src', strategy => 'microbatch',
                         config => '{"event_time": "day", "batch_size": "year", "begin": "2024-01-01", "lookback": 1000}');
SELECT count(*) FROM run('m', 'm', 'downstream', 'audit', 'batched');
RESET client_min_messages;
GRANT SELECT, INSERT, UPDATE, DELETE ON m, batched TO regress_runner;
INSERT INTO src VALUES (2, 'secret value', '2024-01-02');
RESET ROLE;

-- An error that may quote a value is for the owner, by whichever way it comes.
SET ROLE regress_runner;
SET client_min_messages = warning;
\set SHOW_CONTEXT always
SELECT incmodel_run('m');
CALL incmodel_build('m');
CALL incmodel_build('m', workers => 2);
\set SHOW_CONTEXT never
DO $$ BEGIN
    SET LOCAL client_min_messages = error;
    PERFORM incmodel_run('batched');
END $$;
SET ROLE regress_owner;
SELECT DISTINCT error FROM incmodel.runs WHERE model = 'm' AND status = 'error';
SELECT error FROM incmodel.batches WHERE status = 'failed';
SELECT regexp_replace(warnings[1], 'of \d+', 'of n') AS shown FROM incmodel.runs WHERE status = 'partial';
RESET ROLE;
RESET client_min_messages;
ANALYZE incmodel.definition, incmodel.macro, incmodel.defaults, incmodel.source, incmodel.run_log, incmodel.change_log;

-- The views, even under a cheap function that tells all that it is given.
CREATE FUNCTION tell(value text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
    IF value LIKE '%secret%' THEN
        RAISE NOTICE 'told: %', value;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION visible() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    relation record;
    has_rows boolean;
BEGIN
    FOR relation IN SELECT relname, string_agg(format('tell(%I::text)', attname), ' AND ') AS condition
                    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
                    WHERE relnamespace = 'incmodel'::regnamespace AND relkind IN ('r', 'v', 'S')
                      AND has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
                    GROUP BY 1 ORDER BY 1
    LOOP
        EXECUTE format('SELECT count(*) > 0 FROM incmodel.%I WHERE %s', relation.relname, relation.condition) INTO has_rows;
        RETURN NEXT relation.relname || ': ' || has_rows;
    END LOOP;
END $$;
SET ROLE regress_stranger;
SELECT visible();
SELECT count(*) FROM pg_stats WHERE schemaname = 'incmodel';
SET ROLE regress_runner;
SELECT visible();
SELECT count(*) FROM pg_stats WHERE schemaname = 'incmodel';

-- Nor do the row counts of EXPLAIN ANALYZE tell whether a guess is right.
CREATE FUNCTION counts(query text, OUT counts jsonb) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO counts;
    counts := jsonb_path_query_array(counts, 'strict $.**."Actual Rows"');
END $$;
SET ROLE regress_stranger;
SELECT counts(query || $$ > ''$$) = counts(query || $$ > '~'$$) FROM unnest(ARRAY[
    'SELECT FROM incmodel.macros WHERE source', 'SELECT FROM incmodel.default_options WHERE schema',
    'SELECT FROM incmodel.models WHERE query', 'SELECT FROM incmodel.models WHERE watermark_value',
    'SELECT FROM incmodel.runs WHERE read_from', 'SELECT FROM incmodel.runs WHERE error']) query;

-- The routines. Macros, vars and sources are their owner's, though a superuser's sources serve all.
\set VERBOSITY terse
SELECT incmodel_compile('m');
SELECT incmodel_test('m');
SELECT incmodel_verify('m');
CALL incmodel_build('tag:secret_tag');
CALL incmodel_build('m+');
SELECT incmodel_register('mine', $$SELECT '{{ var('word', 'no var') }}', '{{ hidden is defined }}', '{{ source('raw', 'orders') }}'$$);
SELECT incmodel_compile('mine');
SELECT incmodel_register_source('raw', 'orders', NULL), incmodel_register_source('raw', 'other', 'planted');
RESET ROLE;
SELECT incmodel_register_source('raw', 'orders', 'shared');
SELECT incmodel_compile('mine');
SET ROLE regress_owner;
SELECT incmodel_register('sourced', $$SELECT '{{ source('raw', 'orders') }}' AS a, '{{ source('raw', 'other') }}' AS b$$);
SELECT incmodel_compile('sourced');

-- A source is a name, and grants nothing.
SET ROLE regress_stranger;
SELECT incmodel_register_source('raw', 'orders', 'secret_table');
SELECT incmodel_register('mine', $$TABLE {{ source('raw', 'orders') }}$$, 'id');
SELECT incmodel_run('mine');

-- A runner gets the owner's SQL neither from the server's debugging output nor from a parallel worker's activity.
SET ROLE regress_owner;
CREATE FUNCTION activity() RETURNS text LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN current_query(); END';
SELECT incmodel_register('seen', $$SELECT activity() LIKE '%secret%' AS shows_sql, current_setting('client_min_messages') AS level$$,
                         config => '{"materialized": "table"}');
SELECT count(set_config(name, 'on', false)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT status FROM incmodel_run('seen');
SELECT shows_sql FROM seen;
GRANT ALL ON seen TO regress_runner;
RESET ROLE;
SET SESSION AUTHORIZATION regress_runner;
BEGIN;
SET LOCAL client_min_messages = log;
SELECT status FROM incmodel_run('seen');
COMMIT;
TABLE seen;
SELECT count(set_config(name, 'off', false)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
RESET SESSION AUTHORIZATION;

-- Why a stranger's view model cannot be created again is for that stranger to see.
SET ROLE regress_owner;
SELECT incmodel_register('wide', 'SELECT 1 AS id, 2 AS extra', 'id');
SELECT count(*) FROM run('wide');
GRANT SELECT ON wide TO regress_stranger;
SET ROLE regress_stranger;
SELECT incmodel_register('narrow', 'SELECT secret_alias.extra FROM wide secret_alias');
SELECT count(*) FROM run('narrow');
SET ROLE regress_owner;
SELECT incmodel_register('wide', 'SELECT 1 AS id', 'id');
CALL incmodel_full_refresh('wide');

-- A batch's filter needs the privilege for its column, even if that is revoked between two batches.
RESET ROLE;
CREATE TABLE events AS SELECT date '2024-01-01' + n AS day, date '2024-01-01' + n AS secret_day FROM generate_series(0, 1) n;
GRANT SELECT (day, secret_day) ON events TO regress_owner;
CREATE FUNCTION withdraw() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    REVOKE SELECT (secret_day) ON events FROM regress_owner;
    RETURN NULL;
END $$;
SET ROLE regress_owner;
CREATE TABLE filtered (day date);
CREATE TRIGGER withdraw AFTER INSERT ON filtered FOR EACH ROW EXECUTE FUNCTION withdraw();
SELECT incmodel_register_source('raw', 'events', 'events', 'secret_day');
SELECT incmodel_register('filtered', $$SELECT day FROM {{ source('raw', 'events') }}$$, strategy => 'microbatch',
                         config => '{"adopt": true, "event_time": "day", "batch_size": "day", "as_loaded": true}');
SELECT status, rows_inserted FROM incmodel_run('filtered', event_time_start => '2024-01-01', event_time_end => '2024-01-03');

-- Row security covers what the logs and the watermark show, even to a role that may read every table.
CREATE TABLE private (id int PRIMARY KEY, word text);
SELECT incmodel_register('private_log', $$SELECT id FROM {{ stream('private') }}$$),
       incmodel_register('private_copy', 'SELECT id, word::regclass FROM private', 'id', watermark => 'id');
INSERT INTO private VALUES (41, 'private');
SELECT mode FROM run('private_log', 'private_copy', 'private_copy');
ALTER TABLE private ENABLE ROW LEVEL SECURITY;
INSERT INTO private VALUES (42, 'secret_word');
CREATE VIEW shown AS
SELECT watermark_value, (SELECT max(read_from) FROM incmodel.runs r WHERE r.model = m.model)
FROM incmodel.models m WHERE model = 'private_copy';
SET ROLE regress_writer;
TABLE shown;
RESET ROLE;
ALTER TABLE private_copy ENABLE ROW LEVEL SECURITY;
SET ROLE regress_writer;
TABLE shown;
SELECT (SELECT count(*) FROM incmodel.change_log) AS changes, (SELECT count(*) FROM incmodel.run_log) AS runs,
       (SELECT count(*) FROM incmodel.progress) AS marks, (SELECT count(*) FROM incmodel.batch_ledger) AS batches;

-- Nor does an error name a value, in whatever class it is raised.
SELECT incmodel_run('private_copy');
RESET ROLE;
CREATE FUNCTION picky(word text) RETURNS regclass LANGUAGE plpgsql STABLE AS $$
BEGIN
    RAISE check_violation USING MESSAGE = word;
END $$;
SELECT incmodel_register('private_copy', 'SELECT id, picky(word) AS word FROM private', 'id', watermark => 'id'), incmodel_keep_rows('private_copy');
SET ROLE regress_writer;
SELECT incmodel_run('private_copy');
RESET ROLE;

-- A role that may write to every table could otherwise make a model run as a superuser.
SET ROLE regress_writer;
UPDATE incmodel.definition SET owner = 10::oid, target = NULL;
INSERT INTO incmodel.macro VALUES (10, 'ref', '');
MERGE INTO incmodel.defaults USING (SELECT) s ON true WHEN MATCHED THEN DELETE;
DELETE FROM incmodel.change_log;
RESET ROLE;
SELECT count(*) AS unguarded FROM pg_class WHERE relnamespace = 'incmodel'::regnamespace AND relkind = 'r' AND NOT relhastriggers;

\set ECHO none
DELETE FROM incmodel.macro;
DELETE FROM incmodel.defaults;
DELETE FROM incmodel.source;
\i sql/include/teardown.psql
DROP ROLE regress_owner, regress_runner, regress_stranger, regress_writer;
