-- Renaming, moving, giving away and dropping what models are made of.
\set ECHO none
\i sql/include/setup.psql
SET client_min_messages = error;
ALTER PROCEDURE fails SET client_min_messages = notice;

CREATE ROLE regress_first;
CREATE ROLE regress_second;
CREATE ROLE regress_reader;
GRANT CREATE ON DATABASE :"DBNAME" TO regress_first, regress_second;

-- A model of each kind, owned by regress_first, in schema mart and over raw.src.
CREATE PROCEDURE set_up() LANGUAGE plpgsql AS $body$
BEGIN
    PERFORM incmodel_drop(format('%I.%I', schema, model), true) FROM incmodel.models;
    DROP SCHEMA IF EXISTS raw, mart, elsewhere CASCADE;
    SET LOCAL ROLE regress_first;
    CREATE SCHEMA raw;
    CREATE SCHEMA mart;
    CREATE SCHEMA elsewhere;
    CREATE TABLE raw.src AS SELECT id, current_date - id % 2 AS day, 'a' AS v FROM generate_series(1, 4) id;
    GRANT ALL ON SCHEMA raw, mart, elsewhere TO PUBLIC;
    GRANT ALL ON raw.src TO PUBLIC;
    PERFORM incmodel_register_source('app', 'rows', 'raw.src', event_time => 'day');
    PERFORM incmodel_register('mart.' || name, format('SELECT %s FROM {{ %s }}', columns, input), config => config::jsonb),
            incmodel_run(name)
    FROM (VALUES ('seen', '{}'),
                 ('merged', '{"unique_key": "id", "watermark": "id", "refresh_interval": "1 hour"}'),
                 ('parted', '{"unique_key": "id", "partition_by": {"field": "day", "granularity": "day"}}'),
                 ('batched', '{"strategy": "microbatch", "event_time": "day", "batch_size": "day", "lookback": 3}'),
                 ('tracked', '{"track_changes": true}'),
                 ('mirror', $${"unique_key": "id", "latest_by": "_change_id", "delete_when": "_change_type = 'DELETE'"}$$)) m (name, config),
         LATERAL (SELECT 'id, day, v', $$source('app', 'rows')$$ WHERE name <> 'mirror' UNION ALL
                  SELECT 'id, day, v, _change_id, _change_type', $$stream(source('app', 'rows'))$$ WHERE name = 'mirror') q (columns, input);
END $body$;

