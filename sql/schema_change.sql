-- Schema change and full refresh: messages, history, and what hangs on the target.
\set ECHO none
\i sql/include/setup.psql

CREATE ROLE regress_analyst;
CREATE TABLE src AS SELECT g AS id, g AS amount, 'x'::varchar(1) AS code, date '2024-01-01' + g AS at FROM generate_series(1, 3) g;
CREATE FUNCTION deploy(query text, mode text) RETURNS void LANGUAGE sql
RETURN incmodel_register('m', query, 'id', watermark => 'at', on_schema_change => mode);
SELECT incmodel_set_defaults('{"on_query_change": "keep_rows"}'), deploy('SELECT * FROM src', NULL);
SELECT * FROM run('m');

-- ignore says what it leaves out; fail lists every difference.
SELECT deploy('SELECT *, 1 AS "New" FROM src', 'ignore');
SELECT explained('m');
SELECT * FROM run('m');
SELECT deploy('SELECT id, amount::numeric, at, 1 AS "New" FROM src', 'fail');
CALL fails($$SELECT incmodel_run('m')$$);
SELECT deploy('SELECT id, amount, at FROM src', 'ignore');
CALL fails($$SELECT incmodel_run('m')$$);
SELECT deploy('SELECT amount, code, at FROM src', 'sync_all_columns');
CALL fails($$SELECT incmodel_run('m')$$);

-- A column that is left out can still steer delete_when, but cannot be the watermark.
SELECT incmodel_register('m', 'SELECT *, id = 3 AS gone FROM src', 'id', watermark => 'at', config => '{"delete_when": "gone", "on_schema_change": "ignore"}');
SELECT * FROM run('m');
CALL fails($$SELECT incmodel_register('m', 'SELECT *, at AS seen FROM src', 'id', watermark => 'seen', on_schema_change => 'ignore'); SELECT incmodel_run('m')$$);

-- A wider column keeps its index and constraint. A failure undoes the ALTER and keeps the mark.
CREATE INDEX by_amount ON m (amount);
ALTER TABLE m ADD CONSTRAINT sane CHECK (amount < 100);
SELECT deploy('SELECT id, amount::numeric(6, 2), at, code AS label FROM src', 'sync_all_columns');
SELECT explained('m');
INSERT INTO src VALUES (4, 100, 'y', '2024-02-01');
CALL fails($$SELECT incmodel_run('m')$$);
SELECT *, mark('m') FROM m ORDER BY id;
UPDATE src SET amount = 4 WHERE id = 4;
SELECT * FROM run('m');
SELECT * FROM m ORDER BY id;
SELECT indexes('m');

-- History that does not fit is an error, which a full refresh gets past.
UPDATE m SET amount = 1.75 WHERE id = 1;
SELECT deploy('SELECT id, amount, at, code AS label FROM src', 'sync_all_columns');
CALL fails($$SELECT incmodel_run('m')$$);

-- A view in the way is named. A view model is created again, with what hangs on it.
SELECT incmodel_register('v1', $$SELECT * FROM {{ ref('m') }}$$), incmodel_register('v2', $$SELECT id, amount FROM {{ ref('v1') }}$$);
SELECT count(*) FROM run('v1', 'v2');
GRANT SELECT (id) ON v1 TO regress_analyst;
GRANT SELECT ON v2 TO regress_analyst WITH GRANT OPTION;
COMMENT ON VIEW v2 IS 'it''s v2';
COMMENT ON COLUMN v1.label IS 'goes away';
ALTER VIEW v2 SET (security_barrier = true);
CREATE VIEW dashboard AS SELECT sum(amount) FROM v2;
CREATE VIEW bystander AS SELECT id FROM m;
SELECT deploy('SELECT id, amount::bigint, at FROM src', 'sync_all_columns');
CALL fails($$CALL incmodel_full_refresh('m')$$);
DROP VIEW dashboard;
SELECT explained('m', full_refresh => true);
CALL incmodel_full_refresh('m');
SELECT compare('TABLE v1', 'SELECT id, amount, at FROM src'), (SELECT pg_typeof(amount) FROM v2 LIMIT 1), count(*) FROM bystander;
SELECT has_column_privilege('regress_analyst', 'v1', 'id', 'SELECT') AS id, has_column_privilege('regress_analyst', 'v1', 'at', 'SELECT') AS at,
       has_table_privilege('regress_analyst', 'v2', 'SELECT WITH GRANT OPTION') AS v2, obj_description(oid), reloptions
FROM pg_class WHERE oid = 'v2'::regclass;
SELECT indexes('m');
SELECT deploy('SELECT id, at FROM src', 'sync_all_columns');
CALL fails($$SELECT incmodel_run('m')$$);

-- A view model may change its own columns too.
SELECT incmodel_register('v1', $$SELECT amount::text, id FROM {{ ref('m') }}$$);
SELECT * FROM run('v1');
SELECT pg_typeof(amount), has_table_privilege('regress_analyst', 'v2', 'SELECT') FROM v2 LIMIT 1;
SELECT incmodel_drop('v2', true), incmodel_drop('v1', true);

-- A rebuild with new columns is held to the table's constraints all the same.
SELECT deploy('SELECT id, amount * 50.0 AS amount, at FROM src', NULL);
CALL fails($$CALL incmodel_full_refresh('m')$$);

-- In place, history that does not fit is deleted; the trigger sees that.
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', TG_OP; RETURN NULL; END$$;
CREATE TRIGGER tell AFTER INSERT OR DELETE ON m FOR EACH STATEMENT EXECUTE FUNCTION tell();
SELECT deploy('SELECT id, amount, at, id * 7 AS flag FROM src', NULL);
CALL incmodel_full_refresh('m', concurrently => true);
SELECT deploy('SELECT id, amount, at, id > 2 AS flag FROM src', NULL);
SELECT rows_inserted, rows_deleted FROM incmodel_run('m', full_refresh => true);
SELECT * FROM m ORDER BY id;

