-- Hooks, indexes, grants and unlogged targets.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE src AS SELECT id, 'Name ' || id AS name, date '2024-01-01' + id AS day FROM generate_series(1, 3) id;
CREATE TABLE trail (n serial, what text);
CREATE FUNCTION trail() RETURNS text LANGUAGE sql AS $$
    WITH gone AS (DELETE FROM trail RETURNING *) SELECT string_agg(what, ', ' ORDER BY n) FROM gone
$$;
CREATE FUNCTION define(config jsonb, query text DEFAULT 'TABLE src') RETURNS void LANGUAGE sql
RETURN incmodel_register('m', query, 'id', config => config);

-- Hooks are templates. Those that dbt runs outside its transaction come first and last.
SELECT define($${
    "pre-hook": ["INSERT INTO trail (what) VALUES ('pre {{ is_incremental() }}')", "{% if false %} nothing {% endif %}",
                 {"sql": "INSERT INTO trail (what) VALUES ('first')", "transaction": false}],
    "post_hook": [{"sql": "INSERT INTO trail (what) VALUES ('last'); ANALYZE {{ this }};", "transaction": false},
                  "INSERT INTO trail (what) SELECT count(*) || ' {{ var('x', 'rows') }}' FROM {{ this }} -- comment"]}$$);
SELECT * FROM run('m');
SELECT trail();
SELECT status FROM incmodel_run('m', vars => '{"x": "things"}');
SELECT trail();
SELECT * FROM explained('m');

-- The SELECT sees what a pre-hook did, and a hook's failure undoes the whole run.
SELECT define($${"pre_hook": "INSERT INTO src VALUES (4)", "post_hook": "SELECT 1 / (4 - max(id)) FROM {{ this }}"}$$);
CALL fails($$SELECT run('m')$$);
SELECT (SELECT count(*) FROM src), count(*) FROM m;

-- No setting leaks, and none may change what the model means.
SELECT define($${"pre_hook": "SET work_mem = '77MB'", "post_hook": "INSERT INTO trail (what) VALUES (current_setting('work_mem'))"}$$);
SELECT * FROM run('m');
SELECT trail(), current_setting('work_mem') = '77MB' AS leaked;
CALL fails($q$SELECT define($${"pre_hook": "SET timezone = 'Asia/Tokyo'"}$$), run('m')$q$);
CALL fails($$SELECT define('{"pre_hook": "SET ROLE postgres"}'), run('m')$$);
CALL fails($$SELECT define('{"post_hook": "COMMIT"}'), run('m')$$);
CALL fails($$SELECT define('{"post_hook": "VACUUM {{ this }}"}'), run('m')$$);
CALL fails($$SELECT define('{"post_hook": "COPY src TO STDOUT"}'), run('m')$$);
CALL fails($$SELECT define('{"pre_hook": "DROP TABLE {{ this }}"}'), run('m')$$);
CALL fails($q$SELECT define($${"pre_hook": "SELECT incmodel_drop('m')"}$$), run('m')$q$);
CALL fails($$SELECT define('{"pre_hook": {"sql": "SELECT 1", "transacton": false}}')$$);
CALL fails($$SELECT define('{"pre_hook": 5}')$$);

-- Once per run, however many batches and commits it has.
SELECT incmodel_register('batched', 'TABLE src', strategy => 'microbatch', config => $${"event_time": "day", "batch_size": "day",
    "pre_hook": "INSERT INTO trail (what) VALUES ('pre')", "post_hook": "INSERT INTO trail (what) SELECT count(*) FROM {{ this }}"}$$);
SELECT rows_inserted FROM incmodel_run('batched', event_time_end => '2024-01-04');
SELECT trail();
SET client_min_messages = warning;
CALL incmodel_build('batched', event_time_end => '2024-01-05');
CALL incmodel_build('batched', event_time_end => '2024-01-05', workers => 2);
RESET client_min_messages;
SELECT trail();

-- A pre-hook's SET holds for every batch.
SELECT incmodel_register('batched', $$SELECT * FROM src WHERE current_setting('app.loads', true) = 'yes'$$, strategy => 'microbatch',
    config => $${"event_time": "day", "batch_size": "day", "pre_hook": "SELECT 1; SET LOCAL app.loads = 'yes' -- comment"}$$);
SELECT incmodel_keep_rows('batched');
SET client_min_messages = warning;
CALL incmodel_build('batched', event_time_end => '2024-01-05');
CALL incmodel_build('batched', event_time_end => '2024-01-05', workers => 2);
RESET client_min_messages;
SELECT compare('TABLE batched', 'TABLE src');
SELECT incmodel_register('batched', 'TABLE src', strategy => 'microbatch',
    config => $${"event_time": "day", "batch_size": "day", "pre_hook": "SELECT set_config('app.loads', 'yes', true)"}$$);
CALL incmodel_build('batched');