CREATE FUNCTION outcome(name text, source regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    mode text;
BEGIN
    SELECT r.mode INTO mode FROM incmodel_run(name) r;
    RETURN mode || ', ' || compare('SELECT id, day, v FROM ' || target, 'SELECT * FROM ' || source)
    FROM incmodel.models WHERE model = name;
EXCEPTION WHEN OTHERS THEN
    -- Before version 16, the server blames a stream's missing table on its missing schema.
    IF name = 'mirror' AND SQLERRM ~ 'schema "(raw|app)" does not exist' THEN
        RETURN format('42P01 relation "%s" does not exist', CASE WHEN SQLERRM ~ '"raw"' THEN 'raw.src' ELSE 'app.rows' END);
    END IF;
    RETURN SQLSTATE || ' ' || replace(SQLERRM, format('model "%s": ', name), '');
END $$;

-- What a dump would write as a bare OID, or as a reference to nothing.
CREATE VIEW dangling AS
SELECT count(*) FROM (
    SELECT target FROM incmodel.definition UNION ALL SELECT source FROM incmodel.capture
    UNION ALL SELECT relation FROM incmodel.capture_member) r
WHERE target::text ~ '^\d+$';

-- Adds a row to the source, runs every model, and reads every view.
CREATE SEQUENCE ids START 5;
CREATE FUNCTION outcomes(source regclass DEFAULT NULL) RETURNS TABLE (models text, outcome text) LANGUAGE plpgsql AS $$
BEGIN
    source := coalesce(source, 'raw.src'::text::regclass);
    EXECUTE format($q$INSERT INTO %s VALUES (nextval('ids'), current_date)$q$, source);
    ASSERT (TABLE dangling) = 0;
    PERFORM count(v::text) FROM incmodel.models v UNION ALL SELECT count(v::text) FROM incmodel.runs v
    UNION ALL SELECT count(v::text) FROM incmodel.batches v UNION ALL SELECT count(v::text) FROM incmodel.dependencies v;
    RETURN QUERY SELECT string_agg(model, ' ' ORDER BY model), outcome(model, source)
    FROM unnest(ARRAY(SELECT model FROM incmodel.models ORDER BY 1)) model GROUP BY 2 ORDER BY 1;
END $$;

CREATE PROCEDURE alter_targets(change text) LANGUAGE plpgsql AS $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT model, target FROM incmodel.models LOOP
        EXECUTE format('ALTER TABLE %s ' || change, m.target, m.model);
    END LOOP;
END $$;

CREATE VIEW placement AS
SELECT string_agg(DISTINCT relnamespace::regnamespace || ' of ' || relowner::regrole, ', ') AS targets_and_partitions
FROM incmodel.definition JOIN pg_class c ON target = coalesce(pg_partition_root(c.oid), c.oid);
CREATE VIEW capture AS
SELECT (SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'incmodel_capture%') AS triggers,
       (SELECT count(*) FROM incmodel.consumer) AS consumers, (SELECT count(*) FROM incmodel.change_log) AS logged;

-- Targets and their schemas are followed.
CALL set_up();
CALL alter_targets('RENAME TO %s_renamed');
SELECT * FROM outcomes();
CALL alter_targets('SET SCHEMA elsewhere');
SELECT * FROM outcomes();
DROP SCHEMA mart CASCADE;
SELECT * FROM outcomes();
CREATE SCHEMA mart AUTHORIZATION regress_first;
SELECT * FROM outcomes();
CALL set_up();
ALTER SCHEMA mart RENAME TO shop;
SELECT * FROM outcomes();
SET ROLE regress_first;
SELECT incmodel_register('shop.merged', query, config => config) FROM incmodel.models WHERE model = 'merged';
RESET ROLE;
SELECT * FROM outcomes();
TABLE placement;

-- Dropped targets are built again where they were registered, if that schema is there.
DROP SCHEMA shop CASCADE;
SELECT * FROM outcomes();
CREATE SCHEMA mart AUTHORIZATION regress_first;
CREATE TABLE mart.tracked AS TABLE raw.src;
SELECT * FROM outcomes();

-- The targets' columns: a rebuild gives them the query's again.
CALL set_up();
CALL alter_targets('RENAME v TO w');
SELECT * FROM outcomes();
SELECT count(*) FROM incmodel.models, incmodel_run(model, full_refresh => true);
SELECT * FROM outcomes();
CALL alter_targets('RENAME id TO key');
CALL alter_targets('RENAME day TO at');
SELECT * FROM outcomes();
SELECT count(*) FROM incmodel.models, incmodel_run(model, full_refresh => true);
SELECT * FROM outcomes();

-- A source is found by its name. No change is lost while it has another.
CALL set_up();
ALTER TABLE raw.src RENAME TO old;
SELECT * FROM outcomes('raw.old');
ALTER TABLE raw.old RENAME TO src;
ALTER TABLE raw.src SET SCHEMA elsewhere;
SELECT * FROM outcomes('elsewhere.src');
ALTER SCHEMA raw RENAME TO spare;
ALTER SCHEMA elsewhere RENAME TO raw;
ALTER SCHEMA spare RENAME TO elsewhere;
SELECT * FROM outcomes();

-- Its columns.
ALTER TABLE raw.src RENAME v TO w;
SELECT * FROM outcomes();
ALTER TABLE raw.src RENAME w TO v;
ALTER TABLE raw.src RENAME id TO key;
SELECT * FROM outcomes();
ALTER TABLE raw.src RENAME key TO id;
SELECT * FROM outcomes();
ALTER TABLE raw.src DROP v CASCADE;
SELECT * FROM outcomes();

-- A table that takes a source's name takes neither its capture nor its changes.
CALL set_up();
CREATE TABLE raw.new AS TABLE raw.src;
GRANT ALL ON raw.new TO PUBLIC;
DELETE FROM raw.src;
ALTER TABLE raw.src RENAME TO old;
ALTER TABLE raw.new RENAME TO src;
SELECT * FROM outcomes();
CALL incmodel_full_refresh('mirror');
SELECT DISTINCT tgrelid::regclass FROM pg_trigger WHERE tgname LIKE 'incmodel_capture%';
CREATE TABLE elsewhere.src AS TABLE raw.src;
GRANT ALL ON elsewhere.src TO PUBLIC;
UPDATE raw.src SET v = 'lost';
DROP SCHEMA raw CASCADE;
TABLE capture;
SELECT * FROM outcomes('elsewhere.src');
ALTER SCHEMA elsewhere RENAME TO raw;
SELECT * FROM outcomes();

-- All that a role has stored follows its new name, and a role that takes the old one gets none of it.
CALL set_up();
SET ROLE regress_first;
SELECT incmodel_register_macros('{% macro columns() %}id, day, v{% endmacro %}'),
       incmodel_set_defaults('{"tags": ["mine"]}'),
       incmodel_register('mart.seen', $$SELECT {{ columns() }} FROM {{ source('app', 'rows') }}$$);
RESET ROLE;
ALTER ROLE regress_first RENAME TO regress_renamed;
CREATE ROLE regress_first;
SELECT * FROM outcomes();
SET ROLE regress_first;
SELECT model FROM incmodel.models UNION ALL SELECT macro FROM incmodel.macros UNION ALL SELECT config::text FROM incmodel.default_options;
RESET ROLE;
DROP ROLE regress_first;
ALTER ROLE regress_renamed RENAME TO regress_first;

-- A model that is given away has its new owner's sources.
CALL set_up();
CALL alter_targets('OWNER TO regress_second');
SELECT * FROM outcomes();
SET ROLE regress_second;
SELECT incmodel_register_source('app', 'rows', 'raw.src', event_time => 'day');
RESET ROLE;
SELECT * FROM outcomes();
SELECT count(*) FROM incmodel.models, incmodel_run(model, full_refresh => true);
TABLE placement;

-- So it is with REASSIGN OWNED. A model with no target stays, until DROP OWNED.
CALL set_up();
DROP TABLE mart.tracked;
REASSIGN OWNED BY regress_first TO regress_second;
RESET client_min_messages;
DROP OWNED BY regress_first;
SET client_min_messages = error;
DROP ROLE regress_first;
CREATE ROLE regress_first;
GRANT CREATE ON DATABASE :"DBNAME" TO regress_first;
SELECT * FROM outcomes();
SELECT owner, string_agg(model, ' ' ORDER BY model) FROM incmodel.models GROUP BY 1 ORDER BY 1;

-- DROP OWNED leaves nothing of the role, and no capture on another's source.
CALL set_up();
ALTER SCHEMA raw OWNER TO regress_second;
ALTER TABLE raw.src OWNER TO regress_second;
SET ROLE regress_first;
SELECT incmodel_register_macros('{% macro one() %}1{% endmacro %}'), incmodel_set_defaults('{"tags": ["mine"]}');
SET ROLE regress_reader;
\set VERBOSITY sqlstate
DROP OWNED BY regress_first;
\set VERBOSITY default
RESET ROLE;
CREATE VIEW obstacle AS TABLE mart.merged;
CALL fails('DROP OWNED BY regress_first');
TABLE capture;
DROP OWNED BY regress_first CASCADE;
SELECT * FROM outcomes();
TABLE capture;
SELECT owner FROM (SELECT owner FROM incmodel.macro UNION ALL SELECT owner FROM incmodel.defaults
                   UNION ALL SELECT owner FROM incmodel.source) stored WHERE owner::text ~ '^(regress_|\d)';
GRANT CREATE ON DATABASE :"DBNAME" TO regress_first;

-- A grant is taken back from a role that was renamed, and not from one that has taken its name.
CALL set_up();
CREATE FUNCTION readers(roles jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT incmodel_register('granted', 'TABLE raw.src', 'id', config => jsonb_build_object('grants', jsonb_build_object('select', roles)));
    SELECT incmodel_run('granted');
    SELECT string_agg(grantee::regrole::text, ' ' ORDER BY grantee::regrole::text) FROM pg_class, aclexplode(relacl)
    WHERE relname = 'granted' AND grantee <> relowner $$;
SELECT readers('["regress_reader"]');
ALTER ROLE regress_reader RENAME TO regress_renamed;
CALL fails($$SELECT readers('["regress_reader"]')$$);
CREATE ROLE regress_reader;
GRANT SELECT ON granted TO regress_reader;
SELECT readers('[]');
SELECT readers('["regress_renamed", "public"]');
DROP OWNED BY regress_renamed;
DROP ROLE regress_renamed;
SELECT grants, grantees FROM incmodel.progress WHERE grants IS NOT NULL;
SELECT readers('[]');

-- DROP EXTENSION leaves the targets and sources usable, and a new installation knows nothing of them.
CALL set_up();
DROP VIEW dangling, placement, capture;
DROP FUNCTION mark;
BEGIN;
INSERT INTO raw.src VALUES (100, current_date);
DROP EXTENSION incmodel;
INSERT INTO raw.src VALUES (101, current_date);
COMMIT;
SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'incmodel%' UNION ALL SELECT count(*) FROM pg_event_trigger;
SELECT format('WITH changed AS (UPDATE mart.%s SET v = NULL RETURNING 1) SELECT count(*) FROM changed',
              unnest('{batched,merged,mirror,parted,seen,tracked}'::text[])) \gexec
CREATE EXTENSION incmodel SCHEMA public;
CREATE VIEW dangling AS SELECT 0;
CALL fails($$SELECT incmodel_register('mart.merged', 'TABLE raw.src', 'id')$$);
CALL set_up();
SELECT * FROM outcomes();

\set ECHO none
\i sql/include/teardown.psql
SET client_min_messages = warning;
DROP OWNED BY regress_first, regress_second, regress_reader CASCADE;
DROP ROLE regress_first, regress_second, regress_reader;
