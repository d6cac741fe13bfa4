-- Option retention keeps old rows out of a target, however it is written.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only
SET client_min_messages = warning;
ALTER PROCEDURE fails SET client_min_messages = notice;

-- Rows 0 to 3 are within 35 days, and 4 to 9 are not.
CREATE TABLE src (id int PRIMARY KEY, day date NOT NULL, v int, loaded int);
INSERT INTO src SELECT g, current_date - g * 10, 0, g FROM generate_series(0, 9) g;
CREATE TABLE shapes (name text, config jsonb);
INSERT INTO shapes VALUES
    ('appended', '{"incremental_strategy": "append", "watermark": "loaded"}'),
    ('merged', '{"unique_key": "id", "incremental_strategy": "merge"}'),
    ('merged_parts', '{"unique_key": "id", "incremental_strategy": "merge", "partition_by": {"field": "day"}}'),
    ('merged_by_day', '{"unique_key": ["id", "day"], "incremental_strategy": "merge", "partition_by": {"field": "day"}}'),
    ('replaced', '{"unique_key": "id", "incremental_strategy": "delete+insert"}'),
    ('overwritten', '{"incremental_strategy": "insert_overwrite", "partition_by": {"field": "day"}}'),
    ('batched', '{"incremental_strategy": "microbatch", "batch_size": "month"}'),
    ('batched_parts', '{"incremental_strategy": "microbatch", "batch_size": "month", "partition_by": {"field": "day"}}'),
    ('rebuilt', '{"materialized": "table"}'),
    ('tracked', '{"track_changes": true}'),
    ('tracked_parts', '{"track_changes": true, "partition_by": {"field": "day"}}');
CREATE PROCEDURE keep(retention text) LANGUAGE sql AS $$
    SELECT incmodel_register(name, 'TABLE src', config => config || jsonb_build_object('event_time', 'day', 'retention', retention))
    FROM shapes $$;

-- Names the models that do not hold exactly the rows of so many days, or that verify finds fault with.
CREATE FUNCTION wrong(days int) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(format('%s: %s %s', name, result, sample), E'\n'), 'none')
    FROM shapes, compare('TABLE ' || name, 'SELECT * FROM src WHERE day >= current_date - ' || days), incmodel_verify(name)
    WHERE result <> 'same' OR sample IS NOT NULL $$;

CALL keep('35 days');
CALL incmodel_build();
SELECT wrong(35);

-- A run does not write the old rows only to delete them again.
SELECT model, inserted, updated, deleted FROM shapes, run(name) WHERE name <> 'rebuilt';
SELECT wrong(35);
CALL incmodel_build(full_refresh => true);
SELECT wrong(35);
SELECT count(*) FROM shapes, incmodel_run(name, event_time_start => current_date - 100) WHERE name ~ 'batched';
SELECT wrong(35);

-- A shorter time does what the passing of time would.  Until the next run, verify overlooks the rows.
CALL keep('15 days');
SELECT sum(missing_rows + extra_rows) FROM shapes, incmodel_verify(name);
SELECT model, inserted, updated, deleted FROM shapes, run(name);
SELECT wrong(15);
SELECT name, count(*) AS partitions FROM shapes JOIN pg_inherits ON inhparent = name::regclass
WHERE name <> 'batched_parts' GROUP BY 1 ORDER BY 1;
INSERT INTO src VALUES (10, current_date, 0, 10), (11, current_date - 200, 0, 11);
SELECT model, inserted, updated, deleted FROM shapes, run(name);
SELECT wrong(15);

-- A row that becomes too old takes its stored version along, and one that becomes young comes in.
WITH gone AS (DELETE FROM shapes WHERE name ~ 'appended|by_day|overwritten|batched' RETURNING name)
SELECT count(incmodel_drop(name, true)) FROM gone;
UPDATE src SET day = current_date - CASE id WHEN 0 THEN 300 ELSE 1 END WHERE id IN (0, 9);
CALL incmodel_build();
SELECT wrong(15);
SET incmodel.direct_write = off;
UPDATE src SET day = current_date - CASE id WHEN 9 THEN 300 ELSE 1 END WHERE id IN (0, 9);
CALL incmodel_build();
SELECT wrong(15);
RESET incmodel.direct_write;

-- The latest version of a key decides, also in a rebuild.  A row without a time stays.
CREATE TABLE versions AS SELECT * FROM (VALUES (1, 1, now()), (1, 2, now() - interval '9 days'), (2, 1, now()), (3, 1, NULL)) v (id, version, at);
SELECT incmodel_register('latest', 'TABLE versions', 'id', config => '{"latest_by": "version", "event_time": "at", "retention": "1 week"}');
SELECT inserted FROM run('latest');
SELECT id FROM latest ORDER BY id;
SELECT missing_rows, extra_rows FROM incmodel_verify('latest');

-- Totals outlive the rows that they came from.
CREATE TABLE events AS SELECT g AS id, current_date - g * 10 AS day, 1 AS v FROM generate_series(0, 4) g;
SELECT incmodel_register('recent', 'TABLE events', 'id', config => '{"partition_by": {"field": "day"}, "event_time": "day"}');
SELECT incmodel_register('totals', $$SELECT day, sum(v) FROM {{ ref('recent') }} GROUP BY 1$$, strategy => 'microbatch',
                         config => '{"event_time": "day", "batch_size": "day"}');
