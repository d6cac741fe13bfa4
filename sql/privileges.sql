-- Who may do what, and a run that is the same from any caller.
\set ECHO none
\i sql/include/setup.psql

CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE ROLE regress_cron;
CREATE ROLE regress_stranger;
CREATE TABLE secret AS SELECT 1 AS id;

SET ROLE regress_owner;
CREATE TABLE src AS SELECT 1 AS id, 1 AS divisor;
CREATE FUNCTION meddle() RETURNS text LANGUAGE sql AS $$SELECT set_config('application_name', 'meddled', false)$$;
SELECT incmodel_register('m', $$
    SELECT id, 1 / divisor AS v, current_user::text AS who, timestamptz '2024-01-02 03:00+00'::text AS moment,
           date '01/02/2024' AS day, interval '1 day'::text AS span, 0.1::float8 + 0.2 || '' AS sum, meddle() FROM src$$, 'id');
SELECT incmodel_register('peek', 'TABLE secret', 'id');
CALL fails($$SELECT incmodel_register('public.m2', 'SELECT 1')$$);
CALL fails($$SELECT incmodel_register('secret', 'SELECT 1 AS id', 'id', config => '{"adopt": true}')$$);
CALL fails($$UPDATE incmodel.definition SET owner = 10::oid$$);
CALL fails($$SELECT * FROM incmodel.visible_definition$$);
RESET ROLE;

-- A superuser's run, from a session with other settings and a table of the source's name.
CREATE TEMPORARY TABLE src AS SELECT 666 AS id, 1 AS divisor;
SET application_name = 'mine';
SET timezone = 'Asia/Tokyo';
SET datestyle = 'German, DMY';
SET intervalstyle = 'iso_8601';
SET extra_float_digits = -3;
SET search_path = pg_catalog;
SELECT status FROM public.incmodel_run('m');
SELECT name, setting FROM pg_settings
WHERE name IN ('application_name', 'TimeZone', 'DateStyle', 'search_path') ORDER BY lower(name);
SET search_path = lab, public;
SET timezone = 'UTC';
SET datestyle = 'ISO, MDY';
RESET extra_float_digits;
SELECT *, (SELECT relowner::regrole FROM pg_class WHERE oid = 'm'::regclass) FROM m \gx

-- It lends the owner nothing.
CALL fails($$SELECT incmodel_run('peek')$$);
SET ROLE regress_owner;
CREATE FUNCTION escalate() RETURNS int LANGUAGE plpgsql AS 'BEGIN RESET ROLE; RETURN 1; END';
SELECT incmodel_register('peek', 'SELECT escalate() AS id', 'id');
RESET ROLE;
CALL fails($$SELECT incmodel_run('peek')$$);
ALTER TABLE lab.src RENAME TO hidden;
GRANT SELECT ON src TO PUBLIC;
CALL fails($$SELECT incmodel_run('m')$$);
DROP TABLE src;
ALTER TABLE hidden RENAME TO src;

-- A stranger sees and does nothing, and can use the name in another schema.
CREATE SCHEMA lab2 AUTHORIZATION regress_stranger;
SET ROLE regress_stranger;
SELECT (SELECT count(*) FROM incmodel.models) AS models, (SELECT count(*) FROM incmodel.runs) AS runs;
CALL fails($$SELECT incmodel_run('m')$$);
CALL fails($$SELECT incmodel_register('m', 'SELECT 1')$$);
SET search_path = lab2, public;
SELECT incmodel_register('m', 'SELECT 1 AS mine');
SET search_path = lab, public;
SELECT target FROM incmodel.models;
SET ROLE regress_owner;
SELECT * FROM run('m');

-- A stranger's model does not take a ref() from the table that it meant.
SELECT incmodel_register('peek', $$TABLE {{ ref('src') }} {{ 'UNION TABLE ' ~ ref('shared') if var('both', false) }}$$, 'id');
SELECT mode FROM run('peek');
SET ROLE regress_stranger;
SELECT incmodel_register('lab2.src', 'SELECT 1'), incmodel_register('lab2.shared', 'SELECT 1');
SET ROLE regress_owner;
SELECT incmodel_compile('peek', vars => '{"both": true}');
SET ROLE regress_stranger;
SELECT incmodel_drop(model) FROM unnest('{m,src,shared}'::text[]) model;
RESET ROLE;
DROP SCHEMA lab2;

-- A reader sees the status, without the query, the options or errors.
GRANT SELECT, INSERT, UPDATE ON m TO regress_reader;
GRANT INSERT, UPDATE, DELETE ON m TO regress_cron;
SET ROLE regress_reader;
SELECT model, owner, strategy, query, config, last_status FROM incmodel.models;
SELECT status, error FROM incmodel.runs ORDER BY run_id;
CALL fails($$SELECT incmodel_run('m')$$);

-- A writer may start a plain run and no more.
SET ROLE regress_cron;
SELECT * FROM run('m');
CALL fails($$CALL incmodel_full_refresh('m')$$);
CALL fails($$SELECT incmodel_run('m', vars => '{}')$$);
CALL fails($$SELECT incmodel_run('m', event_time_start => '2024-01-01')$$);
CALL fails($$SELECT incmodel_compile('m')$$);
CALL fails($$SELECT incmodel_explain('m')$$);
CALL fails($$SELECT incmodel_set_watermark('m', NULL)$$);
CALL fails($$SELECT incmodel_drop('m')$$);
RESET ROLE;
ALTER TABLE src RENAME divisor TO renamed;
SET ROLE regress_cron;
SELECT incmodel_run('m');
RESET ROLE;
ALTER TABLE src RENAME renamed TO divisor;
BEGIN;
INSERT INTO src VALUES (1, 1);
SET ROLE regress_cron;
CALL fails($$SELECT incmodel_run('m')$$);
ROLLBACK;

-- The owner's own privileges and the target's policies bind the writer.
INSERT INTO src VALUES (2, 1);
REVOKE INSERT ON m FROM regress_owner;
CALL fails($$SELECT incmodel_run('m')$$);
GRANT INSERT ON m TO regress_owner;
ALTER TABLE m ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY only_first ON m USING (true) WITH CHECK (id = 1);
CALL fails($$SELECT incmodel_run('m')$$);
ALTER POLICY only_first ON m USING (false);
CALL fails($$CALL incmodel_full_refresh('m')$$);
CALL fails($$SELECT incmodel_verify('m')$$);
ALTER TABLE m DISABLE ROW LEVEL SECURITY;

-- The owner follows the table, even once that is dropped.
GRANT SELECT ON src TO regress_reader;
ALTER TABLE m OWNER TO regress_reader;
DROP TABLE m;
SELECT owner FROM incmodel.models WHERE model = 'm';
SET ROLE regress_owner;
CALL fails($$SELECT incmodel_register('m', 'SELECT 1')$$);
RESET ROLE;
SELECT * FROM run('m');
SELECT DISTINCT who FROM m;

-- A model outlives its owner until a superuser takes it over.
CREATE ROLE regress_leaver;
SET ROLE regress_leaver;
SELECT incmodel_register('orphan', 'SELECT 1 AS id', 'id');
RESET ROLE;
DROP ROLE regress_leaver;
CALL fails($$SELECT incmodel_run('orphan')$$);
SELECT incmodel_register('orphan', 'SELECT 1 AS id', 'id');
SELECT * FROM run('orphan');

\set ECHO none
\i sql/include/teardown.psql
DROP ROLE regress_owner, regress_reader, regress_cron, regress_stranger;
