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

ALTER TABLE incmodel.source DROP old_owner, ADD PRIMARY KEY (source_name, table_name, owner),
    ADD has_rival boolean NOT NULL DEFAULT false;
ALTER TABLE incmodel.macro DROP old_owner, ADD PRIMARY KEY (owner, macro_name),
    ADD has_rival boolean NOT NULL DEFAULT false;
ALTER TABLE incmodel.defaults DROP old_owner, ADD PRIMARY KEY (owner, schema_name),
    ADD has_rival boolean NOT NULL DEFAULT false;

-- A restore can give one role what several had under one name.  That must neither fail it, nor go unnoticed.
CREATE FUNCTION incmodel.note_rival() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_taken boolean;
BEGIN
    EXECUTE format('UPDATE %s t SET has_rival = has_rival OR t::text <> $1::text WHERE owner = $1.owner AND %s RETURNING true',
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
    ADD logic text[],           -- hashes of how its rows and each column were computed
    ADD logic_digest text[],    -- hashes of the definition and the inputs that those came from
    ADD logic_tables regclass[],    -- the tables that they were computed from,
    ADD logic_table_names text[],   -- and the first and the last name of each
    ADD opaque_inputs bigint[], -- the upstreams whose own logic was not known then
    ADD mark_sources regclass[],    -- the tables that the watermark comes from
    ADD source_marks text[],    -- under a UNION, a mark, a pending mark and its time for each of them
    ADD mark_witness text[],    -- the names and values of the key of a row that is not below the mark
    ADD revision bigint NOT NULL DEFAULT 0, -- counts the updates of this row
    ADD followers bigint[];     -- each one's id, and the revision from which it is told of every write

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
        WHERE relnamespace = 'incmodel'::regnamespace AND relname IN ('orphan', 'edit', 'follower', 'rewind', 'deployed') AND a.grantee <> relowner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', granted.object, granted.grantee);
    END LOOP;
END $$;
