-- What a watermark proves, repairs and refuses.
\set ECHO none
\i sql/include/setup.psql

\pset tuples_only on
\pset format unaligned

CREATE TABLE src (id int PRIMARY KEY, k int, v int, gone boolean DEFAULT false, at timestamptz);
INSERT INTO src SELECT g, g % 2, g, false, timestamptz '2024-01-01' + g * interval '1 day' FROM generate_series(1, 4) g;
CREATE TABLE dim AS SELECT k, 'n' || k AS name, timestamptz '2024-01-01' AS at FROM generate_series(0, 1) k;
CREATE FUNCTION name_of(key int) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT name FROM dim WHERE k = key); END';
CREATE FUNCTION year_of(at timestamptz) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN extract(year FROM at); END';
CREATE FUNCTION verdict(query text, config jsonb DEFAULT '{"unique_key": "id"}') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    refusal text;
BEGIN
    PERFORM incmodel_register('v', query, watermark => 'at', config => config);
    refusal := (SELECT line FROM explained('v') line WHERE line ~ '^Refuses');
    PERFORM incmodel_drop('v');
    RETURN coalesce(regexp_replace(refusal, '.* because ', ''), 'accepted');
END $$;

-- What can change an old row without moving its stamp is refused, and incmodel_explain says so.
SELECT query, verdict(query) FROM (VALUES
    ('SELECT id, name, src.at FROM src JOIN dim USING (k)'),
    ('SELECT id, at FROM src WHERE k IN (SELECT k FROM dim)'),
    ('SELECT id, name_of(k), at FROM src'),
    ('SELECT id, lead(v) OVER (ORDER BY at), at FROM src'),
    ('SELECT id, at FROM src ORDER BY v LIMIT 2'),
    ('SELECT k AS id, count(*), min(at) AS at FROM src GROUP BY 1'),
    ($$SELECT id, at FROM src WHERE at > now() - interval '30 days'$$),
    ($$WITH p AS (SELECT current_date AS today) SELECT id, at FROM src, p WHERE at > today$$),
    ($$SELECT id, at FROM src WHERE at > '{{ run_started_at }}'$$),
    ('SELECT id, at < now() AS is_due, at FROM src'),
    ('SELECT id, name, greatest(src.at, dim.at) AS at FROM src JOIN dim USING (k)'),
    ('SELECT id, year_of(at), now() AS loaded_at, at FROM src'),
    ('SELECT id, lag(v) OVER (ORDER BY at), at FROM src'),
    ('SELECT id, at FROM src WHERE at < current_date'),
    ($$SELECT id, at FROM src WHERE at < '{{ run_started_at }}'$$),
    ('SELECT id, name, src.at FROM src JOIN dim USING (k) {% if is_incremental() %} WHERE v > 0 {% endif %}')) q (query);
SELECT verdict('SELECT id, name, src.at FROM src JOIN dim USING (k)', '{"unique_key": "id", "as_loaded": true}'),
       verdict('SELECT id, at < now() AS is_due, at FROM src', '{"unique_key": "id", "volatile_columns": "is_due"}');

-- Rows with a key need a unique_key or a strategy, and append cannot keep totals.
SELECT verdict('TABLE src', '{}'), verdict('TABLE src', '{"strategy": "append"}'), verdict('SELECT v, at FROM src', '{}');
SELECT verdict('SELECT k, sum(v), max(at) AS at FROM src GROUP BY 1', '{"strategy": "append"}');

-- The refusal changes nothing, and a rebuild is not refused.
SELECT incmodel_register('joined', 'SELECT id, name, src.at FROM src JOIN dim USING (k)', 'id', watermark => 'at');
CALL fails($$SELECT run('joined')$$);
CALL incmodel_full_refresh('joined');
CALL fails($$SELECT run('joined')$$);
SELECT count(*) FROM joined;

-- A row that leaves the filter goes, but not one that only the source has let go of. Append keeps both.
SELECT incmodel_register('kept', 'SELECT id, v, at FROM src WHERE NOT gone', 'id', watermark => 'at'),
       incmodel_register('logged', 'SELECT id, v, at FROM src WHERE NOT gone', strategy => 'append', watermark => 'at');
SELECT * FROM run('kept', 'logged');
UPDATE src SET gone = true, at = '2024-02-01' WHERE id = 1;
DELETE FROM src WHERE id = 2;
SELECT explained('kept');
SELECT * FROM run('kept', 'logged');
SELECT ARRAY(SELECT id FROM kept ORDER BY 1), ARRAY(SELECT id FROM logged ORDER BY 1);

-- So it does if the filter protects the key's own expression from other rows, and if a row has several keys.
CREATE TABLE raw (id text, tags text[], ok boolean, at date);
INSERT INTO raw VALUES ('1', '{a,b}', true, '2024-01-01'), ('2', '{a}', true, '2024-01-02');
SELECT incmodel_register('parsed', 'SELECT id::int, at FROM raw WHERE ok', 'id', watermark => 'at'),
       incmodel_register('tagged', 'SELECT id, unnest(tags) AS tag, at FROM raw WHERE ok', 'id, tag', watermark => 'at');
SELECT * FROM run('parsed', 'tagged');
INSERT INTO raw VALUES ('junk', '{}', false, '2024-01-03');
UPDATE raw SET ok = id = '1', tags = '{b}', at = '2024-01-04' WHERE id <> 'junk';
SELECT * FROM run('parsed', 'tagged');
SELECT compare('TABLE parsed', incmodel_compile('parsed')), compare('TABLE tagged', incmodel_compile('tagged'));

