-- The sources, the models and the kinds of work that the tests of faults put through them.
CREATE EXTENSION amcheck;

-- No order is deleted and no event is changed, since a watermark would not see that.
CREATE TABLE orders (id serial PRIMARY KEY, day date DEFAULT current_date, customer int, amount int DEFAULT 0,
                     label text, at timestamptz DEFAULT now());
INSERT INTO orders (day, customer, label)
SELECT current_date - g % 4, g % 500, md5(g::text) FROM generate_series(1, 3000) g;
CREATE TABLE events (id serial, day date DEFAULT current_date, label text, at timestamptz DEFAULT clock_timestamp());
CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int);
INSERT INTO accounts SELECT g, g / 4, 0 FROM generate_series(1, 3000) g;
CREATE TABLE visits AS TABLE accounts;
CREATE TABLE branches AS SELECT DISTINCT branch FROM accounts;

-- Each gives a run much to do, and keeps to rows that the writers leave alone.
CREATE PROCEDURE change_orders() LANGUAGE sql AS $$
    UPDATE orders SET label = md5(label), at = DEFAULT WHERE id BETWEEN 1001 AND 3000 $$;
CREATE PROCEDURE add_events() LANGUAGE sql AS $$
    INSERT INTO events (day, label) SELECT current_date - g % 4, md5(g::text) FROM generate_series(1, 400) g $$;
CREATE PROCEDURE change_accounts() LANGUAGE sql AS $$
    UPDATE accounts SET balance = balance + 1 WHERE id BETWEEN 1001 AND 1250 $$;
CREATE PROCEDURE reopen_windows() LANGUAGE sql AS $$
    CALL change_orders();
    UPDATE incmodel.batch_ledger SET status = 'open'
    WHERE model_id IN (SELECT model_id FROM incmodel.definition WHERE model_name LIKE 'batched%') $$;
CALL add_events();

-- While the test holds lock 1, no run can end.
SELECT incmodel_set_defaults('{"post_hook": "SELECT pg_advisory_xact_lock_shared(1)", "indexes": [{"columns": ["label"]}]}');

CREATE TABLE expectations (model text, held text, wanted text);
CREATE PROCEDURE define(model text, query text, config jsonb, wanted text DEFAULT NULL, held text DEFAULT NULL)
LANGUAGE sql AS $$
    SELECT incmodel_register(model, query, config => config);
    INSERT INTO expectations VALUES (model, coalesce(held, 'TABLE ' || model), coalesce(wanted, query)) $$;

CREATE PROCEDURE define_pair(model text, query text, config jsonb) LANGUAGE sql AS $$
    CALL define(model, query, config);
    CALL define(model || '_parted', query, config || '{"partition_by": {"field": "day", "granularity": "day"}}') $$;

\set merge '{"unique_key": "id", "watermark": "at"}'
CALL define_pair('appended', 'TABLE events', '{"watermark": "at"}');
CALL define_pair('merged', 'TABLE orders', :'merge');
CALL define_pair('replaced', 'TABLE orders', '{"strategy": "delete+insert", "unique_key": "customer", "watermark": "at"}');
CALL define_pair('overwritten', 'TABLE orders', '{"strategy": "insert_overwrite", "partition_by": "day", "watermark": "at"}');
CALL define_pair('batched', 'SELECT id, day, label FROM orders',
                 '{"strategy": "microbatch", "event_time": "day", "batch_size": "day"}');
CALL define('whole', 'TABLE orders', '{"materialized": "table"}');
CALL define('synced', 'SELECT id, at, amount::bigint, label FROM orders',
            jsonb :'merge' || '{"on_schema_change": "sync_all_columns"}');
CALL define('backfilled', 'SELECT id, at, label, customer FROM orders',
            jsonb :'merge' || '{"on_schema_change": "backfill"}');
CALL define('downstream', 'TABLE {{ ref("merged") }}', :'merge', 'TABLE orders');

