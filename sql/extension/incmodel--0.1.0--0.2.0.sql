\echo Use "ALTER EXTENSION incmodel UPDATE" to load this file. \quit

/*
 * CREATE EXTENSION runs the scripts of all versions in turn, so a new catalog and an updated one
 * cannot differ.  A dump of an earlier version is restored into this one: its columns must all
 * stay, and a new column needs a default.
 */

-- Other roles may create in the extension's schema, and an operator there could be the best match.
SET LOCAL search_path = pg_catalog, pg_temp;

-- A run locks these in this order, and so cannot deadlock with the rest of the script.
LOCK incmodel.definition, incmodel.progress, incmodel.defaults, incmodel.macro, incmodel.source;

/* New tables.  They come first, because the event triggers use them when this script drops anything. */

CREATE TABLE incmodel.orphan (relation regclass PRIMARY KEY);
COMMENT ON TABLE incmodel.orphan IS 'internal: the targets that dropped models have left behind';
SELECT pg_catalog.pg_extension_config_dump('incmodel.orphan', '');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON incmodel.orphan EXECUTE FUNCTION incmodel.guard_catalog();

CREATE TABLE incmodel.edit (model_id integer, transaction xid8, PRIMARY KEY (model_id, transaction));
COMMENT ON TABLE incmodel.edit IS 'internal: who has written to a tracked target since its last run';
SELECT pg_catalog.pg_extension_config_dump('incmodel.edit', '');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON incmodel.edit EXECUTE FUNCTION incmodel.guard_catalog();

CREATE TABLE incmodel.follower (
    upstream_id integer,
    model_id integer,
    columns text[],             -- of the upstream; the first that is not NULL places a row
    by_window boolean,          -- the follower has windows, and no watermark
    seen_revision bigint NOT NULL,
    PRIMARY KEY (upstream_id, model_id, columns, by_window));
CREATE INDEX ON incmodel.follower (model_id);
COMMENT ON TABLE incmodel.follower IS 'internal: the models whose watermark or event time comes from another';
SELECT pg_catalog.pg_extension_config_dump('incmodel.follower', '');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON incmodel.follower EXECUTE FUNCTION incmodel.guard_catalog();

CREATE TABLE incmodel.rewind (
    model_id integer,
    rewind_id uuid DEFAULT gen_random_uuid(),
    upstream_id integer NOT NULL,
    columns text[] NOT NULL,
    reach nummultirange NOT NULL, -- of those columns; a time is in microseconds since 2000
    PRIMARY KEY (model_id, rewind_id));
COMMENT ON TABLE incmodel.rewind IS 'internal: what an upstream has written that a follower has yet to read';
SELECT pg_catalog.pg_extension_config_dump('incmodel.rewind', '');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON incmodel.rewind EXECUTE FUNCTION incmodel.guard_catalog();

CREATE TABLE incmodel.deployed (
    schema_name text COLLATE "C",
    kind text COLLATE "C",      -- project, macro or source
    name text COLLATE "C",
    package text COLLATE "C",
    body text NOT NULL,         -- a macro's text, or else JSON
    PRIMARY KEY (schema_name, kind, name, package));
COMMENT ON TABLE incmodel.deployed IS 'internal: what each deployment has besides its models';
SELECT pg_catalog.pg_extension_config_dump('incmodel.deployed', '');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON incmodel.deployed EXECUTE FUNCTION incmodel.guard_catalog();

-- Anyone must be able to execute it, or a table's owner could not restore its dump.
CREATE FUNCTION incmodel.note_edit() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'incmodel_note_edit';
COMMENT ON FUNCTION incmodel.note_edit() IS 'internal: notices a write to a tracked target';
GRANT EXECUTE ON FUNCTION incmodel.note_edit() TO PUBLIC;

-- It returns its argument.  IMMUTABLE keeps it from changing how a query is analysed or planned.
CREATE FUNCTION incmodel.unless_clock(anyelement) RETURNS anyelement
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'incmodel_unless_clock';
COMMENT ON FUNCTION incmodel.unless_clock(anyelement) IS 'internal: notices that a tracked model converts a value such as ''today''';
GRANT EXECUTE ON FUNCTION incmodel.unless_clock(anyelement) TO PUBLIC;

