-- A batch has the rows that the whole query has in its window, or the run is refused.
\set ECHO none
\i sql/include/setup.psql

\pset tuples_only on
\pset format unaligned

CREATE TABLE ev (id int, who int, v int, at timestamptz);
INSERT INTO ev SELECT g, g % 3, 1, timestamptz '2024-03-04' + g * interval '5 hours' FROM generate_series(0, 60) g;
CREATE TABLE people (who int PRIMARY KEY, name text, at timestamptz);
INSERT INTO people SELECT g, 'p' || g, '2020-01-01' FROM generate_series(0, 2) g;
CREATE TABLE plain AS TABLE ev;
SELECT count(incmodel_register_source('app', name, name, 'at')) FROM unnest('{ev,people}'::text[]) name;

-- Builds the model, and says which inputs are filtered and whether it equals its query.
CREATE FUNCTION batched(query text, config jsonb DEFAULT '{}') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM incmodel_register('m', regexp_replace(query, '\$(\w+)(\.render\(\))?', '{{ source("app", "\1")\2 }}', 'g'), strategy => 'microbatch',
                              config => '{"event_time": "at", "batch_size": "day", "begin": "2024-03-03"}'::jsonb || config);
    result := (SELECT string_agg(substr(line, 17), ' ') FROM explained('m') line WHERE line ~ '^Filtered');
    PERFORM incmodel_run('m', event_time_start => '2024-03-03', event_time_end => '2024-03-19');
    result := format('filters %s; %s missing', coalesce(result, 'nothing'), (SELECT missing_rows FROM incmodel_verify('m')));
    PERFORM incmodel_drop('m', true);
    RETURN result;
EXCEPTION WHEN invalid_object_definition THEN
    RETURN SQLERRM;
END $$;

-- An input is filtered only as far as changes no row, and a query that combines windows is refused.
SELECT query, batched(query) FROM (VALUES
    ($$SELECT (at AT TIME ZONE 'America/New_York')::date AS at, count(*) FROM $ev GROUP BY 1$$),
    ($$SELECT date_trunc('week', at) AS at, count(*) FROM $ev GROUP BY 1$$),
    ($$SELECT id, at + interval '30 hours' AS at FROM $ev$$),
    ('SELECT id, name, e.at FROM $ev e LEFT JOIN $people USING (who)'),
    ('SELECT id, (SELECT name FROM $people p WHERE p.who = e.who), at FROM $ev e'),
    ('SELECT id, at FROM $ev WHERE who IN (SELECT who FROM $people)'),
    ('SELECT id, rank() OVER (PARTITION BY at::date ORDER BY id), at::date AS at FROM $ev'),
    ('SELECT id, sum(v) OVER (ORDER BY at), at FROM $ev.render()'),
    ('SELECT id, sum(v) OVER (ORDER BY at), at FROM plain'),
    ('SELECT id, sum(v) OVER (ORDER BY at), at FROM $ev'),
    ('SELECT id, lead(v) OVER (ORDER BY at), at FROM plain'),
    ('SELECT who, min(at) AS at FROM $ev GROUP BY 1'),
    ('SELECT a.id, a.at FROM $ev a JOIN $ev b ON a.id = b.who')) q (query);

-- A window of hours keeps the rows that have its local time twice.
CREATE TABLE fall AS SELECT timestamptz '2024-11-03 00:00-04' + g * interval '20 minutes' AS at FROM generate_series(0, 11) g;
SELECT incmodel_register('hours', $$SELECT date_trunc('hour', at::timestamp) AS at, count(*) FROM fall GROUP BY 1$$, strategy => 'microbatch',
    config => '{"event_time": "at", "batch_size": "hour", "timezone": "America/New_York"}');
SELECT rows_inserted FROM incmodel_run('hours', event_time_start => '2024-11-03', event_time_end => '2024-11-04');
SELECT * FROM hours ORDER BY 1;

-- With as_loaded or model.batch each batch is computed by itself, and incmodel_verify does the same.
SELECT batched('SELECT id, sum(v) OVER (ORDER BY at), at FROM $ev', '{"as_loaded": true}');
SELECT incmodel_register('own', $$SELECT '{{ model.batch.id }}' AS batch, count(*), min(at) AS at FROM plain
    WHERE at >= '{{ model.batch.event_time_start }}' AND at < '{{ model.batch.event_time_end }}' HAVING count(*) > 0$$,
    strategy => 'microbatch', config => '{"event_time": "at", "batch_size": "month"}');
INSERT INTO plain VALUES (99, 0, 1, '2024-04-02');
SELECT inserted FROM run('own');
CALL incmodel_full_refresh('own');
SELECT * FROM own ORDER BY 1;
SELECT missing_rows, extra_rows FROM incmodel_verify('own');

-- A total gets its new rows although it lies in a window that is long done.
CREATE TABLE recent AS SELECT now() AS at;
SELECT incmodel_register('wide', $$SELECT date_bin('100 days', at, '$$ || current_date - 50 || $$')::date AS at, count(*) FROM recent GROUP BY 1$$,
                         strategy => 'microbatch', config => '{"event_time": "at", "batch_size": "day"}');
SELECT inserted FROM run('wide');
INSERT INTO recent VALUES (now());
SELECT inserted FROM run('wide');
SELECT count FROM wide;

-- That holds however the first day is computed.
SELECT incmodel_register('spelled', $$SELECT to_char(at - interval '40 days', 'YYYY-MM-01')::date AS at, count(*) FROM recent GROUP BY 1$$,
                         strategy => 'microbatch', config => '{"event_time": "at", "batch_size": "day"}');
SELECT mode FROM run('spelled');
INSERT INTO recent VALUES (now());
SELECT missing_rows, extra_rows FROM run('spelled'), incmodel_verify(model);

-- A NULL event time is an error, also behind the filter of an input, unless the query leaves the row out.
INSERT INTO ev VALUES (100, 0, 1, NULL);
CALL fails($$SELECT batched('SELECT at::date AS at, count(*) FROM $ev GROUP BY 1')$$);
SELECT batched('SELECT * FROM $ev WHERE id < 100');

-- A key has moved if its old window no longer has it.
CREATE TABLE moving AS SELECT 1 AS id, date '2024-01-01' AS at;
SELECT incmodel_register('keyed', 'TABLE moving', 'id', 'microbatch', config => '{"event_time": "at", "batch_size": "year"}');
SELECT inserted FROM run('keyed');
UPDATE moving SET at = '2025-01-01';
SELECT rows_inserted, rows_deleted FROM incmodel_run('keyed', event_time_start => '2025-01-01', event_time_end => '2026-01-01');
INSERT INTO moving VALUES (1, '2024-06-01');
CALL fails($$SELECT incmodel_run('keyed', event_time_start => '2024-01-01', event_time_end => '2025-01-01')$$);

SELECT count(incmodel_register_source('app', name, NULL)) FROM unnest('{ev,people}'::text[]) name;

\set ECHO none
\i sql/include/teardown.psql
