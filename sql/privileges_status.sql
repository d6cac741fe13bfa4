-- The views of what is going on show no row, value or SQL text that a role may not read.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only
SET client_min_messages = warning;
ALTER PROCEDURE fails SET client_min_messages = notice;

CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE ROLE regress_stranger;
SET ROLE regress_owner;
CREATE TABLE secret_source AS SELECT 1 AS id, 'secret value' AS v, timestamptz '2001-02-03' AS at;
SELECT incmodel_register_source('raw', 'secret_name', 'secret_source', config => '{"loaded_at_field": "at", "freshness": {"error_after": "1 day"}}');
SELECT incmodel_register('secret_model', 'TABLE secret_source', 'id');
SELECT incmodel_register('m', 'SELECT id, v FROM secret_model JOIN secret_source USING (id, v) -- secret text', 'id',
    config => '{"meta": {"k": "secret"}, "tests": [{"expression_is_true": {"expression": "v <> ''secret bad''"}}]}');
SELECT incmodel_register('edited', 'SELECT id, v FROM secret_source', 'id', config => '{"watermark": "id"}');
CALL incmodel_build();
GRANT SELECT ON m, edited TO regress_reader;
UPDATE secret_source SET v = 'secret bad';
SELECT updated FROM run('secret_model');
CALL fails($$SELECT incmodel_run('m')$$);
SELECT incmodel_register('edited', 'SELECT id, 1 AS secret_column FROM secret_source', 'id', config => '{"watermark": "id"}');

-- For each view and function: how many rows the role gets, and how many of them have a secret.
CREATE FUNCTION seen() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    source text;
BEGIN
    FOREACH source IN ARRAY '{incmodel.runs, incmodel.test_results, incmodel.problems, incmodel.find_problems(),
        incmodel.dependencies, incmodel_freshness(), incmodel_graph()}'::text[]
    LOOP
        RETURN QUERY EXECUTE format($q$SELECT concat_ws(' ', %L, count(*), count(*) FILTER (WHERE r::text ~ 'secret')) FROM %1$s r$q$, source);
    END LOOP;
END $$;
SELECT seen();

SET ROLE regress_reader;
SELECT seen();
SELECT model, kind, detail, hint FROM incmodel.problems;
SELECT test, status, failures, sample FROM incmodel.test_results ORDER BY run_id;
SELECT incmodel_graph('config.meta.k:secret source:lab.secret_source');

-- A condition of the role's own sees no more than the result does.
CREATE FUNCTION peek(value text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
    ASSERT value IS NULL OR value !~ 'secret', value;
    RETURN true;
END $$;
SELECT count(*) FROM incmodel.problems WHERE peek(detail) AND peek(model);
SELECT count(*) FROM incmodel.test_results WHERE peek(sample::text);
SELECT count(*) FROM incmodel.runs WHERE peek(compiled_sql);

-- Under row security, even the number of failures is of rows that it may not see.
SET ROLE regress_owner;
ALTER TABLE m ENABLE ROW LEVEL SECURITY;
SET ROLE regress_reader;
SELECT status, failures FROM incmodel.test_results ORDER BY run_id;

SET ROLE regress_stranger;
SELECT seen();

-- A source's SQL runs as the role that registered it, whoever asks.
SELECT incmodel_register_source('raw', 'stolen', 'secret_source', config => '{"loaded_at_field": "at", "freshness": {"error_after": "1 day"}}');
RESET ROLE;
SELECT source, max_loaded_at, status FROM incmodel_freshness();

DROP OWNED BY regress_owner, regress_reader, regress_stranger;
DROP ROLE regress_owner, regress_reader, regress_stranger;

\set ECHO none
\i sql/include/teardown.psql
