-- Tests, contracts and incmodel_verify.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE customers AS SELECT g::bigint AS id FROM generate_series(1, 3) g;
CREATE TABLE src (id int, email text, status text, customer int, amount int);
INSERT INTO src VALUES (1, 'a', 'paid', 1, 10), (2, NULL, 'new', NULL, NULL);
SELECT incmodel_register('m', $m$
{{ config(unique_key='id', columns=[
    {'name': 'id', 'tests': ['unique', 'not_null']},
    {'name': 'EMAIL', 'description': 'Lower case.', 'data_tests': ['unique']},
    {'name': 'status', 'tests': ['not_null', {'accepted_values': {'values': ['new', 'paid', "it's"]}}]},
    {'name': 'customer', 'tests': [{'relationships': {'to': "ref('customers')", 'field': 'id'}}]},
    {'name': 'amount', 'tests': [{'dbt_utils.expression_is_true': {'arguments': {'expression': '< 100'}, 'config': {'severity': 'warn'}}}]}],
    tests=[{'expression_is_true': {'expression': 'm.amount > 0', 'where': "status = 'paid'", 'name': 'paid_is_positive'}}]) }}
SELECT * FROM src$m$);
CALL fails($$SELECT incmodel_test('m')$$);
SELECT * FROM run('m');
SELECT indexes('m');
SELECT * FROM incmodel_test('m');

-- Each way of writing is held to them, and publishes nothing when one fails.
CREATE PROCEDURE every_way() LANGUAGE plpgsql AS $$
BEGIN
    CALL fails($q$SELECT incmodel_run('m')$q$);
    CALL fails($q$SET LOCAL incmodel.direct_write = off; SELECT incmodel_run('m')$q$);
    CALL fails($q$CALL incmodel_full_refresh('m')$q$);
    CALL fails($q$CALL incmodel_full_refresh('m', concurrently => true)$q$);
    CALL fails($q$DROP TABLE m; SELECT incmodel_run('m')$q$);
END $$;
INSERT INTO src VALUES (3, 'a', 'new', 1, 1);
CALL every_way();
UPDATE src SET email = NULL WHERE id = 3;
UPDATE src SET status = 'bogus', customer = 9 WHERE id = 2;
UPDATE src SET amount = 0 WHERE id = 1;
CALL every_way();
SELECT * FROM m ORDER BY id;

-- A warning lets the rows through.
TRUNCATE src;
INSERT INTO src VALUES (4, 'b', 'it''s', 2, 100);
SELECT * FROM run('m');
SELECT warnings FROM incmodel.runs ORDER BY run_id DESC LIMIT 1;

-- A run tests only the rows that it writes; incmodel_test counts all, as dbt does.
INSERT INTO m VALUES (10, 'x', 'odd', 7, 1), (11, 'x', 'odd', 7, 1), (12, 'x', NULL, 1, 1);
INSERT INTO src VALUES (5, 'c', 'new', 3, 1);
SELECT * FROM run('m');
SELECT * FROM incmodel_test('m');

-- It is the stored row that counts, not the candidate.
SELECT incmodel_register('kept', 'TABLE src', 'id',
    config => '{"merge_exclude_columns": "status", "tests": [{"not_null": {"column_name": "status"}}]}');
SELECT * FROM run('kept');
UPDATE src SET status = NULL, amount = 2;
SELECT * FROM run('kept');
CREATE FUNCTION blank() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.status := NULL; RETURN NEW; END';
CREATE TRIGGER blank BEFORE UPDATE ON kept FOR EACH ROW EXECUTE FUNCTION blank();
CALL fails($$UPDATE src SET amount = 3 WHERE id = 4; SELECT incmodel_run('kept')$$);

-- A model can refer to itself, an append is tested too, and so is a view.
CREATE TABLE staff AS SELECT 1 AS id, NULL::int AS boss UNION ALL SELECT 2, 1;
SELECT incmodel_register('org', 'TABLE staff', watermark => 'id', config =>
    '{"tests": [{"relationships": {"column_name": "boss", "to": "org", "field": "id"}}]}');
SELECT * FROM run('org');
INSERT INTO staff VALUES (3, 4), (4, 2);
CALL incmodel_full_refresh('org');
CALL fails($$INSERT INTO staff VALUES (5, 6); SELECT incmodel_run('org')$$);
CALL fails($$SELECT incmodel_register('v', 'TABLE staff', config => '{"data_tests": [{"accepted_values": {"column_name": "id", "values": [1, 2], "quote": false}}]}');
             SELECT incmodel_run('v')$$);