CALL incmodel_build('recent+');
SELECT incmodel_register('recent', 'TABLE events', 'id', config => '{"partition_by": {"field": "day"}, "event_time": "day", "retention": "15 days"}');
UPDATE events SET v = 2;
CALL incmodel_build('recent+');
CALL incmodel_full_refresh('recent');
CALL incmodel_build('totals');
SELECT current_date - day, sum FROM totals ORDER BY 1;

-- A model that tracks the target sees its rows go.
SELECT incmodel_register('counted', 'SELECT count(*) FROM recent', config => '{"track_changes": true}');
CALL incmodel_build('counted');
SELECT incmodel_register('recent', 'TABLE events', 'id', config => '{"partition_by": {"field": "day"}, "event_time": "day", "retention": "5 days"}');
CALL incmodel_build('recent counted');
TABLE counted;

-- A day's total stays when the cutoff lies within that day, and the upstream writes what is left of it.
CREATE TABLE clicks AS SELECT g AS id, (current_date - 5 + g * interval '3 hours')::timestamptz AS at FROM generate_series(0, 15) g;
CREATE FUNCTION keep_clicks(retention interval) RETURNS void LANGUAGE sql
RETURN incmodel_register('kept_clicks', 'TABLE clicks', 'id', config => jsonb_build_object('event_time', 'at', 'retention', retention));
SELECT keep_clicks('10 days');
SELECT incmodel_register('daily_clicks', $$SELECT at::date AS day, count(*) FROM {{ ref('kept_clicks') }} GROUP BY 1$$,
                         strategy => 'microbatch', config => '{"event_time": "day", "batch_size": "day"}');
SELECT mode FROM run('kept_clicks', 'daily_clicks');
SELECT keep_clicks(now() - (current_date - 5 + interval '6 hours'));
INSERT INTO clicks VALUES (20, current_date - 5 + interval '13 hours'), (21, current_date - 4 + interval '13 hours');
SELECT mode FROM run('kept_clicks', 'daily_clicks');
SELECT current_date - day, count FROM daily_clicks ORDER BY 1;

-- Nor do a lookback, a backfill or a rewind of a watermark replace it by what is left.
SELECT keep_clicks('10 days');
CALL incmodel_full_refresh('kept_clicks');
SELECT incmodel_register('daily_clicks', $$SELECT at::date AS day, count(*) FROM {{ ref('kept_clicks') }} GROUP BY 1$$,
                         strategy => 'microbatch', config => '{"event_time": "day", "batch_size": "day", "lookback": 7}'),
       incmodel_register('marked_clicks', $$SELECT at::date AS day, count(*) FROM {{ ref('kept_clicks') }} GROUP BY 1$$, 'day', watermark => 'day');
SELECT mode FROM run('daily_clicks', 'marked_clicks');
SELECT keep_clicks(now() - (current_date - 5 + interval '6 hours'));
INSERT INTO clicks VALUES (22, current_date - 4 + interval '14 hours');
CALL incmodel_full_refresh('kept_clicks');
SELECT mode FROM run('daily_clicks', 'marked_clicks');
SELECT mode FROM incmodel_run('daily_clicks', event_time_start => current_date - 9, event_time_end => current_date);
SELECT current_date - day, d.count, m.count FROM daily_clicks d FULL JOIN marked_clicks m USING (day) ORDER BY 1;

-- A window that outlasts its first rows could never be whole.
SELECT keep_clicks('1 microsecond');
SELECT mode FROM run('kept_clicks');
CALL fails($$SELECT incmodel_run('daily_clicks')$$);

-- A longer retention is a change of the query, unless the run can bring the rows back by itself.
CREATE TABLE days AS SELECT g AS id, current_date - g AS day FROM generate_series(0, 20) g;
CREATE FUNCTION keep_days(retention text) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(incmodel_register('days_' || name, 'TABLE days', config => config::jsonb || jsonb_build_object('event_time', 'day', 'retention', retention)))
        FROM (VALUES ('tracked', '{"track_changes": true}'), ('whole', '{"unique_key": "id"}'), ('marked', '{"unique_key": "id", "watermark": "day"}'),
                     ('batched', '{"strategy": "microbatch", "batch_size": "day"}')) m (name, config));
SELECT keep_days('5 days');
SELECT model, inserted FROM run('days_tracked', 'days_whole', 'days_marked');
SELECT mode FROM run('days_batched');
SELECT keep_days('10 days');
SELECT model, inserted FROM run('days_tracked', 'days_whole');
CALL fails($$SELECT incmodel_run('days_marked')$$);
SELECT model, kind FROM incmodel.problems WHERE model LIKE 'days%' AND kind = 'refusing' ORDER BY 1;
CALL incmodel_full_refresh('days_marked');
SELECT incmodel_keep_rows('days_batched');
SELECT mode FROM run('days_marked', 'days_batched');
SELECT (SELECT count(*) FROM days_marked), (SELECT count(*) FROM days_batched);

CALL fails($$SELECT incmodel_register('bad', 'TABLE src', 'id', config => '{"event_time": "day", "retention": "for ever"}')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', 'id', config => '{"event_time": "day", "retention": "-1 day"}')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', 'id', config => '{"event_time": "day", "retention": "6m"}')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', 'id', config => '{"retention": "1 day"}')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', config => '{"materialized": "view", "event_time": "day", "retention": "1 day"}')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', 'id', config => '{"event_time": "v", "retention": "1 day"}'), incmodel_run('bad')$$);
CALL fails($$SELECT incmodel_register('bad', 'TABLE src', 'id', config => '{"event_time": "day", "retention": "100000 years"}'), incmodel_run('bad')$$);

\set ECHO none
\i sql/include/teardown.psql