CREATE FUNCTION incmodel.read_csv(csv text, delimiter text) RETURNS SETOF record
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'incmodel_read_csv';
COMMENT ON FUNCTION incmodel.read_csv(text, text) IS 'internal: the rows of a seed';
GRANT EXECUTE ON FUNCTION incmodel.read_csv(text, text) TO PUBLIC;

/* Roles */

CREATE TYPE incmodel.role;
CREATE FUNCTION incmodel.role_in(cstring) RETURNS incmodel.role
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incmodel_role_in';
CREATE FUNCTION incmodel.role_out(incmodel.role) RETURNS cstring
LANGUAGE internal STABLE STRICT AS 'regroleout';
CREATE FUNCTION incmodel.role_receive(internal) RETURNS incmodel.role
LANGUAGE internal IMMUTABLE STRICT AS 'regrolerecv';
CREATE FUNCTION incmodel.role_send(incmodel.role) RETURNS bytea
LANGUAGE internal IMMUTABLE STRICT AS 'regrolesend';
CREATE TYPE incmodel.role (
    INPUT = incmodel.role_in, OUTPUT = incmodel.role_out,
    RECEIVE = incmodel.role_receive, SEND = incmodel.role_send, LIKE = regrole, CATEGORY = 'N');
CREATE CAST (incmodel.role AS oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (oid AS incmodel.role) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON TYPE incmodel.role IS 'internal: a regrole that can be restored where the role is missing';
COMMENT ON FUNCTION incmodel.role_in(cstring) IS 'internal: see type incmodel.role';
COMMENT ON FUNCTION incmodel.role_out(incmodel.role) IS 'internal: see type incmodel.role';
COMMENT ON FUNCTION incmodel.role_receive(internal) IS 'internal: see type incmodel.role';
COMMENT ON FUNCTION incmodel.role_send(incmodel.role) IS 'internal: see type incmodel.role';

-- Users' views may depend on ours, so these are replaced below, and only then do the old columns go.
DO $$
DECLARE
    owned text;
BEGIN
    FOREACH owned IN ARRAY '{definition, source, macro, defaults}'::text[]
    LOOP
        EXECUTE format('ALTER TABLE incmodel.%1$I RENAME owner TO old_owner; '
                       'ALTER TABLE incmodel.%1$I ADD owner incmodel.role; '
                       'ALTER TABLE incmodel.%1$I ALTER owner TYPE incmodel.role USING old_owner::oid, '
                       'ALTER owner SET NOT NULL', owned);
    END LOOP;
END $$;

ALTER TABLE incmodel.progress ALTER grantees TYPE incmodel.role[] USING grantees::oid[];

/* Views.  See the first script for why some texts are under a CASE or an OFFSET. */

CREATE OR REPLACE VIEW incmodel.visible_definition WITH (security_barrier) AS
SELECT d.model_id, d.schema_name, d.model_name,
       CASE WHEN o.is_owner THEN d.query END AS query,
       d.config, d.settings, d.changed_at,
       pg_catalog.format('%I.%I', coalesce(n.nspname, d.target_schema),
                         coalesce(c.relname, d.target_name)) AS target,
       c.oid IS NOT NULL AS is_built,
       r.rolname AS owner,
       o.is_owner,
       -- Whether the role may see a value out of the target's rows, such as the watermark.
       o.is_owner OR NOT pg_catalog.row_security_active(c.oid) AS is_visible
FROM incmodel.definition d
LEFT JOIN pg_catalog.pg_class c ON c.oid = d.target::oid
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_catalog.pg_roles r ON r.oid = coalesce(c.relowner, d.owner::oid)
CROSS JOIN LATERAL pg_catalog.pg_has_role(coalesce(c.relowner, d.owner::oid), 'USAGE') o(is_owner)
WHERE o.is_owner OR pg_catalog.has_table_privilege(c.oid, 'SELECT');

CREATE FUNCTION incmodel.state_bytes(model_id integer) RETURNS bigint
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incmodel_state_bytes';
COMMENT ON FUNCTION incmodel.state_bytes(integer) IS 'internal: see incmodel.models';
GRANT EXECUTE ON FUNCTION incmodel.state_bytes(integer) TO PUBLIC;

CREATE OR REPLACE VIEW incmodel.models WITH (security_barrier) AS
SELECT d.model_name COLLATE "default" AS model,
       d.schema_name COLLATE "default" AS schema,
       d.target COLLATE "default" AS target,
       d.owner,
       d.config ->> 'materialized' AS materialized,
       d.config ->> 'incremental_strategy' AS strategy,
       CASE WHEN d.is_owner THEN d.config END AS config,
       CASE WHEN d.is_owner THEN d.query END AS query,
       CASE WHEN d.is_owner THEN d.settings ->> 'search_path' END AS search_path,
       d.settings ->> 'TimeZone' AS timezone,
       d.changed_at,
       CASE WHEN d.is_visible THEN p.mark END AS watermark_value,
       running.pid AS running_pid,
       last_run.started_at AS last_run_at,
       last_run.status AS last_status,
       p.last_success_at,
       incmodel.pending_changes(d.model_id) AS pending_changes,
       coalesce((d.config ->> 'enabled')::boolean, true) AS enabled,
       (d.config ->> 'refresh_interval')::interval AS refresh_interval,
       CASE WHEN d.config ->> 'refresh_interval' IS NULL THEN NULL
            WHEN d.is_built AND p.refreshed_at IS NOT NULL
            THEN p.refreshed_at + (d.config ->> 'refresh_interval')::interval
            ELSE d.changed_at END AS due_at,
       CASE WHEN d.is_owner THEN last_run.error END AS last_error,
       incmodel.state_bytes(d.model_id) AS state_bytes
FROM incmodel.visible_definition d
JOIN incmodel.progress p USING (model_id)
LEFT JOIN LATERAL (
    SELECT l.started_at, l.status, l.error FROM incmodel.run_log l
    WHERE l.model_id = d.model_id ORDER BY l.run_id DESC LIMIT 1
) last_run ON true
LEFT JOIN (
    -- Only a run takes the model's lock in these modes.
    SELECT objid, pg_catalog.min(pid) AS pid FROM pg_catalog.pg_locks
    WHERE locktype = 'object' AND classid = 'incmodel.definition'::regclass AND objsubid = 0
      AND mode IN ('ExclusiveLock', 'ShareLock') AND granted
      AND database = (SELECT oid FROM pg_catalog.pg_database
                      WHERE datname = pg_catalog.current_database())
    GROUP BY objid
) running ON running.objid = d.model_id::oid;

CREATE OR REPLACE VIEW incmodel.macros WITH (security_barrier) AS
SELECT m.macro_name COLLATE "default" AS macro, r.rolname AS owner, m.source
FROM incmodel.macro m JOIN pg_catalog.pg_roles r ON r.oid = m.owner::oid
WHERE pg_catalog.pg_has_role(r.oid, 'USAGE') OFFSET 0;

CREATE OR REPLACE VIEW incmodel.default_options WITH (security_barrier) AS
SELECT r.rolname AS owner, nullif(d.schema_name, '') COLLATE "default" AS schema, d.config
FROM incmodel.defaults d JOIN pg_catalog.pg_roles r ON r.oid = d.owner::oid
WHERE pg_catalog.pg_has_role(r.oid, 'USAGE') OFFSET 0;

/* Tables */

ALTER TABLE incmodel.definition DROP old_owner,
    ADD node text;              -- of a deployed model: what its project says of it, as JSON

-- A ref() of a plain table first looks for a model of that name, in any case.
CREATE INDEX definition_lower_name ON incmodel.definition (lower(model_name COLLATE "default"));

ALTER TABLE incmodel.source DROP old_owner, ADD PRIMARY KEY (source_name, table_name, owner),
    ADD config jsonb,           -- loaded_at_field and freshness
    ADD has_rival boolean NOT NULL DEFAULT false;
ALTER TABLE incmodel.macro DROP old_owner, ADD PRIMARY KEY (owner, macro_name),
    ADD changed_at timestamptz, -- when it got this text; NULL if an earlier version stored it
    ADD has_rival boolean NOT NULL DEFAULT false;
ALTER TABLE incmodel.defaults DROP old_owner, ADD PRIMARY KEY (owner, schema_name),
    ADD has_rival boolean NOT NULL DEFAULT false;

-- A restore can give one role what several had under one name.  That must neither fail it, nor go unnoticed.
CREATE FUNCTION incmodel.note_rival() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_taken boolean;
BEGIN
    EXECUTE format($q$UPDATE %s t SET has_rival = has_rival OR to_jsonb(t) - 'changed_at' <> to_jsonb($1) - 'changed_at'
                      WHERE owner = $1.owner AND %s RETURNING true$q$,
                   TG_RELID::regclass, TG_ARGV[0]) INTO is_taken USING NEW;
    RETURN CASE WHEN is_taken IS NULL THEN NEW END;
END $$;
COMMENT ON FUNCTION incmodel.note_rival() IS 'internal: marks a source, macro or defaults that a restore has twice';
CREATE TRIGGER rival BEFORE INSERT ON incmodel.source FOR EACH ROW
EXECUTE FUNCTION incmodel.note_rival('source_name = $1.source_name AND table_name = $1.table_name');
CREATE TRIGGER rival BEFORE INSERT ON incmodel.macro FOR EACH ROW
EXECUTE FUNCTION incmodel.note_rival('macro_name = $1.macro_name');
CREATE TRIGGER rival BEFORE INSERT ON incmodel.defaults FOR EACH ROW
EXECUTE FUNCTION incmodel.note_rival('schema_name = $1.schema_name');

ALTER TABLE incmodel.progress
    ADD granted_as text,        -- option grants, as the last run had it
    ADD holds text,             -- of a stream: 'history' or 'state'; NULL until this version has run it
    ADD hook_objects text[],    -- the indexes, constraints, policies and triggers that its hooks made
    ADD identity_columns text[],    -- those made NOT NULL so that the key can be the replica identity
    ADD unfilled_columns text[],    -- those that are NULL in the rows from before they were added
    ADD retention text,         -- that option, as the last run had it,
    ADD retention_column text,  -- and the column that it went by
    ADD logic text[],           -- hashes of how its rows and each column were computed
    ADD logic_digest text[],    -- hashes of the definition and the inputs that those came from
    ADD logic_tables regclass[],    -- the tables that they were computed from,
    ADD logic_table_names text[],   -- and the first and the last name of each
    ADD opaque_inputs bigint[], -- the upstreams whose own logic was not known then
    ADD mark_sources regclass[],    -- the tables that the watermark comes from
    ADD source_marks text[],    -- under a UNION, a mark, a pending mark and its time for each of them
    ADD mark_witness text[],    -- the names and values of the key of a row that is not below the mark
    ADD lowest_stamp text,      -- the lowest value of the mark's column, once a run has needed it
    ADD revision bigint NOT NULL DEFAULT 0, -- counts the updates of this row by runs
    ADD followers bigint[];     -- each one's id, and the revision from which it is told of every write

ALTER TABLE incmodel.run_log
    ADD hint text,
    ADD is_refusal boolean NOT NULL DEFAULT false,
    ADD is_due boolean NOT NULL DEFAULT false,      -- incmodel_build_due() made the run
    ADD is_large boolean NOT NULL DEFAULT false,    -- tests or compiled_sql is long, and a later run will shorten it
    ADD tests jsonb,
    ADD compiled_sql text,
    ADD invocation_id uuid,
    ADD timings jsonb;

-- A writer locks these two in this order.
ALTER TABLE incmodel.change_log ADD pack bytea, ADD packed_rows integer;

-- A tracked model of 0.1.0 gets rows as text, as a stream does, until its next run.
ALTER TABLE incmodel.consumer ADD reads_packs boolean NOT NULL DEFAULT false;

-- From now on, an event trigger does this when the first of the user's tables gets row security.
DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_class WHERE relrowsecurity) THEN
        ALTER TABLE incmodel.batch_ledger ENABLE ROW LEVEL SECURITY;
        ALTER TABLE incmodel.change_log ENABLE ROW LEVEL SECURITY;
        ALTER TABLE incmodel.progress ENABLE ROW LEVEL SECURITY;
        ALTER TABLE incmodel.rewind ENABLE ROW LEVEL SECURITY;
        ALTER TABLE incmodel.run_log ENABLE ROW LEVEL SECURITY;
    END IF;
