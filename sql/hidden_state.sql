-- The tables that hold a tracked model's stages: who sees them, and when they come and go.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE ROLE regress_auditor IN ROLE pg_read_all_data;
CREATE VIEW states AS
SELECT oid::regclass AS state FROM pg_class WHERE relnamespace = 'incmodel'::regnamespace AND relname ~ '^state_' AND relkind = 'r';
CREATE VIEW sizes AS SELECT model, state_bytes > 0 AS has_state, (SELECT count(*) FROM states) AS tables FROM incmodel.models;
GRANT SELECT ON states TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA incmodel GRANT ALL ON TABLES TO regress_reader;

SET ROLE regress_owner;
CREATE TABLE src (id int PRIMARY KEY, kind int, amount numeric);
INSERT INTO src SELECT g, g % 10, g FROM generate_series(1, 100) g;
SELECT track('totals', 'SELECT kind, avg(amount) FROM src GROUP BY 1 HAVING count(*) > 1');
SELECT state_bytes FROM incmodel.models;
SELECT follow('totals');
SELECT state_bytes = (SELECT sum(pg_total_relation_size(state)) FROM states) AS is_their_size FROM incmodel.models;
SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'totals'::regclass AND attnum > 0;

-- No role reads or writes them: not the owner, nor one with default privileges or pg_read_all_data.
CREATE FUNCTION outcome(statement text, OUT result text) LANGUAGE plpgsql AS $$
DECLARE
    count bigint;
BEGIN
    EXECUTE format(statement, (TABLE states));
    GET DIAGNOSTICS count = ROW_COUNT;
    result := count || ' rows';
EXCEPTION WHEN insufficient_privilege THEN
    result := 'denied';
END $$;
CREATE VIEW outcomes AS
SELECT outcome('SELECT * FROM %s') AS read, outcome('DELETE FROM %s') AS deleted, outcome('TRUNCATE %s') AS truncated,
       (SELECT count(*) FROM pg_stats WHERE tablename ~ '^state_') AS statistics,
       (SELECT count(state_bytes) FROM incmodel.models) AS sizes;
GRANT SELECT ON outcomes TO PUBLIC;
TABLE outcomes;
SET ROLE regress_reader;
TABLE outcomes;
SET ROLE regress_auditor;
TABLE outcomes;
RESET ROLE;
ALTER DEFAULT PRIVILEGES IN SCHEMA incmodel REVOKE ALL ON TABLES FROM regress_reader;

-- They are no way around a privilege that the owner has lost.
UPDATE src SET amount = 0 WHERE id = 1;
REVOKE SELECT ON src FROM regress_owner;
CALL fails($$SELECT run('totals')$$);
GRANT SELECT ON src TO regress_owner;

-- They roll back with the run, and with a failing test or hook.
BEGIN;
SELECT follow('totals');
ROLLBACK;
SELECT follow('totals');
SELECT track('totals', 'SELECT kind, avg(amount) FROM src GROUP BY 1 HAVING count(*) > 1',
             '{"post_hook": "SELECT 1 / count(*) FROM src WHERE id = 2"}');
DELETE FROM src WHERE id = 2;
CALL fails($$SELECT run('totals')$$);
INSERT INTO src VALUES (2, 3, 0.5);
SELECT follow('totals');
BEGIN;
CALL incmodel_full_refresh('totals');
SELECT incmodel_drop('totals');
ROLLBACK;
UPDATE src SET amount = 1 WHERE id = 2;
SELECT follow('totals');

-- One that has lost its rows, as in a crash, is built again.
SELECT format('TRUNCATE %s', state) FROM states \gset
:format;
UPDATE src SET amount = 2 WHERE id = 2;
SELECT follow('totals');
UPDATE src SET amount = 3 WHERE id = 2;
SELECT follow('totals');

-- They go when most rows change, and come back with the next small change.
INSERT INTO src SELECT g, g % 10, g FROM generate_series(101, 3000) g;
SELECT follow('totals');
TABLE sizes;
DELETE FROM src WHERE id = 3;
SELECT follow('totals');
TABLE sizes;

-- They go with a query that needs none, with tracking, with the model and with its owner.
SELECT track('totals', 'SELECT kind, amount AS avg FROM src'), run('totals');
TABLE sizes;
CREATE PROCEDURE start_again() LANGUAGE sql AS $$
    SELECT track('totals', 'SELECT kind, avg(amount) FROM src GROUP BY 1'), run('totals') $$;
CALL start_again();
TABLE sizes;
SELECT incmodel_register('totals', 'SELECT kind, avg(amount) FROM src GROUP BY 1', config => '{"materialized": "table"}'), run('totals');
TABLE sizes;
CALL start_again();
SELECT incmodel_register('totals', 'SELECT kind, avg(amount) FROM src GROUP BY 1', config => '{"materialized": "view"}');
CALL incmodel_full_refresh('totals');
TABLE sizes;
SELECT incmodel_drop('totals', true);
CALL start_again();
SELECT incmodel_drop('totals', true);
TABLE states;
SET ROLE regress_owner;
CALL start_again();
RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner CASCADE;
TABLE states;

-- One that has lost a column with its type is built again.
CREATE TYPE mood AS ENUM ('calm', 'glad');
CREATE TABLE felt AS SELECT 'calm'::mood AS mood, 1 AS v;
SELECT track('moods', 'SELECT sum(v) FROM felt GROUP BY mood'), run('moods');
ALTER TABLE felt ALTER mood TYPE text;
DROP TYPE mood CASCADE;
SELECT follow('moods');
INSERT INTO felt VALUES ('glad', 2);
SELECT follow('moods');

\set ECHO none
\i sql/include/teardown.psql
DROP ROLE regress_owner, regress_reader, regress_auditor;
