-- incmodel_build and incmodel_build_due: the graph, selectors, failures and workers.
\set ECHO none
\i sql/include/setup.psql

CREATE VIEW edges AS SELECT model, string_agg(depends_on, ', ' ORDER BY depends_on) FROM incmodel.dependencies
WHERE kind = 'model' GROUP BY 1 ORDER BY 1;
CREATE VIEW status AS SELECT model, last_status, last_error FROM incmodel.models ORDER BY 1;
CREATE PROCEDURE drop_all() LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT * FROM incmodel.models LOOP
        PERFORM incmodel_drop(format('%I.%I', m.schema, m.model));
        EXECUTE format('DROP %s IF EXISTS %s CASCADE', replace(m.materialized, 'incremental', 'table'), m.target);
    END LOOP;
END $$;
CREATE TABLE src AS SELECT id, date '2024-01-01' + id % 6 AS day FROM generate_series(1, 60) id;
CREATE SCHEMA marts;

-- Edges come from ref() in either branch and from the SQL's relations, before any of them exists.
SELECT incmodel_register('a_report', $$WITH b_fact AS (SELECT * FROM b_fact), d_stage AS (SELECT 1) SELECT count(*) FROM b_fact, d_stage$$,
                         config => '{"materialized": "table", "tags": "daily"}'),
       incmodel_register('b_fact', $$SELECT * FROM {{ ref('d_stage') }} {% if is_incremental() %}
                         WHERE id NOT IN (SELECT id FROM marts.dimension UNION SELECT id FROM {{ this }}) {% endif %}$$, 'id'),
       incmodel_register('marts.c_dim', 'SELECT 0 AS id', config => '{"alias": "dimension", "tags": ["daily", "Two words"]}'),
       incmodel_register('d_stage', 'TABLE src'),
       incmodel_register('"E alone"', E'-- depends_on: {{ ref(''c_dim'') }}\nSELECT 1 AS one') \g /dev/null
TABLE edges;
CALL incmodel_build();
TABLE a_report;

-- And through a view that is no model.
CREATE VIEW between_models AS SELECT * FROM b_fact;
SELECT incmodel_register('a_late', 'SELECT max(id) FROM between_models', config => '{"materialized": "table"}');
SELECT * FROM edges WHERE model = 'a_late';

-- Selectors. The order holds across models that are left out.
CREATE PROCEDURE selects(selector text) LANGUAGE plpgsql AS $$
DECLARE
    since bigint := (SELECT max(run_id) FROM incmodel.runs);
BEGIN
    SET client_min_messages = warning;
    CALL incmodel_build(selector);
    RESET client_min_messages;
    RAISE NOTICE '%', (SELECT string_agg(model, ', ' ORDER BY run_id) FROM incmodel.runs WHERE run_id > since);
END $$;
CALL selects('a_report d_stage');
CALL selects('+b_fact');
CALL selects('d_stage+');
CALL selects('+B_FACT+');
CALL selects(E' tag:daily\n\t"E alone" ');
CALL selects('tag:"Two words"+');
CALL selects('marts.*');
CALL selects('marts.c_dim lab.*');
CALL selects('tag:absent');
CALL incmodel_build('absent');
CALL incmodel_build('+');
CALL incmodel_build('"open');
CALL incmodel_build('');
CALL incmodel_build(workers => 0);
CALL incmodel_build(vars => '[]');

-- A cycle is shown, and nothing is built.
SELECT incmodel_register('d_stage', $$SELECT * FROM src WHERE EXISTS (TABLE {{ ref('a_report') }})$$);
CALL incmodel_build();
CALL incmodel_build('c_dim');
CALL drop_all();

-- A test or a hook orders the models too, unless that would make a cycle.
SELECT incmodel_register('a_child', 'TABLE src', 'id', config => $${"tests": [{"relationships":
           {"column_name": "id", "to": "ref('z_parent')", "field": "id"}}], "post_hook": "-- {{ ref('b_after') }}"}$$),
       incmodel_register('b_after', $$TABLE {{ ref('a_child') }}$$), incmodel_register('z_parent', 'TABLE src', 'id') \g /dev/null