END $$;

/* Scheduling */

CREATE PROCEDURE incmodel.build_due_as(role text) LANGUAGE c AS 'MODULE_PATHNAME', 'incmodel_build_due_as';
COMMENT ON PROCEDURE incmodel.build_due_as(text) IS 'what a pg_cron job calls: incmodel_build_due() as that role';

-- The jobs of 0.1.0 belong to the models' owners.  Each keeps its schedule, and stays paused if it is.
CREATE FUNCTION incmodel.take_over_jobs() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
BEGIN
    FOR old IN
        SELECT jobid, username FROM cron.job, pg_extension
        WHERE extname = 'incmodel' AND jobname = 'incmodel_build_due' AND database = current_database()
          AND command = format('CALL %s.incmodel_build_due()', extnamespace::regnamespace)
    LOOP
        DELETE FROM cron.job WHERE jobname = ('incmodel ' || old.username)::name AND username = pg_get_userbyid(10);
        UPDATE cron.job
        SET jobname = 'incmodel ' || username, username = pg_get_userbyid(10),
            command = format('CALL incmodel.build_due_as(%L)', username)
        WHERE jobid = old.jobid;
    END LOOP;
END $$;
COMMENT ON FUNCTION incmodel.take_over_jobs() IS 'internal: gives the pg_cron jobs of 0.1.0 to the bootstrap superuser';

