-- microbatch: windows, the ledger, retries, inputs, and incmodel_build.
\set ECHO none
\i sql/include/setup.psql

CREATE FUNCTION define(name text, query text, config jsonb DEFAULT '{}') RETURNS void LANGUAGE sql AS $$
    SELECT FROM incmodel_register(name, query, strategy => 'microbatch',
        config => '{"event_time": "at", "batch_size": "day"}'::jsonb || config)
$$;
CREATE FUNCTION backfill(name text, since text, until text)
RETURNS TABLE (status text, inserted bigint, deleted bigint, unchanged bigint) LANGUAGE sql AS $$
    SELECT status, rows_inserted, rows_deleted, rows_unchanged
    FROM incmodel_run(name, event_time_start => since, event_time_end => until)
$$;
CREATE FUNCTION ledger(name text) RETURNS TABLE (since timestamptz, until timestamptz, status text, error text)
LANGUAGE sql AS $$
    SELECT batch_start, batch_end, status, error FROM incmodel.batches WHERE model = name ORDER BY 1
$$;
CREATE TABLE src AS SELECT id, timestamp '2024-03-08' + id * interval '12 hours' AS at, 1 AS divisor FROM generate_series(0, 7) id;

-- Bounds are rounded outward, and a window is replaced even by nothing.
SELECT define('m', 'SELECT id, at, 1 / divisor AS v FROM src');
SELECT line FROM explained('m') line WHERE line LIKE 'Writer:%';
SELECT * FROM backfill('m', '2024-03-08 13:00', '2024-03-09 00:00:01');
SELECT * FROM ledger('m');
DELETE FROM src WHERE id IN (0, 1, 2);
SELECT * FROM backfill('m', '2024-03-08', '2024-03-09');
SELECT id FROM m ORDER BY 1;

-- A failed batch keeps its rows while the others go on. If all fail, nothing changes.
UPDATE src SET divisor = 0 WHERE id = 3;
SELECT * FROM backfill('m', '2024-03-09', '2024-03-11');
SELECT * FROM ledger('m');
SELECT id FROM m ORDER BY 1;
CALL fails($$SELECT backfill('m', '2024-03-09', '2024-03-10')$$);
CALL fails($$CALL incmodel_full_refresh('m')$$);

-- incmodel_build keeps the good batches, and raises at the end.
CALL incmodel_build('m', event_time_start => '2024-03-09', event_time_end => '2024-03-12');
SELECT id FROM m ORDER BY 1;
SELECT status, error FROM incmodel.runs WHERE model = 'm' ORDER BY run_id DESC LIMIT 1;
BEGIN;
CALL incmodel_build('m');
ROLLBACK;

-- A plain run retries what failed and fills what is missing. After that it reads only the lookback.
CREATE TABLE recent AS SELECT current_date - n AS at, (n <> 5)::int AS divisor FROM generate_series(3, 8) n;
SELECT define('daily', 'SELECT at, 1 / divisor AS v FROM recent');
SET client_min_messages = error;
SELECT status, rows_inserted FROM incmodel_run('daily');
RESET client_min_messages;
SELECT last_success_at FROM incmodel.models WHERE model = 'daily';
UPDATE recent SET divisor = 1;
SELECT * FROM run('daily');
SELECT * FROM run('daily');
SELECT compare('SELECT at FROM daily', 'SELECT at FROM recent');

-- An emptied target is loaded again.
TRUNCATE daily;
SELECT * FROM run('daily');

-- In an adopted table, the windows before its latest event count as done.
CREATE TABLE adopted AS SELECT at, -1 AS divisor FROM recent WHERE at <= current_date - 5;
SELECT r.* FROM define('adopted', 'TABLE recent', '{"adopt": true, "full_refresh": false}'), run('adopted') r;
SELECT array_agg(divisor ORDER BY at) FROM adopted;

-- Where a full refresh is forbidden, incmodel_build runs incrementally and says so.
CALL incmodel_build('adopted', full_refresh => true, event_time_start => '2024-03-01', event_time_end => '2024-03-02');
SELECT mode, status FROM incmodel.runs WHERE model = 'adopted' ORDER BY run_id DESC LIMIT 1;

-- The lookback reaches back past what was the earliest event.
CREATE TABLE young AS SELECT current_date AS at;
SELECT r.* FROM define('late', 'TABLE young', '{"lookback": 4}'), run('late') r;
INSERT INTO young VALUES (current_date - 2);
SELECT * FROM run('late');

-- A window stays open until the models that it reads have loaded it.
SELECT define('upstream', 'SELECT at, 1 / divisor AS v FROM recent'),
       define('downstream', $$SELECT * FROM {{ ref('upstream') }}$$, jsonb_build_object('begin', current_date - 20));
UPDATE recent SET divisor = 0 WHERE at = current_date - 4;
SET client_min_messages = error;
SELECT * FROM backfill('upstream', (current_date - 5)::text, (current_date - 2)::text);
RESET client_min_messages;
SELECT * FROM run('downstream');
SELECT count(*) FROM ledger('downstream') WHERE status = 'done';
UPDATE recent SET divisor = 1;
SELECT * FROM run('upstream', 'downstream');
SELECT compare('SELECT at FROM downstream', 'SELECT at FROM recent');
SELECT DISTINCT status FROM ledger('downstream') WHERE since < current_date - 1;