-- Mistakes.
CREATE PROCEDURE config_fails(config jsonb) LANGUAGE sql AS $$
    CALL fails(format($q$SELECT incmodel_register('bad', 'SELECT 1 AS id', 'id', config => %L); SELECT incmodel_run('bad')$q$, config));
$$;
CALL config_fails('{"tests": "unique"}');
CALL config_fails('{"tests": ["unique"]}');
CALL config_fails('{"tests": ["uniqe"]}');
CALL config_fails('{"tests": [{"unique": {"column_name": "nope"}}]}');
CALL config_fails('{"tests": [{"unique": {"column_name": "id", "severity": "fatal"}}]}');
CALL config_fails('{"tests": [{"unique": {"column_name": "id", "config": {"error_if": ">10"}}}]}');
CALL config_fails('{"tests": [{"accepted_values": {"column_name": "id"}}]}');
CALL config_fails('{"tests": [{"accepted_values": {"column_name": "id", "values": ["one"]}}]}');
CALL config_fails('{"tests": [{"expression_is_true": {"expression": "true) OR (true"}}]}');
CALL config_fails('{"tests": [{"relationships": {"column_name": "id", "to": "ref(''nope'')", "field": "id"}}]}');
CALL config_fails('{"tests": [{"relationships": {"column_name": "id", "to": "customers", "field": "nope"}}]}');
CALL config_fails('{"columns": [{"name": "id", "test": ["unique"]}]}');
CALL config_fails('{"contract": {"enforced": true}, "columns": [{"name": "id"}]}');
CALL config_fails('{"contract": {"enforced": true}, "columns": [{"name": "id", "data_type": "number"}]}');
CALL config_fails('{"columns": [{"name": "id", "constraints": [{"type": "check"}]}]}');

-- A contract fixes the columns, gives the table its declared types, and its constraints are real.
ALTER TABLE customers ADD PRIMARY KEY (id);
CREATE FUNCTION deploy(query text, constraints jsonb) RETURNS void LANGUAGE sql RETURN incmodel_register('c', query, 'id', config =>
    '{"contract": {"enforced": true}, "on_query_change": "keep_rows", "columns": [
        {"name": "id", "data_type": "int", "constraints": [{"type": "primary_key"}]},
        {"name": "code", "data_type": "varchar(3)"},
        {"name": "price", "data_type": "numeric(4,2)"}]}'::jsonb || jsonb_build_object('constraints', constraints));
CREATE VIEW constraints AS SELECT regexp_replace(conname, '[0-9a-f]{8}', '#') AS name, pg_get_constraintdef(oid) AS definition
FROM pg_constraint WHERE conrelid = 'c'::text::regclass AND contype <> 'n' ORDER BY 2;
SELECT deploy($$SELECT 1::bigint AS id, 1.5 AS price, 1 AS other$$, '[]');
CALL fails($$SELECT incmodel_run('c')$$);
SELECT deploy($$SELECT 1 AS id, 'a' AS code, 1.5 AS price FROM generate_series(1, 2)$$, '[]');
CALL fails($$SELECT incmodel_run('c')$$);
SELECT deploy($$SELECT 1 AS id, 'a' AS code, 1.505 AS price$$, '[]');
CALL fails($$SELECT incmodel_run('c')$$);
SELECT deploy($$SELECT 1 AS id, 'a' AS code, 1.5 AS price$$,
              '[{"type": "check", "expression": "price > 0", "name": "priced"}, {"type": "not_null", "columns": ["code"]}]');
SELECT * FROM run('c', 'c');
SELECT * FROM c, constraints;
SELECT count(*) FROM indexes('c');
SELECT deploy($$SELECT 2 AS id, NULL AS code, 1.5 AS price$$,
              '[{"type": "check", "expression": "price > 0", "name": "priced"}, {"type": "not_null", "columns": ["code"]}]');
CALL fails($$SELECT incmodel_run('c')$$);

-- Changed constraints replace the model's own, and leave the user's.
ALTER TABLE c ADD CONSTRAINT mine CHECK (id > 0);
SELECT deploy($$SELECT 2 AS id, NULL AS code, 0.0 AS price$$,
              '[{"type": "check", "expression": "price >= 0", "name": "priced"},
                {"type": "foreign_key", "columns": ["id"], "to": "ref(''customers'')", "to_columns": ["id"]}]');