-- A row that moves leaves its old partition, whose other rows stay although the source has none of them.
CREATE TABLE trips (id int PRIMARY KEY, day date, at date);
INSERT INTO trips VALUES (1, '2024-01-01', '2024-01-01'), (2, '2024-01-01', '2024-01-01'), (3, '2024-01-02', '2024-01-02');
SELECT incmodel_register('by_day', 'TABLE trips', strategy => 'insert_overwrite', watermark => 'at', config => '{"partition_by": {"field": "day"}}');
SELECT * FROM run('by_day');
DELETE FROM trips WHERE id = 2;
UPDATE trips SET day = '2024-01-02', at = '2024-01-03' WHERE id = 1;
SELECT * FROM run('by_day');
SELECT * FROM by_day ORDER BY 1;

-- Without a lookback, the mark stays five minutes behind the clock.
CREATE TABLE stamped AS SELECT n AS id, now() - n * interval '2 minutes' AS at FROM generate_series(1, 4) n;
SELECT incmodel_register('patient', 'TABLE stamped', 'id', watermark => 'at'),
       incmodel_register('prompt', 'TABLE stamped', 'id', watermark => 'at', lookback => '0 seconds');
SELECT count(*) FROM run('patient', 'prompt');
SELECT (SELECT id FROM stamped WHERE at = mark(m)::timestamptz) FROM unnest('{patient,prompt}'::text[]) m;

-- It does not pass a sequence that is in use, and goes back with one. A cached one needs a lookback.
CREATE TABLE numbered (id serial, v int);
INSERT INTO numbered VALUES (DEFAULT, 1), (1000, 2);
SELECT incmodel_register('counted', 'TABLE numbered', 'id', watermark => 'id');
SELECT inserted FROM run('counted');
INSERT INTO numbered (v) VALUES (3), (4);
SELECT inserted FROM run('counted');
TRUNCATE numbered RESTART IDENTITY;
INSERT INTO numbered (v) VALUES (5);
SELECT updated FROM run('counted');
ALTER SEQUENCE numbered_id_seq CACHE 10;
CALL fails($$SELECT run('counted')$$);
SELECT incmodel_register('counted', 'TABLE numbered', 'id', watermark => 'id', lookback => 100);
SELECT mode FROM run('counted');

-- A source that is made again is read from the start, unless as_loaded is set.
CREATE TABLE loaded AS SELECT 2 AS id, date '2024-01-02' AS at;
SELECT incmodel_register('anew', 'TABLE loaded', 'id', watermark => 'at'),
       incmodel_register('as_was', 'TABLE loaded', 'id', watermark => 'at', config => '{"as_loaded": true}');
SELECT count(*) FROM run('anew', 'as_was');
DROP TABLE loaded;
CREATE TABLE loaded AS SELECT g AS id, date '2023-12-31' + g AS at FROM generate_series(1, 2) g;
SELECT line FROM explained('anew') line WHERE line ~ '^Repaired';
SELECT model, inserted FROM run('anew', 'as_was', 'anew');

-- What a pre-hook deletes at the end of the target is read again.
SELECT incmodel_register(name, 'SELECT id, at FROM src', key, strategy, 'at', config => $${"pre_hook":
    "{% if is_incremental() %} DELETE FROM {{ this }} WHERE at > '2024-01-03' {% endif %}"}$$)
FROM (VALUES ('redone', 'id', 'merge'), ('readded', NULL, 'append')) m (name, key, strategy);
SELECT model, inserted FROM run('redone', 'readded', 'redone', 'readded');

-- A call's vars leave the mark alone, and delete nothing, if they choose rows. Otherwise it moves.
SELECT incmodel_register('varied', $$SELECT id, '{{ var("label", "") }}' AS label, at FROM src WHERE k <> {{ var('skip', -1) }}$$, 'id', watermark => 'at');
SELECT inserted FROM run('varied');
INSERT INTO src VALUES (5, 1, 5, false, '2024-03-01'), (6, 0, 6, false, '2024-03-02');
SELECT rows_inserted, rows_deleted FROM incmodel_run('varied', vars => '{"skip": 1}');
SELECT mark('varied');
SELECT rows_inserted FROM incmodel_run('varied', vars => '{"label": "x"}');
SELECT mark('varied');

-- Append overlooks what a run prints, takes a newer stamp for a new version, and refuses any other change.
SELECT incmodel_register('versions', $$SELECT id, v, at, '{{ invocation_id }}' AS loaded_by FROM src$$, strategy => 'append', watermark => 'at');
SELECT inserted FROM run('versions');
UPDATE src SET v = 0, at = '2024-03-03' WHERE id = 3;
SELECT inserted, unchanged FROM run('versions');
SELECT missing_rows, extra_rows FROM incmodel_verify('versions');
UPDATE src SET v = 1 WHERE id = 3;
CALL fails($$SELECT run('versions')$$);
SELECT incmodel_register('versions', $$SELECT id, v, at, '{{ invocation_id }}' AS loaded_by FROM src$$, strategy => 'append', watermark => 'at', config => '{"as_loaded": true}');
SELECT inserted, unchanged FROM run('versions');

-- Without a filter, only a model that names append may add a row again.
SELECT incmodel_register('again', 'TABLE dim', config => '{"materialized": "incremental"}');
SELECT inserted FROM run('again');
CALL fails($$SELECT run('again')$$);
UPDATE dim SET name = upper(name);
SELECT inserted FROM run('again');
SELECT incmodel_register('again', 'TABLE dim', strategy => 'append');
SELECT inserted FROM run('again');

\set ECHO none
\i sql/include/teardown.psql