-- Comments and grants outlast a rebuild; a table model follows its query.
SELECT incmodel_register('t', 'SELECT 1 AS a, 2::bigint AS b, 3 AS c', config => '{"materialized": "table"}');
SELECT inserted FROM run('t');
COMMENT ON COLUMN t.a IS 'kept';
GRANT SELECT ON t TO regress_analyst;
SELECT incmodel_register('t', $$SELECT (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 500) g) AS d, 2 AS b, 'one' AS a$$,
                         config => '{"materialized": "table"}');
SELECT * FROM run('t');
SELECT a, pg_typeof(b), length(d), col_description('t'::regclass, 1), has_table_privilege('regress_analyst', 't', 'SELECT') FROM t;

-- backfill: by key, or by the whole row where a key has several; the rest stays NULL.
CREATE TABLE lines (order_id int, item text, price int, at int);
INSERT INTO lines VALUES (1, 'a', 10, 1), (1, 'a', 11, 1), (1, 'b', 12, 1), (1, 'c', 13, 1), (2, 'd', 20, 1), (2, 'e', 20, 1),
                         (NULL, 'f', 30, 1), (3, 'g', 40, 1), (4, 'h', 50, 2);
SELECT incmodel_register('filled', 'SELECT order_id, item, at, now() FROM lines', 'order_id', 'delete+insert', 'at');
SELECT * FROM run('filled');
DELETE FROM lines WHERE order_id = 3;
UPDATE lines SET item = 'changed' WHERE item IN ('c', 'd');
SELECT incmodel_register('filled', 'SELECT *, now() FROM lines', 'order_id', 'delete+insert', 'at', on_schema_change => 'backfill');
SELECT explained('filled');
SELECT * FROM run('filled');
SELECT order_id, item, price FROM filled ORDER BY 1, 2, 3;
CALL fails($$SELECT incmodel_register('keyless', 'TABLE lines', watermark => 'at', on_schema_change => 'backfill')$$);

-- append does not double the rows that it loaded before a column was added, then or later.
SELECT incmodel_register('log', 'SELECT item, at FROM lines', watermark => 'at', lookback => 5);
SELECT * FROM run('log');
INSERT INTO lines VALUES (5, 'i', 60, 2);
SELECT incmodel_register('log', 'SELECT item, at, price FROM lines', watermark => 'at', lookback => 5, on_schema_change => 'append_new_columns');
SELECT * FROM run('log', 'log');

-- A column that the query no longer has gets its default.
ALTER TABLE log ALTER item SET DEFAULT 'unknown';
INSERT INTO lines VALUES (6, 'j', 70, 3);
SELECT incmodel_register('log', 'SELECT at, price FROM lines', watermark => 'at', on_schema_change => 'append_new_columns');
SELECT * FROM run('log');
SELECT * FROM log WHERE at = 3;

-- A value from the target's own TOAST storage outlives the rewrite.
SELECT incmodel_register('big', $${% if is_incremental() %} SELECT id::bigint + 1 AS id, d FROM {{ this }} {% else %} SELECT 1 AS id, d FROM t {% endif %}$$,
                         'id', on_schema_change => 'sync_all_columns');
SELECT * FROM run('big', 'big');
SELECT id, pg_typeof(id), md5(d) = (SELECT md5(d) FROM t) AS intact FROM big ORDER BY 1;

-- append finds its rows again after a change of type, unless that is the watermark's.
SELECT incmodel_register('scaled', $$SELECT date '2024-01-01' AS at, 20 AS n$$, watermark => 'at');
SELECT inserted FROM run('scaled');
SELECT incmodel_register('scaled', $$SELECT date '2024-01-01' AS at, 20.0 AS n$$, watermark => 'at', on_schema_change => 'sync_all_columns');
SELECT * FROM run('scaled', 'scaled');
SELECT incmodel_register('scaled', $$SELECT timestamp '2024-01-01 12:00' AS at, 20.0 AS n$$, watermark => 'at', on_schema_change => 'sync_all_columns');
CALL fails($$SELECT incmodel_run('scaled')$$);

-- A rebuild comes about even if the change breaks the incremental branch.
SELECT incmodel_register('scaled', $$SELECT date '2024-01-01' AS day {% if is_incremental() %} WHERE (SELECT max(day) FROM {{ this }}) IS NULL {% endif %}$$,
                         on_schema_change => 'full_refresh');
SELECT * FROM run('scaled', 'scaled');

-- A view model comes back as it was built, not as it has been registered since.
SELECT incmodel_register('over', $$SELECT id, {{ var('k', 1) }} AS k FROM big$$);
SELECT status FROM incmodel_run('over', vars => '{"k": 100}');
SELECT incmodel_register('over', 'SELECT id, 0 AS k FROM big'), incmodel_register('big', 'SELECT 1.5 AS id, d FROM t', 'id');
CALL incmodel_full_refresh('big');
SELECT * FROM over;

-- A watermark may change its kind.
SELECT incmodel_register('kind', $$SELECT 1 AS id, 20240101 AS at$$, 'id', watermark => 'at');
SELECT * FROM run('kind');
SELECT incmodel_register('kind', $$SELECT 1 AS id, date '2024-01-01' AS at$$, 'id', watermark => 'at', on_schema_change => 'full_refresh');
SELECT * FROM run('kind');
SELECT mark('kind');

SELECT incmodel_set_defaults(NULL);

\set ECHO none
\i sql/include/teardown.psql
DROP ROLE regress_analyst;