-- A filter for other strategies must not empty a window. A branch that reads the target is taken.
SELECT r.* FROM define('narrowed', 'TABLE recent {% if is_incremental() %} LIMIT 0 {% endif %}'), run('narrowed') r;
CALL fails($$SELECT define('narrowed', 'SELECT * FROM recent
    {% if is_incremental() %} WHERE at > (SELECT max(at) FROM {{ this }}) {% endif %}'), run('narrowed')$$);
SELECT r.* FROM define('running', $m$
SELECT at, {% if is_incremental() %} (SELECT count(*) FROM {{ this }} t WHERE t.at < r.at) {% else %} 0::bigint {% endif %} AS n
FROM recent r $m$), run('running') r;
SELECT array_agg(n ORDER BY at) FROM running;

-- incmodel_build commits a schema change only with a batch that works.
SELECT define('m', 'SELECT id, at, 1 / (divisor * 0) AS w FROM src', '{"on_schema_change": "sync_all_columns"}');
CALL incmodel_build('m', event_time_start => '2024-03-10', event_time_end => '2024-03-12');
SELECT * FROM m ORDER BY id LIMIT 1;

-- Windows are days of the model's zone, whatever the session's: this one has 23 hours.
CREATE TABLE hours AS SELECT generate_series(timestamptz '2024-03-09', '2024-03-13', '1 hour') AS at;
SELECT define('zoned', $$SELECT date_trunc('day', at) AS at, count(*) FROM hours GROUP BY 1$$, '{"timezone": "America/New_York"}');
SET timezone = 'Asia/Kolkata';
SELECT * FROM backfill('zoned', '2024-03-10', '2024-03-12');
SET timezone = 'UTC';
SELECT * FROM zoned ORDER BY 1;
SELECT * FROM ledger('zoned');

-- With a key, a row whose time moved leaves its old window.
SELECT define('keyed', 'SELECT id, at FROM src', '{"unique_key": "id"}');
SELECT * FROM backfill('keyed', '2024-03-09', '2024-03-12');
UPDATE src SET at = '2024-03-11 18:00' WHERE id = 3;
SELECT * FROM backfill('keyed', '2024-03-11', '2024-03-12');
SELECT compare('TABLE keyed', 'SELECT id, at FROM src');

-- But a key that the query has in two windows is an error.
SELECT define('twice', $$SELECT 1 AS id, generate_series('2024-03-09', '2024-03-11', interval '1 day') AS at$$, '{"unique_key": "id"}');
SELECT * FROM backfill('twice', '2024-03-09', '2024-03-12');
SET client_min_messages = warning;
CALL incmodel_build('twice', event_time_start => '2024-03-10', event_time_end => '2024-03-12', workers => 2);
RESET client_min_messages;
SELECT incmodel_drop('twice', true);

-- Under as_loaded, inputs with an event_time are cut to the window, wherever they stand, unless render() is used.
INSERT INTO src VALUES (8, NULL, 1);
SELECT incmodel_register_source('raw', 'events', 'src', event_time => 'at');
SELECT define('inputs', $m$
WITH counted AS (SELECT count(*) AS n FROM {{ source('raw', 'events') }})
SELECT min(a.at) AS at, count(*) AS pairs, (TABLE counted) AS in_window,
       (SELECT count(keyed.id) FROM {{ ref('keyed') }}) AS in_model,
       (SELECT count(*) FROM {{ ref('keyed').render() }}) AS in_all
FROM {{ source('raw', 'events') }} a CROSS JOIN {{ source('raw', 'events') }} AS b $m$, '{"as_loaded": true}');
SELECT * FROM backfill('inputs', '2024-03-09', '2024-03-12');
SELECT * FROM inputs ORDER BY 1;
SELECT incmodel_register_source('raw', 'by_id', 'src', event_time => 'id');
CALL fails($$SELECT define('bad', 'TABLE {{ source("raw", "events") }} UNION TABLE {{ source("raw", "by_id") }}'), run('bad')$$);
SELECT incmodel_register_source('raw', name, NULL) FROM unnest('{events,by_id}'::text[]) name;

-- Bad input is refused before anything is written.
SELECT define('unbuilt', 'TABLE src');
CALL fails($$SELECT backfill('unbuilt', '2024-03-09', '2024-03-09')$$);
CALL fails($$SELECT backfill('unbuilt', 'soon', '2024-03-09')$$);
CALL fails($$SELECT backfill('unbuilt', '2024-03-09', 'infinity')$$);
CALL fails($$SELECT incmodel_run('unbuilt', event_time_start => 20240309)$$);
CALL fails($$SELECT backfill('unbuilt', '0001-01-01', '2024-03-09')$$);
SELECT to_regclass('unbuilt');
CALL fails($$SELECT define('bad', 'TABLE src', '{"event_time": "nope"}'), run('bad')$$);
CALL fails($$SELECT define('bad', 'TABLE src', '{"event_time": "id"}'), run('bad')$$);
CALL fails($$SELECT define('bad', 'TABLE recent', '{"batch_size": "hour"}'), run('bad')$$);
CALL fails($$SELECT define('bad', 'TABLE src', '{"batch_size": "minute"}')$$);
CALL fails($$SELECT define('bad', 'TABLE src', '{"begin": "soon"}'), run('bad')$$);
CALL fails($$SELECT define('bad', 'TABLE src', '{"lookback": "1 day"}')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', strategy => 'microbatch')$$);
CALL fails($$SELECT incmodel_register_source('raw', 'events', 'src', event_time => 'nope'),
                    define('bad', 'SELECT * FROM {{ source("raw", "events") }}'), run('bad')$$);

\set ECHO none
\i sql/include/teardown.psql
