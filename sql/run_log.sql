-- What the log keeps of a run and its tests, and for how long.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only
SET client_min_messages = warning;
ALTER PROCEDURE fails SET client_min_messages = notice;

CREATE TABLE src AS SELECT 1 AS id, 1 AS v;
SELECT incmodel_register('m', 'SELECT id, v FROM src -- {{ 6 * 7 }}', 'id', config => '{"columns": [
    {"name": "v", "tests": ["not_null", {"accepted_values": {"values": [1], "severity": "warn"}}]}]}');
SELECT incmodel_register('reader', $$SELECT * FROM {{ ref('m') }}$$, 'id');
CREATE VIEW results AS
SELECT test, status, failures, jsonb_array_length(sample), sample -> 0 FROM incmodel.test_results
WHERE run_id = (SELECT max(run_id) FROM incmodel.runs WHERE model = 'm') ORDER BY test;

-- The runs of one call have one id, also in workers.
CALL incmodel_build();
CALL incmodel_build(workers => 2);
SELECT count(*), count(DISTINCT invocation_id) FROM incmodel.runs;
SELECT DISTINCT compiled_sql FROM incmodel.runs ORDER BY 1;
SELECT bool_and(timings ?& '{planning, reading, writing}'),
       bool_and((SELECT sum(value::numeric) FROM jsonb_each_text(timings)) > 0) FROM incmodel.runs;
TABLE results;

INSERT INTO src VALUES (2, 7);
SELECT inserted FROM run('m');
TABLE results;

-- A run that is rolled back still has its SQL, and 100 of its failing rows.
INSERT INTO src SELECT g, NULL FROM generate_series(3, 152) g;
CALL fails($$SELECT incmodel_run('m')$$);
SELECT count(*) FROM m;
TABLE results;
SELECT status, compiled_sql, invocation_id IS NOT NULL, timings ? 'testing' FROM incmodel.runs ORDER BY run_id DESC LIMIT 1;
DELETE FROM src WHERE id > 3;
\set VERBOSITY sqlstate
CALL incmodel_build('m');
\set VERBOSITY default
TABLE results;

-- Only the last runs are kept, and only the last ten with a long text or sample.
SET incmodel.keep_runs = 15;
SET client_min_messages = error;
SELECT incmodel_register('wide', format('SELECT g AS id, NULL::int AS v, repeat(''x'', 99) AS pad FROM generate_series(1, 99) g -- %s', repeat('x', 5000)),
                         config => '{"materialized": "table", "columns": [{"name": "v", "tests": [{"not_null": {"severity": "warn"}}]}]}');
SELECT count(*) FROM unnest(array_fill('wide'::text, '{20}')) name, incmodel_run(name);
SELECT count(*), count(compiled_sql) FROM incmodel.runs WHERE model = 'wide';
SELECT count(*), count(sample), min(failures) FROM incmodel.test_results WHERE model = 'wide';

\set ECHO none
\i sql/include/teardown.psql