CALL define('tracked', 'SELECT branch, sum(balance) FROM accounts GROUP BY 1', '{"track_changes": true}');
CALL define('starred', 'SELECT repeat(v.branch::text, 50) AS name, sum(a.balance), max(a.balance), count(DISTINCT a.balance)
                        FROM accounts a JOIN branches v USING (branch) GROUP BY 1', '{"track_changes": true}');
CALL define('newly_tracked', 'SELECT branch, sum(balance) FROM visits GROUP BY 1', '{"track_changes": true}');
CALL define('mirror', 'SELECT * FROM {{ stream("accounts") }}',
            $${"unique_key": "id", "latest_by": "_change_id", "delete_when": "_change_type = 'DELETE'"}$$,
            'TABLE accounts', 'SELECT id, branch, balance FROM mirror');
CALL define('audit', 'SELECT * FROM {{ stream("accounts") }}', '{"strategy": "append"}',
            $$TABLE accounts UNION ALL SELECT id, branch, balance FROM audit WHERE _change_type = 'DELETE'$$,
            $$SELECT id, branch, balance FROM audit WHERE _change_type = 'INSERT'$$);

\set snapshot '{"materialized": "snapshot", "unique_key": "id"}'
CALL define('history', 'TABLE accounts',
            jsonb :'snapshot' || '{"strategy": "check", "check_cols": "all", "hard_deletes": "invalidate"}',
            held => 'SELECT id, branch, balance FROM history WHERE dbt_valid_to IS NULL');
CALL define('tracked_history', 'TABLE accounts',
            jsonb :'snapshot' || '{"strategy": "check", "check_cols": "all", "hard_deletes": "new_record", "track_changes": true}',
            held => $$SELECT id, branch, balance FROM tracked_history WHERE dbt_valid_to IS NULL AND dbt_is_deleted = 'False'$$);

CREATE TABLE codes AS SELECT id, label FROM orders;
CREATE FUNCTION codes_csv(last_id int DEFAULT 3000) RETURNS text LANGUAGE sql AS $$
    SELECT E'id,label\n' || string_agg(id || ',' || label, E'\n') FROM codes WHERE id <= last_id $$;
CREATE PROCEDURE change_seed() LANGUAGE sql AS $$
    UPDATE codes SET label = md5(label) WHERE id % 2 = 0;
    SELECT incmodel_register_seed('seeded', codes_csv()) $$;
CALL change_seed();
INSERT INTO expectations VALUES ('seeded', 'TABLE seeded', 'TABLE codes');

-- Every second row is too old.  The procedure lets those in, for the next run to remove.
CREATE VIEW aged AS SELECT id, day - id % 2 * 1000 AS day, label, at FROM orders;
CREATE FUNCTION retain(name text, retention text) RETURNS void LANGUAGE sql AS $$
    SELECT incmodel_register(name, 'TABLE aged', config => jsonb_build_object('retention', retention) ||
        '{"unique_key": "id", "watermark": "at", "event_time": "day"}' ||
        CASE WHEN name LIKE '%parted' THEN jsonb '{"partition_by": {"field": "day", "granularity": "day"}}' ELSE '{}' END) $$;
CREATE PROCEDURE restore_expired(name text) LANGUAGE plpgsql AS $$
DECLARE
    oldest date;
BEGIN
    PERFORM retain(name, '10 years');
    CALL incmodel_full_refresh(name);
    EXECUTE format('SELECT min(day) FROM %I', name) INTO oldest;
    ASSERT oldest < current_date - 900;
    PERFORM retain(name, '1 year');
    CALL change_orders();
END $$;
INSERT INTO expectations
SELECT name, 'TABLE ' || name, 'SELECT * FROM aged WHERE id % 2 = 0'
FROM unnest('{expiring,expiring_parted}'::text[]) name, retain(name, '1 year');

-- Each release changes a var, a macro, a seed and twenty models, and "deployed" shows them all.
CREATE TABLE release AS SELECT 0 AS number, now() AS started_at, interval '0' AS duration;
CREATE PROCEDURE deploy_release() LANGUAGE sql AS $$
    SELECT incmodel_deploy(json_object_agg(path, content), 'shop') FROM release, LATERAL (
        VALUES ('dbt_project.yml', json_build_object('name', 'shop', 'vars', json_build_object('release', number + 1))),
               ('macros/m.sql', to_json(format('{%% macro release() %%}%s{%% endmacro %%}', number + 1))),
               ('seeds/listed.csv', to_json(codes_csv(500) || E'\n0,' || number)),
               ('models/deployed.sql', to_json(
                   '{{ config(materialized="table") }} select {{ var("release") }} as number union select {{ release() }}
                    {% for i in range(20) %} union select * from {{ ref("part" ~ i) }} {% endfor %}'::text))
        UNION ALL
        SELECT format('models/part%s.sql', i), to_json('{{ config(materialized="ephemeral") }} select ' || number + 1)
        FROM generate_series(0, 19) i) files (path, content);
    UPDATE release SET number = number + 1, started_at = now(), duration = clock_timestamp() - now();
    SELECT pg_advisory_xact_lock_shared(1) $$;
CALL deploy_release();
INSERT INTO expectations VALUES ('deployed', 'TABLE deployed', 'SELECT number FROM release');
ALTER DATABASE postgres SET search_path = public, shop;

-- The work on "deployed" is its deploy, and that on any other model is its run.
CREATE VIEW activity AS
SELECT model, running_pid, last_success_at FROM incmodel.models WHERE model <> 'deployed' UNION ALL
SELECT 'deployed', (SELECT max(pid) FROM pg_stat_activity WHERE query = 'CALL deploy_release()' AND state = 'active'), started_at
FROM release;
CREATE VIEW timings AS SELECT started_at, duration FROM incmodel.runs UNION ALL SELECT started_at, duration FROM release;

-- Takes the capture off the source.
CREATE PROCEDURE start_over(name text) LANGUAGE sql AS $$
    SELECT incmodel_drop(name, drop_table => true);
    SELECT incmodel_register(name, wanted, config => '{"track_changes": true}') FROM expectations WHERE model = name $$;

-- The models' names, with spaces between them, take the place of %L in the call.
CREATE TABLE works (name text, models text, preparation text, call text DEFAULT 'SELECT FROM incmodel_run(%L)');
INSERT INTO works
SELECT name || suffix, model || replace(suffix, ', partitioned', '_parted'), preparation
FROM unnest(ARRAY['', ', partitioned']) suffix, (VALUES
    ('append', 'appended', 'CALL add_events()'),
    ('merge', 'merged', 'CALL change_orders()'),
    ('delete+insert', 'replaced', 'CALL change_orders()'),
    ('insert_overwrite', 'overwritten', 'CALL change_orders()'),
    ('microbatch', 'batched', 'CALL reopen_windows()')) strategies (name, model, preparation);
INSERT INTO works VALUES
    ('table', 'whole', 'CALL change_orders()'),
    ('first build', 'merged_parted', 'DROP TABLE merged_parted'),
    ('sync_all_columns', 'synced', 'CALL change_orders(); ALTER TABLE synced ALTER amount TYPE int, ADD obsolete int'),
    ('backfill of a column', 'backfilled', 'ALTER TABLE backfilled DROP customer'),
    ('snapshot', 'history', 'CALL change_accounts()'),
    ('snapshot, tracked', 'tracked_history', 'CALL change_accounts()'),
    ('seed', 'seeded', 'CALL change_seed()'),
    ('retention', 'expiring', $$CALL restore_expired('expiring')$$),
    ('retention, partitioned', 'expiring_parted', $$CALL restore_expired('expiring_parted')$$),
    ('tracked', 'tracked', 'CALL change_accounts()'),
    ('stages', 'starred', 'CALL change_accounts()'),
    ('mirror', 'mirror', 'CALL change_accounts()'),
    ('audit log', 'audit', 'CALL change_accounts(); CALL change_accounts(); CALL change_accounts()');
INSERT INTO works VALUES
    ('SQL writer', 'merged', 'CALL change_orders()', 'SET incmodel.direct_write = off; SELECT FROM incmodel_run(%L)'),
    ('swap', 'merged', 'CALL change_orders()', 'CALL incmodel_full_refresh(%L)'),
    ('swap, partitioned', 'batched_parted', 'CALL reopen_windows()', 'CALL incmodel_full_refresh(%L)'),
    ('refresh in place', 'replaced', 'CALL change_orders()', 'CALL incmodel_full_refresh(%L, concurrently => true)'),
    ('new capture', 'newly_tracked', $$CALL start_over('newly_tracked')$$, 'CALL incmodel_build(%L)'),
    ('deploy', 'deployed', 'SELECT', 'CALL deploy_release()'),
    ('build of batches', 'batched', 'CALL reopen_windows()', 'CALL incmodel_build(%L)');
INSERT INTO works
SELECT name, 'merged batched_parted tracked downstream', 'CALL reopen_windows(); CALL change_accounts()',
       'CALL incmodel_build(%L, workers => 2)'
FROM unnest(ARRAY['worker', 'leader of workers']) name;

-- A process in a run of these models, so long after one has begun.  NULL if the client is done by then.
CREATE FUNCTION find_victim(client int, names text, delay float8, at_gate boolean) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    victim int;
BEGIN
    WHILE EXISTS (SELECT FROM pg_stat_get_activity(client)) LOOP
        SELECT running_pid INTO victim FROM activity
        WHERE model = ANY (string_to_array(names, ' ')) AND running_pid IS NOT NULL
          AND (NOT at_gate OR pg_backend_pid() = ANY (pg_blocking_pids(running_pid)))
        ORDER BY running_pid LIMIT 1;
        EXIT WHEN FOUND AND delay = 0;
        PERFORM pg_sleep(CASE WHEN FOUND THEN delay ELSE 0.001 END);
        delay := CASE WHEN victim IS NULL THEN delay ELSE 0 END;
        victim := NULL;
        PERFORM pg_stat_clear_snapshot();
    END LOOP;
    RETURN victim;
END $$;

-- All that a run or a deploy would change, but for hidden state, which a crash empties. A wrong one shows in the next run.
CREATE FUNCTION fingerprint(name text, OUT result text) LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass(name) IS NOT NULL THEN
        EXECUTE format('SELECT sum(hashtext(to_json(t)::text)) FROM %I t', name) INTO result;
    END IF;
    SELECT concat_ws(' ', result, target::oid, pg_relation_filenode(target), p,
                     (SELECT sum(hashtext(e::text)) FROM incmodel.deployed e),
                     (SELECT sum(hashtext(query)) FROM incmodel.definition),
                     ARRAY(SELECT c FROM incmodel.consumer c WHERE c.model_id = d.model_id),
                     ARRAY(SELECT l FROM incmodel.batch_ledger l WHERE l.model_id = d.model_id ORDER BY 1))
    INTO STRICT result
    FROM incmodel.definition d JOIN incmodel.progress p USING (model_id) WHERE model_name = name;
END $$;

-- Runs the models once, and returns their wrong rows.  Lock 2 makes the writers wait meanwhile.
CREATE FUNCTION run_and_compare(names text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    PERFORM pg_advisory_xact_lock(2);
    FOREACH name IN ARRAY string_to_array(names, ' ') LOOP
        RETURN QUERY SELECT name || ' is ' || status FROM incmodel_run(name) WHERE status <> 'success';
        RETURN QUERY EXECUTE (
            SELECT format('SELECT %L || d::text FROM (((%s) EXCEPT ALL (%s)) UNION ALL ((%3$s) EXCEPT ALL (%2$s))) d LIMIT 3',
                          name, held, wanted)
            FROM expectations WHERE model = name);
    END LOOP;
END $$;

-- What amcheck finds in the targets, their partitions, the extension's tables and the TOAST tables of all.
CREATE FUNCTION corruption(names text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    heap regclass;
BEGIN
    PERFORM pg_advisory_xact_lock(2);
    FOR heap IN
        SELECT unnest(array_remove(ARRAY[oid, reltoastrelid], 0)) FROM pg_class
        WHERE relkind = 'r' AND (relnamespace = 'incmodel'::regnamespace OR
                                 coalesce(pg_partition_root(oid), oid)::text = ANY (string_to_array(names, ' ')))
    LOOP
        RETURN QUERY SELECT heap || ': ' || msg FROM verify_heapam(heap, check_toast => true);
        PERFORM bt_index_parent_check(indexrelid, heapallindexed => true) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE indrelid = heap AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree');
    END LOOP;
END $$;

CALL incmodel_build();
