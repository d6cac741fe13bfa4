-- No repair destroys history that the sources can no longer give back.
\set ECHO none
\i sql/include/setup.psql

\pset tuples_only on
\pset format unaligned

CREATE FUNCTION idiom(stamp text) RETURNS text LANGUAGE sql
RETURN format(' {%% if is_incremental() %%} WHERE %1$s > (SELECT max(%1$s) FROM {{ this }}) {%% endif %%} ', stamp);

-- The source keeps five days.  A moving sum's old rows are not computed again from what is left.
CREATE TABLE sales (id serial PRIMARY KEY, store int, day date, loaded date, v int);
INSERT INTO sales (store, day, loaded, v) SELECT 1, d, d, 10 FROM generate_series(date '2024-01-01', '2024-01-05', '1 day') d;
\set moving 'SELECT *, sum(v) OVER (PARTITION BY store ORDER BY day ROWS 2 PRECEDING) AS total FROM sales'
CREATE TABLE models (name, query, config) AS VALUES
    ('merged', :'moving' || idiom('day'), '{"unique_key": "id"}'),
    ('replaced', :'moving' || idiom('day'), '{"unique_key": "id", "strategy": "delete+insert"}'),
    ('by_load', :'moving' || idiom('loaded'), '{"unique_key": "id"}'),
    ('loaded', :'moving' || idiom('loaded'), '{"unique_key": "id", "as_loaded": true}'),
    ('marked', :'moving', '{"unique_key": "id", "watermark": "day"}'),
    ('daily', 'SELECT store, day, sum(sum(v)) OVER (PARTITION BY store ORDER BY day ROWS 2 PRECEDING) AS total FROM sales GROUP BY 1, 2',
     '{"unique_key": ["store", "day"], "watermark": "day"}'),
    ('overall', replace(:'moving', 'PARTITION BY store', ''), '{"unique_key": "id", "watermark": "day"}');
SELECT count(incmodel_register(name, query, config => config::jsonb)) FROM models;
DO $$ BEGIN
    FOR n IN 5..12 LOOP
        PERFORM incmodel_run(name) FROM models;
        INSERT INTO sales (store, day, loaded, v) SELECT 1, d, d, 10 FROM (VALUES (date '2024-01-01' + n)) d (d);
        DELETE FROM sales WHERE day <= date '2024-01-01' + n - 5;
    END LOOP;
END $$;
SELECT format('SELECT %1$L, array_agg(total ORDER BY day) FROM %1$I', name) FROM models \gexec

-- Old rows that a late or an updated one changes are still written, and so are late rows within the model's own margin.
SELECT incmodel_register('margin', :'moving' || replace(idiom('day'), 'max(day)', 'max(day) - 3'), 'id');
SELECT count(*) FROM run('margin', 'by_load');
DELETE FROM sales WHERE day = '2024-01-09';
INSERT INTO sales (store, day, loaded, v) VALUES (2, '2024-01-11', '2024-01-14', 1), (2, '2024-01-13', '2024-01-14', 2);
SELECT model, inserted, updated FROM run('margin', 'by_load');
INSERT INTO sales (store, day, loaded, v) VALUES (2, '2024-01-12', '2024-01-15', 4);
SELECT model, inserted, updated FROM run('margin', 'by_load');
UPDATE sales SET v = 0, loaded = '2024-01-16' WHERE store = 2 AND day = '2024-01-11';
SELECT model, inserted, updated FROM run('margin', 'by_load');
SELECT array_agg(total ORDER BY day), (SELECT array_agg(total ORDER BY day) FROM by_load WHERE store = 2) FROM margin WHERE store = 2;
SELECT line FROM explained('by_load') line WHERE line ~ 'purged';

-- A day's total does not show whether a row of it is new or updated.  Once the source is purged, the user must say.
CREATE TABLE orders AS SELECT date '2024-01-01' + g AS day, date '2024-01-01' + g AS updated, 1 AS store, 10 AS v FROM generate_series(0, 4) g;
SELECT count(incmodel_register(name, 'SELECT store, day, max(updated) AS updated, sum(sum(v)) OVER (PARTITION BY store ORDER BY day ROWS 2 PRECEDING) AS total FROM orders'
                                     || idiom('updated') || 'GROUP BY 1, 2', 'store, day', config => config::jsonb))
FROM (VALUES ('updatable', '{}'), ('insert_only', '{"as_loaded": true}')) m (name, config);
SELECT count(*) FROM run('updatable', 'insert_only');
DELETE FROM orders WHERE day < '2024-01-03';
INSERT INTO orders VALUES ('2024-01-06', '2024-01-06', 1, 1);
SELECT inserted FROM run('insert_only');
SELECT array_agg(total ORDER BY day) FROM insert_only;
UPDATE orders SET v = 0, updated = '2024-01-07' WHERE day = '2024-01-05';
SELECT incmodel_run('updatable');

