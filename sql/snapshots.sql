-- Snapshots: their options, and what a bad day does to a history.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE src (id int, v text, at timestamp);
CREATE FUNCTION snap(config jsonb, query text DEFAULT 'TABLE src') RETURNS void LANGUAGE sql AS $$
    SELECT incmodel_register('snap', query, config => '{"materialized": "snapshot", "unique_key": "id",
        "strategy": "timestamp", "updated_at": "at"}' || config) $$;
CREATE PROCEDURE start_over(config jsonb, query text DEFAULT 'TABLE src') LANGUAGE sql SET client_min_messages = warning AS $$
    SELECT incmodel_drop('snap', drop_table => true, if_exists => true);
    TRUNCATE src;
    INSERT INTO src VALUES (1, 'a', '2020-01-01'), (2, 'b', '2020-01-01');
    SELECT snap(config, query), run('snap') $$;

-- The times that come from the clock are shown as t1, t2 and so on.
CREATE FUNCTION versions(columns text DEFAULT 'id, v') RETURNS SETOF text LANGUAGE plpgsql AS $$ BEGIN
    RETURN QUERY EXECUTE format($q$
        WITH times AS (
            SELECT t, CASE WHEN t BETWEEN '2025-01-01' AND now() + '1 day'
                THEN 't' || count(*) FILTER (WHERE t > '2025-01-01') OVER (ORDER BY t) ELSE t::date::text END AS shown
            FROM (SELECT dbt_valid_from FROM snap UNION SELECT dbt_valid_to FROM snap) u (t))
        SELECT format('%%s %%s..%%s', ROW(%s), f.shown, e.shown)
        FROM snap LEFT JOIN times f ON f.t = dbt_valid_from LEFT JOIN times e ON e.t = dbt_valid_to
        ORDER BY id, dbt_valid_from, dbt_valid_to, 1$q$, columns);
END $$;

-- Only a later stamp makes a version.  NULL is a key, and a row without a stamp begins when it is seen.
CALL start_over('{}');
SELECT *, dbt_scd_id = md5(id || '|' || at) AS is_dbts_id FROM snap ORDER BY id;
UPDATE src SET v = 'later', at = '2020-01-02' WHERE id = 1;
UPDATE src SET v = 'earlier', at = '2019-01-01' WHERE id = 2;
INSERT INTO src VALUES (NULL, 'no key', '2020-01-01'), (3, 'no stamp', NULL);
SELECT * FROM run('snap', 'snap');
UPDATE src SET v = v || '!', at = '2020-01-03' WHERE id IS NULL OR id = 3;
DELETE FROM src WHERE id = 1;
SELECT * FROM run('snap');
SELECT versions();
SELECT missing_rows, extra_rows FROM incmodel_verify('snap');

-- A duplicate key changes nothing.
INSERT INTO src VALUES (NULL, 'twice', '2020-01-04');
CALL fails($$SELECT run('snap')$$);

-- A row that returns with its old stamp leaves the gap in which it was gone.
CALL start_over('{"invalidate_hard_deletes": true}');
DELETE FROM src;
SELECT * FROM run('snap', 'snap');
INSERT INTO src VALUES (1, 'a', '2020-01-01');
SELECT * FROM run('snap', 'snap');
SELECT versions();

-- A deletion gets one marker.
CALL start_over('{"hard_deletes": "new_record", "dbt_valid_to_current": "date ''9999-12-31''"}');
DELETE FROM src WHERE id = 1;
SELECT * FROM run('snap', 'snap');
INSERT INTO src VALUES (1, 'back', '2020-01-01');
SELECT * FROM run('snap', 'snap');
SELECT versions('id, v, dbt_is_deleted');
SELECT missing_rows, extra_rows FROM incmodel_verify('snap');

-- Versions that end at the old dbt_valid_to_current are not taken for closed.
SELECT snap('{"hard_deletes": "new_record"}');
CALL fails($$SELECT run('snap')$$);

-- Versions of one day have different ids.
CALL start_over('{"hard_deletes": "new_record", "strategy": "check", "check_cols": ["v"], "updated_at": "at::date"}');
UPDATE src SET v = 'again';
SELECT * FROM run('snap');
SELECT count(*), count(DISTINCT dbt_scd_id) AS ids FROM snap;

-- Markers can be switched on and off, but never written without their column.
CALL start_over('{}');
DELETE FROM src WHERE id = 1;
SELECT snap('{"hard_deletes": "new_record", "on_schema_change": "ignore"}');
CALL fails($$SELECT run('snap')$$);
SELECT snap('{"hard_deletes": "new_record"}');
SELECT * FROM run('snap', 'snap');
SELECT snap('{"hard_deletes": "invalidate"}');
INSERT INTO src VALUES (1, 'a', '2020-01-01');
SELECT * FROM run('snap', 'snap');
SELECT versions('id, v, dbt_is_deleted');

-- Strategy check compares states: a reload adds nothing, nor does a column that is not listed.
CALL start_over('{"strategy": "check", "check_cols": ["v"], "updated_at": null}');
TRUNCATE src;
INSERT INTO src VALUES (1, 'a', '2021-01-01'), (2, NULL, '2020-01-01');
SELECT * FROM run('snap', 'snap');
SELECT versions();

-- "all" leaves out what differs from run to run, and takes types without an equality.
\set all '{"strategy": "check", "check_cols": "all", "updated_at": null}'
CALL start_over(:'all', $$SELECT id, to_json(v) AS v, clock_timestamp() AS seen, '{{ invocation_id }}' AS run FROM src$$);
UPDATE src SET v = 'c' WHERE id = 1;
SELECT * FROM run('snap', 'snap');