SELECT incmodel.take_over_jobs() FROM pg_extension WHERE extname = 'pg_cron';

/* What is going on, and what is wrong */

CREATE OR REPLACE VIEW incmodel.runs WITH (security_barrier) AS
SELECT l.run_id, d.model_name COLLATE "default" AS model, l.mode, l.status,
       l.rows_inserted, l.rows_updated, l.rows_deleted, l.rows_unchanged, l.duration,
       l.started_at,
       CASE WHEN d.is_visible THEN l.read_from END AS read_from,
       CASE WHEN d.is_owner THEN l.error END AS error,
       CASE WHEN d.is_owner THEN l.warnings END AS warnings,
       d.schema_name COLLATE "default" AS schema,
       l.invocation_id,
       CASE WHEN d.is_owner THEN l.compiled_sql END AS compiled_sql,
       l.timings
FROM incmodel.visible_definition d JOIN incmodel.run_log l USING (model_id);

-- A microbatch run has a result for each batch.  A test may read any table, so its rows are for the owner.
CREATE VIEW incmodel.test_results WITH (security_barrier) AS
SELECT d.model_name COLLATE "default" AS model, t.test, l.run_id, t.status,
       CASE WHEN d.is_visible THEN t.failures END AS failures,
       CASE WHEN d.is_owner THEN t.sample END AS sample,
       d.schema_name COLLATE "default" AS schema