-- Each config() call adds its hooks. A role that may only run the model is not shown them.
SELECT define('{}', $${{ config(post_hook="DROP TABLE IF EXISTS one", tags='a') }} {{ config({'post-hook': ["DROP TABLE IF EXISTS two"]}, ) }}
    {{ config(tags=['b']) }} TABLE src$$);
SELECT config -> 'tags' FROM run('m') JOIN incmodel.models USING (model);
CREATE ROLE regress_runner;
GRANT INSERT, UPDATE, DELETE ON m TO regress_runner;
SET ROLE regress_runner;
SELECT * FROM run('m');
RESET ROLE;
DROP OWNED BY regress_runner;
DROP ROLE regress_runner;

-- Indexes are reconciled at every run. Only those that the option created are dropped.
CREATE FUNCTION shapes(relation regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT regexp_replace(i, '_ix[0-9a-f]+', '_ix') FROM indexes(relation) i ORDER BY 1
$$;
CREATE INDEX by_hand ON m (day);
SELECT define('{"indexes": [{"columns": ["NAME"], "unique": true}, {"columns": ["lower(name)", "day DESC"]}, {"columns": ["day"]},
                            {"columns": ["id"], "unique": true}, {"columns": "day", "type": "BRIN"}, {"columns": ["day"], "type": "brin"}]}');
SELECT * FROM run('m');
SELECT shapes('m');
CREATE TABLE before AS SELECT indexrelid FROM pg_index WHERE indrelid = 'm'::regclass;
DROP INDEX by_hand;
SELECT * FROM run('m');
CALL incmodel_full_refresh('m');
SELECT count(*), count(before.indexrelid) AS kept FROM pg_index LEFT JOIN before USING (indexrelid) WHERE indrelid = 'm'::regclass;
CREATE INDEX by_hand ON m (name, day);
UPDATE src SET name = 'the same';
\set VERBOSITY sqlstate
SELECT run('m');
\set VERBOSITY default
SELECT define('{}');
SELECT * FROM run('m');
SELECT shapes('m');
CALL fails($$SELECT define('{"indexes": [{"columns": ["absent"]}]}'), run('m')$$);
CALL fails($$SELECT define('{"indexes": [{"columns": ["id); DROP TABLE src; CREATE INDEX ON m (id"]}]}'), run('m')$$);
CALL fails($$SELECT define('{"indexes": [{"columns": ["id"], "type": "nope"}]}'), run('m')$$);
CALL fails($$SELECT define('{"indexes": [{"column": ["id"]}]}')$$);
CALL fails($$SELECT incmodel_register('v', 'TABLE src', config => '{"indexes": [{"columns": ["id"]}]}')$$);

-- So are grants, across a full refresh and a change of kind too.
CREATE ROLE regress_bi;
CREATE ROLE "regress_Odd One";
CREATE FUNCTION granted(relation regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(grantee::regrole || ' ' || privilege_type, ', ' ORDER BY grantee::regrole::text, privilege_type)
    FROM pg_class, aclexplode(relacl) WHERE oid = relation AND grantee <> relowner
$$;
GRANT INSERT ON m TO regress_bi;
SELECT define('{"grants": {"select": ["REGRESS_BI", "regress_Odd One", "PUBLIC"], "+insert": "regress_bi"}}');
SELECT granted('m') FROM run('m');
REVOKE SELECT ON m FROM regress_bi;
CALL incmodel_full_refresh('m');
SELECT granted('m');
SELECT incmodel_register('m', 'TABLE src', config => '{"grants": {"select": "regress_bi"}}');
CALL incmodel_full_refresh('m');
SELECT granted('m');
SELECT define('{}');
SELECT * FROM run('m');
SELECT granted('m');
CALL fails($$SELECT define('{"grants": {"select": "regress_nobody"}}'), run('m')$$);
CALL fails($$SELECT define('{"grants": {"read": "regress_bi"}}')$$);

-- An unlogged table becomes logged, or the other way, only with new storage.
CREATE VIEW persistence AS SELECT DISTINCT relpersistence FROM pg_class WHERE relname ~ '^fast';
SELECT incmodel_register('fast', 'TABLE src', 'id', config => '{"unlogged": true}');
SELECT * FROM run('fast');
TABLE persistence;
SELECT incmodel_register('fast', 'TABLE src', 'id');
SELECT * FROM run('fast');
CALL incmodel_full_refresh('fast');
TABLE persistence;
SELECT incmodel_register('fast', 'TABLE src', 'id', config => '{"unlogged": true}');
CALL incmodel_full_refresh('fast');
SELECT *, compare('TABLE fast', 'TABLE src') FROM persistence;
CALL fails($$SELECT define('{"unlogged": true, "partition_by": {"field": "day"}}')$$);

\set ECHO none
\i sql/include/teardown.psql
DROP ROLE regress_bi, "regress_Odd One";
