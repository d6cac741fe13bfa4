-- Names, re-registration, dropping, compiling, and the status views.
\set ECHO none
\i sql/include/setup.psql

-- Every routine and view has a comment.
SELECT count(*) AS objects, count(*) FILTER (WHERE obj_description(objid, classid::regclass::text) IS NULL) AS bare
FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'incmodel') AND deptype = 'e'
  AND (classid = 'pg_proc'::regclass OR objid IN (SELECT oid FROM pg_class WHERE relkind = 'v'));

-- Registering builds nothing and needs no source.
SELECT incmodel_register('orders', $$SELECT * FROM {{ ref('raw_orders') }}$$, unique_key => 'id', watermark => 'at');
SELECT model, schema, target, owner = current_user AS mine, materialized, strategy, config, search_path,
       timezone, watermark_value, running_pid, last_run_at, last_status, pending_changes
FROM incmodel.models \gx
SELECT to_regclass('orders');
CALL fails($$SELECT incmodel_run('orders')$$);
CREATE TABLE raw_orders AS SELECT 1 AS id, date '2024-01-01' AS at;
SELECT incmodel_compile('orders');
SELECT * FROM run('orders', 'orders');
SELECT mode, status, rows_inserted, rows_unchanged, read_from, error, warnings, duration > '0' AS took_time
FROM incmodel.runs ORDER BY run_id;
SELECT last_status, last_success_at >= last_run_at AS succeeded FROM incmodel.models;
BEGIN;
SELECT (incmodel_run('orders')).status;
SELECT running_pid = pg_backend_pid() AS running_here FROM incmodel.models;
COMMIT;

-- Registering again keeps the table, progress, search_path and zone; omitted options go.
SELECT changed_at AS first_change FROM incmodel.models \gset
SELECT incmodel_register('orders', $$SELECT * FROM {{ ref('raw_orders') }}$$, unique_key => 'id', watermark => 'at');
SELECT changed_at = :'first_change' AS unchanged FROM incmodel.models;
SET search_path = public;
SET timezone = 'Asia/Tokyo';
SELECT incmodel_register('lab.orders', 'TABLE raw_orders', 'id', watermark => 'at', lookback => '1 day');
SELECT incmodel_register('lab.orders', 'TABLE raw_orders', 'id', watermark => 'at');
SELECT target, search_path, timezone, watermark_value, config ? 'lookback' AS lookback,
       changed_at > :'first_change' AS changed FROM incmodel.models;
SELECT mode FROM incmodel_run('orders');
SELECT incmodel_register('lab.orders', 'TABLE raw_orders', 'id', watermark => 'at',
                         config => '{"timezone": "Europe/Paris", "search_path": "lab"}');
SELECT search_path, timezone FROM incmodel.models;
SET search_path = lab, public;
SET timezone = 'UTC';

-- A bad deploy leaves the good definition.
CALL fails($$SELECT incmodel_register('orders', 'SELECT FROM FROM')$$);
SELECT query FROM incmodel.models;

-- The log is pruned.
SET incmodel.keep_runs = 3;
SELECT count(*) FROM generate_series(1, 5) n, incmodel_run('orders', wait => n > 0);
SELECT count(*) FROM incmodel.runs;
RESET incmodel.keep_runs;

-- Two models of one name.
CREATE SCHEMA lab2;
SELECT incmodel_register('lab2.orders', 'SELECT 2 AS id');
CALL fails($$SELECT incmodel_run('orders')$$);
SELECT * FROM run('lab.orders', 'LAB2.Orders');
SELECT incmodel_drop('lab2.orders', drop_table => true);
DROP SCHEMA lab2;

-- Any identifier works, for a model and for its columns.
CREATE TABLE "Odd ""Source""" ("Order, ID" int, "it's; --" date, "select" text);
INSERT INTO "Odd ""Source""" VALUES (1, '2024-01-01', 'a');
SELECT incmodel_register(format('%I', 'My.Model ' || strategy), $$SELECT * FROM {{ ref('odd "source"') }}$$,
                         '"Order, ID", SELECT', strategy, 'IT''S; --')
FROM unnest('{merge,delete+insert,append}'::text[]) strategy;
SELECT r.* FROM incmodel.models m, run(m.model) r WHERE m.model LIKE 'My%' ORDER BY 1;
INSERT INTO "Odd ""Source""" VALUES (2, '2024-01-02', NULL);
SET incmodel.direct_write = off;
SELECT r.* FROM incmodel.models m, run(m.model) r WHERE m.model LIKE 'My%' ORDER BY 1;
RESET incmodel.direct_write;
SELECT incmodel_register(repeat('n', 63), format('SELECT 1 AS %1$sa, 2 AS %1$sb', repeat('c', 62)),
                         repeat('c', 62) || 'a');
SELECT inserted FROM run(repeat('n', 63));
CALL fails($$SELECT incmodel_register(repeat('n', 64), 'SELECT 1')$$);
CALL fails($$SELECT incmodel_register('a.b.c', 'SELECT 1')$$);
CALL fails($$SELECT incmodel_register('', 'SELECT 1')$$);
CALL fails($$SELECT incmodel_register(NULL, 'SELECT 1')$$);
CALL fails($$SELECT incmodel_register('m', NULL)$$);
CALL fails($$SELECT incmodel_register('nowhere.m', 'SELECT 1')$$);
CALL fails($$SELECT incmodel_register('pg_temp.m', 'SELECT 1')$$);

-- ref() prefers a model, and source() ignores case where it must.
CREATE TABLE "Mixed" ();
SELECT incmodel_register('names', $t$SELECT '{{ ref("ORDERS") }} {{ ref("pkg", "orders") }} {{ source("LAB", "mixed") }} {{ source("no", "Such") }}',
'{{ this }} {{ this.schema }} {{ this.name }} {{ this.identifier }}' WHERE {{ var("n") }} = 1$t$);
SELECT incmodel_compile('names', vars => '{"n": 7}');
CALL fails($$SELECT incmodel_compile('names')$$);
CALL fails($$SELECT incmodel_compile('names', vars => '[1]')$$);

-- Dropping.
SELECT incmodel_drop('orders');
SELECT count(*) FROM orders;
SELECT count(*) FROM incmodel.runs WHERE model = 'orders';
CALL fails($$SELECT incmodel_drop('orders')$$);
SELECT incmodel_drop('orders', if_exists => true);
CREATE VIEW dashboard AS TABLE "My.Model merge";
CALL fails($$SELECT incmodel_drop('"My.Model merge"', drop_table => true)$$);
DROP VIEW dashboard;
SELECT incmodel_drop('"My.Model merge"', drop_table => true);
SELECT to_regclass('"My.Model merge"');
CALL fails($$SELECT incmodel_run('"My.Model merge"')$$);
CALL fails($$SELECT incmodel_run('lab."My.Model merge"')$$);
SELECT incmodel_drop('"My.Model merge"', if_exists => true);

\set ECHO none
\i sql/include/teardown.psql