FROM incmodel.visible_definition d JOIN incmodel.run_log l USING (model_id),
LATERAL (
    SELECT test, CASE WHEN bool_or(status = 'fail') THEN 'fail' ELSE max(status) END AS status,
           sum(failures)::bigint AS failures,
           nullif(jsonb_path_query_array(jsonb_path_query_array(jsonb_agg(sample) FILTER (WHERE sample IS NOT NULL), '$[*][*]'),
                                         '$[0 to 99]'), '[]') AS sample
    FROM jsonb_to_recordset(l.tests) r (test text, status text, failures bigint, sample jsonb)
    GROUP BY test) t;
COMMENT ON VIEW incmodel.test_results IS 'one row per test and recent run, also of a run that was rolled back';

CREATE FUNCTION incmodel.runs_under_way()
RETURNS TABLE (pid integer, model_id integer, started_at timestamptz, phase text, rows_read bigint,
               rows_written bigint, batches_done integer, batches_total integer)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'incmodel_runs_under_way';
COMMENT ON FUNCTION incmodel.runs_under_way() IS 'internal: see incmodel.activity';

-- A process shows its numbers for one model, but holds the locks of all that its transaction has run.
CREATE VIEW incmodel.activity WITH (security_barrier) AS
WITH shown AS MATERIALIZED (SELECT * FROM incmodel.runs_under_way())
SELECT d.model_name COLLATE "default" AS model, l.pid, s.started_at,
       coalesce(s.phase, CASE WHEN l.pid IN (SELECT pid FROM shown) THEN 'committing' ELSE 'writing' END) AS phase,
       s.rows_read, s.rows_written, s.batches_done, s.batches_total,
       nullif(pg_blocking_pids(l.pid), '{}') AS waiting_for,
       d.schema_name COLLATE "default" AS schema
FROM (SELECT DISTINCT pid, objid::integer AS model_id FROM pg_locks
      WHERE locktype = 'object' AND classid = 'incmodel.definition'::regclass AND objsubid = 0
        AND mode IN ('ExclusiveLock', 'ShareLock')
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) l
JOIN incmodel.visible_definition d USING (model_id)
LEFT JOIN shown s USING (pid, model_id);
COMMENT ON VIEW incmodel.activity IS 'one row per run whose transaction is open';