CALL incmodel_build();
CALL drop_all();

-- Where a template cannot be followed, its literal names and what it last read are its edges.
-- Those that it did not take make no cycle, and may be disabled.
SELECT incmodel_register('a', $$SELECT {{ dbt_utils.get_single_value('SELECT 1') + 1 }} AS two
                                {% for name in ['z'] %} FROM {{ ref(name) }} {% endfor %}$$, config => '{"materialized": "table"}'),
       incmodel_register('b', $${% if execute %} TABLE {{ source('lab', 'y') }} {% elif false %} {{ ref('c') }} {{ ref('off') }} {% endif %}$$),
       incmodel_register('c', 'TABLE b'), incmodel_register('y', 'TABLE src'), incmodel_register('z', 'TABLE src'),
       incmodel_register('off', 'TABLE src', config => '{"enabled": false}') \g /dev/null
SELECT * FROM run('z', 'a');
CALL selects('*');
CALL drop_all();

-- Workers whose hooks change one catalog row take turns.
SELECT count(incmodel_register('m' || n, 'TABLE src',
    config => '{"post_hook": "GRANT USAGE ON SCHEMA marts TO PUBLIC; SELECT pg_sleep(0.05)"}')) FROM generate_series(1, 3) n;
SET client_min_messages = warning;
CALL incmodel_build(workers => 3);
RESET client_min_messages;
SELECT status, count(*) FROM incmodel.runs GROUP BY 1;
CALL drop_all();

-- A hook may make the session's first temporary table.
SELECT incmodel_register('a', 'TABLE scratch', 'id', config => '{"pre_hook": "CREATE TEMP TABLE scratch ON COMMIT DROP AS TABLE src"}');
CALL incmodel_build();
CALL incmodel_build(workers => 2);
CALL drop_all();

-- Vars bear on the graph. A disabled model is left out, and ref() of one is a failure.
SELECT incmodel_register('a', $$SELECT * FROM {{ ref(var('from', 'src')) }}$$),
       incmodel_register('b', $${{ config(enabled=var('on', false)) }} TABLE src$$) \g /dev/null
CALL incmodel_build();
CALL incmodel_build('b');
CALL incmodel_build(vars => '{"from": "b"}');
CALL incmodel_build(vars => '{"from": "b", "on": true}');
CALL drop_all();

