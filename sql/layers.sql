-- How a model's options combine with its defaults, and the grants that follow.
\set ECHO none
\i sql/include/setup.psql

CREATE ROLE regress_bi;
CREATE ROLE regress_hr;
CREATE ROLE regress_intern;
CREATE TABLE src AS SELECT * FROM (VALUES (1, 0), (2, NULL)) v (id, code);
CREATE TABLE trail (at serial, what text);
CREATE FUNCTION trail() RETURNS text LANGUAGE sql AS $$
    WITH taken AS (DELETE FROM trail RETURNING *) SELECT string_agg(what, ' ' ORDER BY at) FROM taken $$;
CREATE FUNCTION granted(relation regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(lower(privilege_type) || ' ' || grantee::regrole, ', ' ORDER BY privilege_type, grantee::regrole::text)
    FROM pg_class, aclexplode(relacl) WHERE oid = relation AND grantee <> relowner $$;

-- Hooks, tags and tests add up: those for all schemas, those for one, and the model's.
SELECT incmodel_set_defaults($${"materialized": "table", "tags": "all", "post_hook": "INSERT INTO trail (what) VALUES ('all')",
    "tests": [{"not_null": {"column_name": "id"}}]}$$);
SELECT incmodel_set_defaults($${"tags": ["lab"], "post_hook": ["INSERT INTO trail (what) VALUES ('lab')"],
    "columns": [{"name": "id", "tests": ["unique"]}]}$$, 'lab');
SELECT incmodel_register('m', $${{ config(tags=['own', 'lab'], post_hook="INSERT INTO trail (what) VALUES ('own')",
    tests=[{'expression_is_true': {'expression': 'id > 0'}}],
    columns=[{'name': 'code', 'tests': [{'accepted_values': {'values': [0, 'null'], 'quote': false}}]}]) }} TABLE src$$);
SELECT mode FROM run('m');
SELECT trail(), config -> 'tags' AS tags FROM incmodel.models;
SELECT * FROM incmodel_test('m') ORDER BY 1;

-- A null in the list of accepted values accepts nothing else.
INSERT INTO src VALUES (3, 7);
CALL fails($$SELECT run('m')$$);

-- A null of the model's own switches the defaults' off, and a repeated hook runs once.
SELECT incmodel_register('m', $${{ config(post_hook=none, tests=none, columns=none) }} TABLE src$$);
SELECT mode, trail(), (SELECT count(*) FROM incmodel_test('m')) AS tests FROM run('m');
SELECT incmodel_register('m', $${{ config(post_hook="INSERT INTO trail (what) VALUES ('all')") }} TABLE src$$);
SELECT mode, trail() FROM run('m');
SELECT incmodel_set_defaults(NULL, 'lab');

-- Grants merge by privilege, and a plus adds.
SELECT incmodel_set_defaults('{"materialized": "table", "grants": {"select": ["regress_bi"], "insert": "regress_bi"}}');
CREATE FUNCTION with_grants(grants jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT incmodel_register('m', 'TABLE src', config => jsonb_build_object('grants', grants));
    SELECT run('m');
    SELECT granted(to_regclass('m')) $$;
SELECT with_grants('{"select": ["regress_hr"]}');
SELECT with_grants('{"+select": ["regress_hr"]}');

-- A grant by hand stays until the option changes, and after that if its privilege is not listed.
GRANT SELECT, UPDATE ON m TO regress_intern WITH GRANT OPTION;
SELECT with_grants('{"+select": ["regress_hr"]}');
SELECT with_grants('{"select": [], "insert": null}');
SELECT with_grants('null');

-- A first build takes back what default privileges gave, and so does an adoption.
ALTER DEFAULT PRIVILEGES IN SCHEMA lab GRANT SELECT ON TABLES TO regress_intern;
CREATE TABLE old AS TABLE src;
SELECT incmodel_register('new', 'TABLE src'), incmodel_register('old', 'TABLE src', config => '{"adopt": true}');
SELECT model, granted(model::regclass) FROM run('new', 'old');
SELECT incmodel_set_defaults(NULL);

-- The options are settled before the kind of run is.
SELECT incmodel_register('branch', $${{ config(unique_key='id') }}
    {% if is_incremental() %} {{ config(pre_hook="INSERT INTO trail (what) VALUES ('pre')") }} {% endif %} TABLE src$$);
SELECT mode FROM run('branch');
CALL fails($$SELECT run('branch')$$);
SELECT incmodel_register('branch', $${{ config(unique_key='id',
    pre_hook="{% if is_incremental() %} INSERT INTO trail (what) VALUES ('pre') {% endif %}") }}
    {% if is_incremental() %} {% set key = config.get('unique_key') %} {% endif %} TABLE src$$);
SELECT mode, trail() FROM run('branch');

-- A first build tries the other branch too. The server's own trouble is not blamed on that.
CREATE FUNCTION starve() RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RAISE out_of_memory; END $$;
SELECT incmodel_register('starved', $$TABLE src {% if is_incremental() and run_query('SELECT starve()') %} {% endif %}$$, 'id');
CALL fails($$SELECT run('starved')$$);

-- full_refresh=true could mean two things, except where every run is a rebuild anyway.
CALL fails($$SELECT incmodel_register('always', '{{ config(full_refresh=true) }} TABLE src', 'id')$$);
SELECT incmodel_register('always', '{{ config(full_refresh=true, materialized="table") }} TABLE src');

CALL fails($m$SELECT incmodel_register('secret', $$SELECT '{{ env_var("DBT_ENV_SECRET_KEY", "") }}' AS key$$)$m$);

DROP OWNED BY regress_bi, regress_hr, regress_intern;
DROP ROLE regress_bi, regress_hr, regress_intern;

\set ECHO none
\i sql/include/teardown.psql
