-- Each kind of problem comes and goes, and so does a source's freshness.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only
SET client_min_messages = warning;
ALTER PROCEDURE fails SET client_min_messages = notice;

CREATE VIEW problems AS SELECT model, kind, since <= clock_timestamp(), detail, hint FROM incmodel.problems ORDER BY 1, 2;
CREATE VIEW kinds AS SELECT coalesce(string_agg(model || ' ' || kind, ', '), 'none') FROM problems;
CREATE TABLE src AS SELECT 1 AS id, 1 AS v, now() - interval '2 hours' AS at;
CREATE VIEW inner_view AS SELECT id, v FROM src;
SELECT incmodel_register_macros('{% macro scaled() %}v * 2{% endmacro %}');
CREATE PROCEDURE define(name text, columns text, config jsonb DEFAULT '{}') LANGUAGE sql AS $$
    SELECT incmodel_register(name, format('SELECT id, %s FROM inner_view', columns), 'id', config => config || '{"watermark": "id"}') $$;
CALL define('m', '10 / v AS v');
CALL define('by_macro', '{{ scaled() }} AS v');
CALL incmodel_build();
TABLE kinds;

-- Failed, since the first of the failures
INSERT INTO src VALUES (2, 0);
CALL fails($$SELECT incmodel_run('m')$$);
CALL fails($$SELECT incmodel_run('m')$$);
TABLE problems;
SELECT since = (SELECT min(started_at) FROM incmodel.runs WHERE status = 'error') FROM incmodel.problems;
UPDATE src SET v = 1;
CALL incmodel_build();
TABLE kinds;

-- A refusal shows before any run, wherever the change was made.
SELECT incmodel_register_macros('{% macro scaled() %}v * 3{% endmacro %}');
TABLE problems;
CREATE OR REPLACE VIEW inner_view AS SELECT id, v + 1 AS v FROM src;
TABLE kinds;
CALL fails($$SELECT incmodel_run('m')$$);
TABLE kinds;
CALL incmodel_build(full_refresh => true);
TABLE kinds;
CALL define('m', '10 / v AS v, 1 AS more', '{"on_schema_change": "fail"}');
TABLE problems;
CALL fails($$SELECT incmodel_run('m')$$);
TABLE kinds;

-- Unfilled
CALL define('m', '10 / v AS v, 1 AS more', '{"on_schema_change": "append_new_columns"}');
CALL incmodel_build();
TABLE problems;
SELECT incmodel_keep_rows('m');

-- An input that is yet to come is no problem, and neither is a model that is disabled.
CALL define('m', 'to_come');
CALL define('by_macro', '-v AS v', '{"enabled": false}');
TABLE kinds;

-- Looking keeps no lock.
CALL define('m', '10 / v AS v, 1 AS more');
BEGIN;
TABLE kinds;
SELECT count(*) FROM pg_locks WHERE relation IN ('m'::regclass, 'src'::regclass);
COMMIT;

-- Unscheduled and overdue
CALL define('timed', 'v', '{"refresh_interval": "1 hour"}');
TABLE problems;
CALL incmodel_build_due();
TABLE kinds;
UPDATE incmodel.progress SET refreshed_at = refreshed_at - interval '3 hours';
TABLE problems;
CALL incmodel_build_due();
TABLE kinds;

-- Backlog
CREATE TABLE busy AS SELECT 1 AS id;
SELECT incmodel_register('audit', $$SELECT * FROM {{ stream('busy') }}$$, strategy => 'append');
CALL incmodel_build('audit');
INSERT INTO busy SELECT generate_series(1, 60000);
DELETE FROM busy;
VACUUM busy;
TABLE problems;
CALL incmodel_build('audit');
TABLE kinds;

-- Stale
CREATE PROCEDURE source(name text, config jsonb) LANGUAGE sql AS $$
    SELECT incmodel_register_source('raw', name, 'src', config => '{"loaded_at_field": "at"}' || config) $$;
CALL source('fresh', '{"freshness": {"warn_after": {"count": 3, "period": "hour"}}}');
CALL source('late', '{"freshness": {"warn_after": "1 hour", "error_after": {"count": 1, "period": "day"}}}');
CALL source('stopped', '{"freshness": {"warn_after": "1 minute", "error_after": "1 hour"}}');
CALL source('empty', '{"freshness": {"error_after": "1 hour", "filter": "id < 0"}}');
CALL source('broken', '{"loaded_at_field": "absent", "freshness": {"error_after": "1 hour"}}');
SELECT source, max_loaded_at = (SELECT max(at) FROM src), date_trunc('hour', age), status FROM incmodel_freshness();
TABLE problems;
UPDATE src SET at = now();
TABLE kinds;
CALL fails($$CALL source('bad', '{"freshness": {"warn_after": "soon"}}')$$);
CALL fails($$CALL source('bad', '{"freshness": {"warn_after": {"count": 1}}}')$$);
CALL fails($$CALL source('bad', '{"freshnes": {"warn_after": "1 hour"}}')$$);
CALL fails($$CALL source('bad', '{"freshness": {"warn": "1 hour"}}')$$);
CALL fails($$SELECT incmodel_register_source('raw', 'bad', 'src', config => '{"freshness": {"warn_after": "1 hour"}}')$$);

DELETE FROM incmodel.source;
DELETE FROM incmodel.macro;

\set ECHO none
\i sql/include/teardown.psql