-- Users' views may depend on this one, so its old function goes only once it is replaced.
ALTER FUNCTION incmodel.edges() RENAME TO old_edges;
CREATE FUNCTION incmodel.edges()
RETURNS TABLE (model text, depends_on text, schema text, depends_on_schema text, kind text)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'incmodel_edges';
COMMENT ON FUNCTION incmodel.edges() IS 'internal: see incmodel.dependencies';
CREATE OR REPLACE VIEW incmodel.dependencies AS SELECT * FROM incmodel.edges();
COMMENT ON VIEW incmodel.dependencies IS 'one row per model, and model or source that it reads';
DROP FUNCTION incmodel.old_edges();

CREATE FUNCTION incmodel.find_problems()
RETURNS TABLE (model_id integer, source text, kind text, since timestamptz, detail text, hint text)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'incmodel_find_problems';
COMMENT ON FUNCTION incmodel.find_problems() IS 'internal: see incmodel.problems';

CREATE FUNCTION incmodel.has_job(owner name) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM cron.job WHERE jobname = ('incmodel ' || owner)::name AND active);
END $$;
COMMENT ON FUNCTION incmodel.has_job(name) IS 'internal: whether pg_cron builds the models of a role';

-- A model's rows are brought together by sorting, since a join of them could take quadratic time.
CREATE VIEW incmodel.problems WITH (security_barrier) AS
WITH found AS MATERIALIZED (SELECT * FROM incmodel.find_problems()),
enabled AS MATERIALIZED (
    SELECT d.model_id, d.owner, d.is_owner, d.changed_at, p.unfilled_columns, p.last_success_at,
           (d.config ->> 'refresh_interval')::interval AS period,
           CASE WHEN p.refreshed_at IS NULL THEN d.changed_at
                ELSE p.refreshed_at + (d.config ->> 'refresh_interval')::interval END AS due_at
    FROM incmodel.visible_definition d JOIN incmodel.progress p USING (model_id)
    WHERE coalesce((d.config ->> 'enabled')::boolean, true)),
of_models AS (
    SELECT model_id, CASE WHEN l.is_refusal THEN 'refusing' ELSE 'failed' END AS kind,
           (SELECT min(started_at) FROM incmodel.run_log f
            WHERE f.model_id = m.model_id AND f.status IN ('error', 'partial')
              AND f.started_at + f.duration >= coalesce(m.last_success_at, '-infinity')) AS since,
           CASE WHEN m.is_owner THEN l.error ELSE 'its last run failed' END AS detail,
           CASE WHEN m.is_owner THEN coalesce(l.hint, 'Correct the cause, and run the model again.')
                ELSE 'Its owner can see why.' END AS hint
    FROM enabled m,
    LATERAL (SELECT status, error, hint, is_refusal FROM incmodel.run_log l
             WHERE l.model_id = m.model_id AND status <> 'skipped' ORDER BY run_id DESC LIMIT 1) l
    WHERE l.status IN ('error', 'partial')
  UNION ALL
    SELECT model_id, 'overdue', due_at, format('it should be refreshed every %s', period),
           'See that incmodel_build_due() is being called, and look at incmodel.activity.'
    FROM enabled WHERE period IS NOT NULL AND now() > due_at + greatest(least(period, '1 hour'), '2 minutes')
  UNION ALL
    SELECT model_id, 'unscheduled', changed_at, 'it has a refresh_interval, but no pg_cron job, and incmodel_build_due() has yet to run it',
           'Install pg_cron in this database and register the model again, or call that procedure from another scheduler.'
    FROM enabled m WHERE period IS NOT NULL AND NOT incmodel.has_job(owner)
     AND NOT EXISTS (SELECT FROM incmodel.run_log l WHERE l.model_id = m.model_id AND l.is_due)
  UNION ALL
    SELECT model_id, 'unfilled', NULL, format('the rows from before they were added have NULL in %s', array_to_string(unfilled_columns, ', ')),
           'A full refresh fills them in, and incmodel_keep_rows accepts them as they are.'
    FROM enabled WHERE unfilled_columns IS NOT NULL
  UNION ALL
    SELECT model_id, kind, since, detail, hint FROM found WHERE source IS NULL)
SELECT d.model_name COLLATE "default" AS model, kind, coalesce(since, greatest(d.changed_at, p.last_success_at)) AS since,
       detail, hint, d.schema_name COLLATE "default" AS schema
