-- Nothing that one incremental model writes is missed by the next.
\set ECHO none
\i sql/include/setup.psql

\pset tuples_only on
\pset format unaligned

CREATE TABLE src AS SELECT g AS id, 0 AS v, timestamptz '2024-01-01 12:00' + g * interval '1 month' AS at,
                           timestamptz '2024-01-01' + g * interval '1 day' AS stamp FROM generate_series(1, 6) g;
SELECT incmodel_register('up', 'TABLE src', 'id', watermark => 'stamp', lookback => '3 days');
SELECT count(incmodel_register(name, query, config => config::jsonb)) FROM (VALUES
    ('marked', $$TABLE {{ ref('up') }}$$, '{"unique_key": "id", "watermark": "stamp"}'),
    ('by_event', $$SELECT id, v, at::date AS day FROM {{ ref('up') }}$$, '{"unique_key": "id", "watermark": "day"}'),
    ('months', $$SELECT date_trunc('month', at) AS at, sum(v) FROM {{ ref('up') }} GROUP BY 1$$,
     '{"strategy": "microbatch", "event_time": "at", "batch_size": "month"}'),
    ('pasted', $$SELECT * FROM {{ ref('up') }} {% if is_incremental() %} WHERE stamp > (SELECT max(stamp) FROM {{ this }}) {% endif %}$$,
     '{"unique_key": "id"}'),
    ('loaded', $$TABLE {{ ref('up') }}$$, '{"unique_key": "id", "watermark": "stamp", "as_loaded": true}')) m (name, query, config);
CREATE FUNCTION readers() RETURNS TABLE (model text, written bigint, unchanged bigint) LANGUAGE sql
AS $$ SELECT model, inserted + updated, unchanged FROM run('marked', 'by_event', 'months', 'pasted', 'loaded') $$;
SELECT inserted FROM run('up');
SELECT * FROM readers();

-- Registering the upstream again, as each deploy does, writes none of its rows.
SELECT incmodel_register('up', 'TABLE src', 'id', watermark => 'stamp', lookback => '3 days');
SELECT updated FROM run('up');
SELECT m, line FROM unnest('{marked,months}'::text[]) m, explained(m) line WHERE line ~ '^(Repaired|Reads)';

-- What the upstream's lookback finds is read again, and no more. A model with its own filter is not rewound.
UPDATE src SET v = 1 WHERE id = 4;
SELECT updated FROM run('up');
SELECT m, line FROM unnest('{marked,months}'::text[]) m, explained(m) line WHERE line ~ '^(Repaired|Reads)';
SELECT * FROM readers();
SELECT * FROM readers();
SELECT count(*) FROM incmodel.rewind;

-- Late events reopen their own windows, and not those between them. Unread runs add up to one row for each reader.
UPDATE src SET v = 2, stamp = '2024-02-01' WHERE id = 1;
SELECT updated FROM run('up');
UPDATE src SET v = 2, stamp = '2024-02-02' WHERE id = 5;
SELECT updated FROM run('up');
SELECT count(*) FROM incmodel.rewind;
SELECT * FROM readers();

-- After a full refresh all is read again, but a window that the upstream no longer has stays.
UPDATE src SET v = 3;
DELETE FROM src WHERE id = 2;
CALL incmodel_full_refresh('up');
SELECT * FROM readers();
SELECT count(*), sum(sum) FROM months;

-- A run of the upstream that does not know of a new reader counts as having written anywhere.
SELECT incmodel_register('late', $$TABLE {{ ref('up') }}$$, 'id', watermark => 'stamp');
SELECT inserted FROM run('late');
UPDATE incmodel.follower SET seen_revision = seen_revision - 1;
SELECT unchanged FROM run('late', 'late');

-- A reader refuses an unlogged upstream that has lost its rows.
SELECT incmodel_register('fast', 'TABLE src', 'id', watermark => 'stamp', config => '{"unlogged": true}'),
       incmodel_register('slow', $$TABLE {{ ref('fast') }}$$, config => '{"strategy": "microbatch", "event_time": "at", "batch_size": "year"}');
SELECT count(*) FROM run('fast', 'slow');
TRUNCATE fast;
CALL fails($$SELECT run('slow')$$);
SELECT model, deleted FROM run('fast', 'slow');

-- Nothing is left of a reader that is dropped, or that stops following.
SELECT count(incmodel_drop(m)) FROM unnest('{by_event,months,late,slow}'::text[]) m;
SELECT incmodel_register('marked', $$TABLE {{ ref('up') }}$$, config => '{"materialized": "table"}');
SELECT mode FROM run('marked');
SELECT count(*) FROM incmodel.follower;

\set ECHO none
\i sql/include/teardown.psql