-- A failure skips only what is downstream. One at commit counts too, and so does a broken template.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE deferred (id int REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
SELECT incmodel_register('bad', 'SELECT nope FROM src', 'id'), incmodel_register('child', 'TABLE bad'),
       incmodel_register('grandchild', 'TABLE child'), incmodel_register('good', 'TABLE src', 'id'),
       incmodel_register('late', 'TABLE src', 'id', config => '{"post_hook": "INSERT INTO deferred VALUES (1)"}'),
       incmodel_register('unset', $$SELECT {{ var('x') + 1 }} FROM {{ ref('z') }}$$), incmodel_register('z', 'TABLE src') \g /dev/null
CALL incmodel_build();
TABLE status;
SELECT to_regclass('late'), (SELECT count(*) FROM good);

-- Workers give the same, and the same error for one model.
CREATE TABLE serial AS TABLE status;
SET client_min_messages = error;
\set VERBOSITY terse
DO $$ BEGIN PERFORM incmodel_drop('late'), incmodel_drop('unset'); END $$;
CALL incmodel_build(workers => 3);
\set VERBOSITY default
RESET client_min_messages;
SELECT compare('TABLE status', $$SELECT * FROM serial WHERE model NOT IN ('late', 'unset')$$);
CALL incmodel_build('bad', workers => 2);
CALL drop_all();

-- A worker has the caller's role and settings, and passes on its warnings.
CREATE ROLE regress_builder;
CREATE ROLE regress_cron;
GRANT SELECT ON src TO regress_builder;
SET ROLE regress_builder;
SET work_mem = '77MB';
SELECT incmodel_register('who', $$SELECT current_user::text AS role, current_setting('work_mem') AS work_mem, '{{ var('v') }}' AS v,
    pg_backend_pid() <> {{ var('pid') }} AS in_worker$$, config => '{"materialized": "table", "tests": [{"accepted_values": {"column_name": "v", "values": ["x"], "severity": "warn"}}]}');
CALL incmodel_build(vars => jsonb_build_object('v', 'café', 'pid', pg_backend_pid()), workers => 2);
TABLE who;
RESET work_mem;

-- It advances a watermark as a plain run does, though the caller's transaction is open.
SELECT incmodel_drop('who', true), incmodel_register('marked', 'TABLE src', 'id', watermark => 'id');
CALL incmodel_build(workers => 2);
SELECT mark('marked');

-- A role builds what it may run, and may not name anything else.
SELECT incmodel_register('private', 'TABLE marked');
GRANT INSERT, UPDATE, DELETE ON marked TO regress_cron;
SET ROLE regress_cron;
CALL incmodel_build(workers => 2);
CALL incmodel_build('+private');
CALL incmodel_build('private');
CALL incmodel_build(full_refresh => true);
SELECT count(*) FROM incmodel.dependencies;
RESET ROLE;
SELECT count(*) FROM incmodel.dependencies;
CALL drop_all();

-- Batches run side by side, and add partitions side by side. A failed one leaves the others.
SELECT incmodel_register('events', $$SELECT src.*, 1 / (extract(day FROM day) - {{ var('bad', 0) }}) AS x, pg_backend_pid() AS pid
    FROM src, pg_sleep(0.05)$$, strategy => 'microbatch',
    config => '{"event_time": "day", "batch_size": "day", "partition_by": {"field": "day", "granularity": "week"}}');
SET client_min_messages = warning;
CALL incmodel_build(event_time_start => date '2024-01-01', event_time_end => '2024-01-07', vars => '{"bad": 3}', workers => 2);
SELECT status, rows_inserted FROM incmodel.runs;
SELECT status, count(*) FROM incmodel.batches GROUP BY 1 ORDER BY 1;
CALL incmodel_build(event_time_start => '2024-01-01'::text, event_time_end => '2024-01-07', workers => 2);
RESET client_min_messages;
SELECT compare('SELECT id, day FROM events', 'TABLE src'), count(DISTINCT pid) AS workers FROM events;

-- Those that could need each other's rows do not.
SELECT incmodel_register('keyed', 'TABLE src', 'id', 'microbatch', config => '{"event_time": "day", "batch_size": "day"}');
CALL incmodel_build('keyed', event_time_end => '2024-01-03', workers => 2);
CALL drop_all();

-- A model is due until it has succeeded, and again once its interval has passed.
\set VERBOSITY terse
SET client_min_messages = warning;
SELECT incmodel_register('hourly', 'TABLE often', 'id', config => '{"refresh_interval": "1 hour"}'),
       incmodel_register('often', 'TABLE src', 'id', config => '{"refresh_interval": "1 ms"}'),
       incmodel_register('never', 'TABLE src', 'id'),
       incmodel_register('off', 'TABLE src', config => '{"refresh_interval": "1 ms", "enabled": false}') \g /dev/null
RESET client_min_messages;
CALL incmodel_build_due();
SELECT pg_sleep(0.01);
CALL incmodel_build_due();
SELECT model, refresh_interval, due_at > now() + '59 min' AS later FROM incmodel.models WHERE enabled ORDER BY 1;
DROP TABLE hourly;
ALTER TABLE src RENAME TO gone;
SELECT pg_sleep(0.01);
CALL incmodel_build_due();
\set VERBOSITY default
BEGIN;
CALL incmodel_build_due();
ROLLBACK;
CALL fails($$SELECT incmodel_register('m', 'SELECT 1', config => '{"refresh_interval": 5}')$$);
CALL fails($$SELECT incmodel_register('m', 'SELECT 1', config => '{"refresh_interval": "0 min"}')$$);
CALL fails($$SELECT incmodel_register('m', 'SELECT 1', config => '{"refresh_interval": "often"}')$$);
CALL fails($$SELECT incmodel_register('m', 'SELECT 1', config => '{"refresh_interval": "1000000 years"}')$$);

\set ECHO none
\i sql/include/teardown.psql
DROP SCHEMA marts;
DROP ROLE regress_builder, regress_cron;