SELECT regexp_replace(line, '[0-9a-f]{8}', '#') FROM explained('c') line WHERE line ~ 'Schema';
SELECT * FROM run('c');
SELECT * FROM constraints;
SELECT deploy($$SELECT 9 AS id, NULL AS code, -1.0 AS price$$, '[]');
CALL incmodel_full_refresh('c');
SELECT * FROM c, constraints;

-- A contract's types bind a table that exists already.
SELECT incmodel_register('typed', $$SELECT 1 AS id, 'abcdef' AS code$$, 'id');
SELECT inserted FROM run('typed');
CREATE FUNCTION shorten(mode text) RETURNS void LANGUAGE sql RETURN incmodel_register('typed', $$SELECT 1 AS id, 'abc' AS code$$, 'id',
    on_schema_change => mode, config => '{"contract": {"enforced": true},
        "columns": [{"name": "id", "data_type": "int"}, {"name": "code", "data_type": "varchar(3)", "config": {"meta": {}}}]}');
CALL fails($$SELECT shorten('ignore'); SELECT incmodel_run('typed')$$);
CALL fails($$SELECT shorten('sync_all_columns'); SELECT incmodel_run('typed')$$);
SELECT shorten(NULL);
CALL incmodel_full_refresh('typed', concurrently => true);
SELECT code, pg_typeof(code) FROM typed;

-- A table can refer to itself from its first build on.
SELECT incmodel_register('tree', 'TABLE staff', 'id', config =>
    '{"constraints": [{"type": "foreign_key", "columns": ["boss"], "to": "ref(''tree'')", "to_columns": ["id"], "expression": null},
                      {"type": "primary_key", "columns": ["id"]}]}');
SELECT * FROM run('tree');

-- A test that reads the target sees the new rows.
SELECT incmodel_register('shares', $$SELECT {{ var('pct', 50) }} AS pct$$, config => '{"materialized": "table", "tests": [
    {"test_name": "expression_is_true", "expression": "(SELECT sum(pct) FROM lab.shares) <= 100"},
    {"expression_is_true": {"expression": "false", "config": {"enabled": false}}}]}');
SELECT * FROM run('shares');
CALL fails($$SELECT incmodel_run('shares', vars => '{"pct": 500}')$$);

-- A row that a backfill and the run both write is tested as it ends up.
SELECT incmodel_register('sums', 'SELECT 1 AS id, 10 AS net', 'id');
SELECT inserted FROM run('sums');
SELECT incmodel_register('sums', 'SELECT 1 AS id, 5 AS net, 6 AS gross', 'id', on_schema_change => 'backfill',
                         config => '{"tests": [{"expression_is_true": {"expression": "gross >= net"}}]}');
SELECT * FROM run('sums');

-- incmodel_verify counts equal rows, settles the query as a run does, and overlooks what is volatile.
CREATE TABLE log (id int, version int, doc json);
INSERT INTO log SELECT g, 1, '{}' FROM generate_series(1, 9) g;
SELECT incmodel_register('mirror', 'SELECT *, now() AS loaded_at FROM log', 'id', watermark => 'id',
                         config => '{"latest_by": "version", "delete_when": "doc IS NULL", "full_refresh": false}'),
       incmodel_register('copy', 'SELECT version FROM log {% if is_incremental() %} WHERE false {% endif %}');
CALL fails($$SELECT incmodel_verify('mirror')$$);
INSERT INTO log VALUES (1, 2, '[]'), (2, 2, NULL);
SELECT * FROM run('mirror', 'copy');
SELECT * FROM incmodel_verify('mirror') UNION ALL SELECT * FROM incmodel_verify('copy');
DELETE FROM log WHERE id > 2;
INSERT INTO log VALUES (0, 2, '1');
SELECT missing_rows, extra_rows, regexp_replace(sample, ', 2\d\d\d-[^)]*', ', ...', 'g') AS sample FROM incmodel_verify('mirror');
SELECT missing_rows, extra_rows FROM incmodel_verify('copy');
SELECT count(*), mark('mirror'), (SELECT count(*) FROM incmodel.runs WHERE model = 'mirror') AS runs FROM mirror;
SELECT incmodel_register('copy', 'SELECT version::bigint, id FROM log {% if is_incremental() %} WHERE false {% endif %}');
SET work_mem = '64kB';
INSERT INTO log SELECT g, g, NULL FROM generate_series(10, 20009) g;
SELECT missing_rows, extra_rows FROM incmodel_verify('copy');

\set ECHO none
\i sql/include/teardown.psql