FROM (
    -- That the next run will be refused says more than that the last one failed.
    SELECT DISTINCT ON (model_id, replace(kind, 'failed', 'refusing')) * FROM of_models
    ORDER BY model_id, replace(kind, 'failed', 'refusing'), kind DESC, since) m
JOIN incmodel.definition d USING (model_id) JOIN incmodel.progress p USING (model_id)
WHERE coalesce((d.config ->> 'enabled')::boolean, true)
UNION ALL
SELECT source, kind, since, detail, hint, NULL FROM found WHERE source IS NOT NULL;
COMMENT ON VIEW incmodel.problems IS 'one row per thing that is wrong with a model or a source';

GRANT EXECUTE ON FUNCTION incmodel.runs_under_way(), incmodel.edges(), incmodel.find_problems(), incmodel.has_job(name) TO PUBLIC;

/* Routines */

-- From here to the next SET, nothing may call a function or an operator.
SET LOCAL search_path = @extschema@, pg_temp;

DROP PROCEDURE incmodel_full_refresh(text, boolean, jsonb);
CREATE PROCEDURE incmodel_full_refresh(
    name text,
    concurrently boolean DEFAULT false,
    vars jsonb DEFAULT NULL,
    discard_history boolean DEFAULT false)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE incmodel_full_refresh(text, boolean, jsonb, boolean)
    IS 'rebuild one model from its whole query, keeping the same table';

DROP PROCEDURE incmodel_build(text, boolean, "any", "any", jsonb, integer);
CREATE PROCEDURE incmodel_build(
    selector text DEFAULT '*',
    full_refresh boolean DEFAULT false,
    event_time_start "any" DEFAULT NULL::text,
    event_time_end "any" DEFAULT NULL::text,
    vars jsonb DEFAULT NULL,
    workers integer DEFAULT 1,
    exclude text DEFAULT NULL)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE incmodel_build(text, boolean, "any", "any", jsonb, integer, text)
    IS 'run models in dependency order, and commit after each model and batch';

DROP FUNCTION incmodel_register_source(text, text, "any", text);
CREATE FUNCTION incmodel_register_source(
    source_name text,
    table_name text,
    relation "any",
    event_time text DEFAULT NULL,
    config jsonb DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION incmodel_register_source(text, text, "any", text, jsonb)
    IS 'say what source() resolves to in the models of the current role; NULL forgets it';

CREATE FUNCTION incmodel_freshness() RETURNS TABLE (source text, max_loaded_at timestamptz, age interval, status text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION incmodel_freshness() IS 'how long ago each source last got a row';

CREATE FUNCTION incmodel_graph(selector text DEFAULT '*') RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION incmodel_graph(text) IS 'a Mermaid diagram of models and what they read';

CREATE FUNCTION incmodel_deploy(
    files json,
    schema text,
    target text DEFAULT 'prod',
    vars json DEFAULT NULL,
    defer_to text DEFAULT NULL,
    adopt boolean DEFAULT false,
    dry_run boolean DEFAULT false,
    prune boolean DEFAULT false)
RETURNS TABLE (file text, line integer, node text, severity text, message text) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION incmodel_deploy(json, text, text, json, text, boolean, boolean, boolean)
    IS 'make the models of a schema those of a dbt project';

CREATE FUNCTION incmodel_register_seed(name text, csv text, config jsonb DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION incmodel_register_seed(text, text, jsonb) IS 'store a CSV text as a model, or replace its text';

CREATE FUNCTION incmodel_keep_rows(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION incmodel_keep_rows(text) IS 'accept the stored rows of a model whose query has changed';

SET LOCAL search_path = pg_catalog, pg_temp;

-- ALTER DEFAULT PRIVILEGES may have opened what this script made to other roles.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT DISTINCT c.oid::regclass AS object, coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC') AS grantee
        FROM pg_class c, aclexplode(relacl) a
        WHERE relnamespace = 'incmodel'::regnamespace AND a.grantee <> relowner
          AND relname IN ('orphan', 'edit', 'follower', 'rewind', 'deployed', 'activity', 'test_results', 'problems')
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', granted.object, granted.grantee);
    END LOOP;
END $$;
GRANT SELECT ON incmodel.activity, incmodel.test_results, incmodel.problems TO PUBLIC;