-- Old versions keep their values when a column comes, goes or gets another type.
CALL start_over(:'all', 'SELECT id, v FROM src');
SELECT snap(:'all', 'SELECT id, v, nullif(id, 2) AS n FROM src');
SELECT * FROM run('snap');
SELECT snap(:'all', 'SELECT id, id + 0.5 AS n FROM src');
CALL fails($$SELECT run('snap')$$);
ALTER TABLE snap ALTER n TYPE numeric;
SELECT * FROM run('snap', 'snap');
SELECT versions('id, v, n');

-- Another key could give a row two open versions.
CALL start_over('{"unique_key": ["id", "v"]}');
UPDATE src SET v = 'c';
SELECT * FROM run('snap');
SELECT snap('{}');
CALL fails($$SELECT run('snap')$$);
SELECT incmodel_drop('snap'), snap('{"unique_key": ["id", "v", "at"], "adopt": true}');
SELECT * FROM run('snap');

-- An expression is a key if it only strings columns together.
CALL start_over('{"unique_key": "id || ''-'' || coalesce(v, '''')"}');
SELECT id, dbt_scd_id = md5(id || '-' || v || '|' || at) AS is_dbts_id FROM snap ORDER BY id;
CALL fails($$CALL start_over('{"unique_key": "coalesce(v, id::text)"}')$$);

-- The columns' names.
CALL start_over('{"snapshot_meta_column_names": {"dbt_valid_from": "Since", "dbt_valid_to": "\"Until\""}}');
SELECT id, since, "Until" FROM snap ORDER BY id;
SELECT snap('{}');
CALL fails($$SELECT run('snap')$$);
SELECT snap('{"snapshot_meta_column_names": {"dbt_valid_to": "\"Until\""}}');
CALL fails($$SELECT run('snap')$$);
CALL fails($$SELECT snap('{"snapshot_meta_column_names": {"dbt_valid_too": "until"}}')$$);

-- Nothing but discard_history loses a version.
CALL start_over('{}');
UPDATE src SET at = '2020-01-02';
CALL incmodel_build(full_refresh => true);
CALL fails($$CALL incmodel_full_refresh('snap')$$);
SELECT incmodel_register('snap', 'TABLE src', config => '{"materialized": "table"}');
CALL fails($$SELECT run('snap')$$);
SELECT incmodel_register('snap', 'TABLE src', unique_key => 'id');
CALL fails($$SELECT run('snap')$$);
SELECT snap('{}'), count(*) FROM snap;
CALL incmodel_full_refresh('snap', discard_history => true);
SELECT versions();

-- A table that dbt began goes on, unless it has two open versions of a key.
SELECT incmodel_drop('snap');
INSERT INTO snap SELECT id, 'twin', at, 'x', at, at, NULL FROM src WHERE id = 1;
UPDATE src SET v = 'adopted', at = '2020-01-03';
SELECT snap('{"adopt": true, "track_changes": true}');
CALL fails($$SELECT run('snap')$$);
DELETE FROM snap WHERE v = 'twin';
SELECT * FROM run('snap');

-- Tracked, it reads only the keys that changed.
UPDATE src SET v = 'tracked', at = '2020-01-04' WHERE id = 1;
SELECT * FROM run('snap', 'snap');
SELECT versions();

-- New keys do not each scan the history, which would take minutes.
CALL start_over('{"unique_key": ["v", "id"]}');
INSERT INTO src SELECT i, 'a' FROM generate_series(3, 20000) i;
SELECT inserted FROM run('snap');
INSERT INTO src SELECT -i, nullif('a', v) FROM generate_series(1, 10000) i, unnest('{a,b}'::text[]) v;
SET statement_timeout = '30s';
SELECT inserted FROM run('snap');
RESET statement_timeout;

-- What is no snapshot.
SELECT incmodel_drop('snap', drop_table => true);
CALL fails($$SELECT snap('{"unique_key": null}')$$);
CALL fails($$SELECT snap('{"strategy": "merge", "updated_at": null}')$$);
CALL fails($$SELECT snap('{"updated_at": null}')$$);
CALL fails($$SELECT snap('{"strategy": "check"}')$$);
CALL fails($$SELECT snap('{"strategy": "check", "check_cols": ["w"]}'), run('snap')$$);
CALL fails($$SELECT snap('{"updated_at": "v"}'), run('snap')$$);
CALL fails($$SELECT snap('{"hard_deletes": "ignore", "invalidate_hard_deletes": true}')$$);
CALL fails($$SELECT snap('{"on_schema_change": "sync_all_columns"}')$$);
CALL fails($$SELECT snap('{"unlogged": true}')$$);
CALL fails($$SELECT snap('{"watermark": "at"}')$$);
CALL fails($$SELECT snap('{"materialized": "incremental"}')$$);

-- No hint offers what a snapshot cannot do.
CREATE PROCEDURE reshape(columns text, mode text) LANGUAGE sql AS $$
    SELECT incmodel_register('shaped', 'SELECT 1 AS id, ' || columns, 'id', on_schema_change => mode,
        config => '{"materialized": "snapshot", "strategy": "check", "check_cols": "all"}'), run('shaped') $$;
CALL reshape('1 AS a, 1 AS b', 'fail');
SELECT explained('shaped');
CALL fails($$CALL reshape('1 AS a', 'fail')$$);
CALL fails($$CALL reshape('1 AS a', 'ignore')$$);
CALL fails($$CALL reshape('1.5 AS a, 1 AS b', 'ignore')$$);
CALL reshape('1 AS a, 1 AS b, 1 AS c', 'ignore');

\set ECHO none
\i sql/include/teardown.psql