-- While the source is complete, inserts and updates still reach every old row that they change.
CREATE TABLE events (id serial PRIMARY KEY, k int, place int, v int, is_deleted boolean DEFAULT false, at timestamp);
TRUNCATE models;
INSERT INTO models SELECT 'window_' || row_number() OVER (), format(query, call, CASE WHEN is_pasted THEN idiom('at') END),
       CASE WHEN is_pasted THEN '{"unique_key": "id"}' ELSE '{"unique_key": "id", "watermark": "at"}' END
FROM unnest(ARRAY['sum(v) OVER (PARTITION BY k ORDER BY at)', 'lag(v) OVER (PARTITION BY k ORDER BY at, id)',
                  'sum(v) OVER (PARTITION BY k ORDER BY at::date)', 'sum(v) OVER (ORDER BY at)',
                  'sum(v) OVER (PARTITION BY k ORDER BY place, id)', 'lead(v) OVER (PARTITION BY k ORDER BY at, id)',
                  'max(v) OVER (PARTITION BY k)']) WITH ORDINALITY c (call, n),
     unnest(ARRAY['SELECT *, %s AS w FROM events %s', 'SELECT *, %s AS w FROM (SELECT * FROM events WHERE NOT is_deleted) e %s',
                  'SELECT * FROM (SELECT *, %s AS w FROM events %s) e WHERE NOT is_deleted']) query,
     unnest('{f,t}'::boolean[]) is_pasted
WHERE CASE WHEN is_pasted THEN n <> 4 ELSE n <= 4 END;
SELECT count(incmodel_register(name, query, config => config::jsonb)) FROM models;
DO $$
DECLARE
    stamp timestamp := '2024-01-01';
    wrong text;
BEGIN
    PERFORM setseed(0.17);
    FOR n IN 1..24 LOOP
        stamp := stamp + interval '5 hours' * floor(random() * 3);
        IF n < 5 OR random() < 0.5 THEN
            INSERT INTO events (k, place, v, at) VALUES (random() * 2, random() * 9, random() * 2, stamp);
        ELSE
            UPDATE events SET v = random() * 2, is_deleted = random() < 0.3, at = stamp + interval '1 minute' * n
            WHERE id = (SELECT id FROM events ORDER BY random() LIMIT 1) RETURNING at INTO stamp;
        END IF;
        PERFORM incmodel_run(name) FROM models;
        wrong := (SELECT min(query) FROM models, incmodel_verify(name) WHERE missing_rows + extra_rows > 0);
        ASSERT wrong IS NULL, format('step %s: %s', n, wrong);
    END LOOP;
END $$;

-- Staging is emptied for each load.  A straggler of the last day, which dbt would skip, does not replace that day.
CREATE TABLE staging AS SELECT date '2024-01-01' + g % 2 AS day, (date '2024-01-01' + g % 2)::text AS label, 10 AS v FROM generate_series(1, 8) g;
TRUNCATE models;
INSERT INTO models VALUES
    ('parts', 'SELECT * FROM staging' || idiom('day'), '{"strategy": "insert_overwrite", "partition_by": {"field": "day"}}'),
    ('days', 'SELECT * FROM staging' || idiom('day'), '{"strategy": "delete+insert", "unique_key": "day"}'),
    ('labels', 'SELECT * FROM staging' || idiom('label'), '{"strategy": "delete+insert", "unique_key": "label"}'),
    ('totals', 'SELECT day, sum(v) AS v FROM staging' || idiom('day') || 'GROUP BY 1', '{"unique_key": "day"}');
SELECT count(incmodel_register(name, query, config => config::jsonb)) FROM models;
SELECT count(*) FROM models, run(name);
CREATE VIEW sums AS SELECT format('SELECT %1$L, array_agg(v ORDER BY day) FROM (SELECT day, sum(v) AS v FROM %1$I GROUP BY 1) d', name) FROM models;

-- As long as the day is there, its ties are loaded, even if the query has come to filter most of them out.
CREATE TABLE flagged AS SELECT date '2024-01-01' AS day, g AS id, false AS is_deleted FROM generate_series(1, 4) g;
SELECT incmodel_register('live', 'SELECT * FROM (SELECT * FROM flagged WHERE NOT is_deleted) f' || idiom('day'), 'day', 'delete+insert');
SELECT inserted FROM run('live');
UPDATE flagged SET is_deleted = id > 1;
SELECT deleted FROM run('live');
INSERT INTO staging VALUES ('2024-01-02', '2024-01-02', 1);
SELECT count(*) FROM models, run(name);
TABLE sums \gexec
TRUNCATE staging;
INSERT INTO staging VALUES ('2024-01-02', '2024-01-02', 2), ('2024-01-03', '2024-01-03', 3);
SELECT line FROM explained('days') line WHERE line ~ '^Reads';
SELECT count(*) FROM models, run(name);
TABLE sums \gexec

\set ECHO none
\i sql/include/teardown.psql
