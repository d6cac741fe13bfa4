-- A model's own filter: dbt's idiom gets a mark, and no filter splits a group.
\set ECHO none
\i sql/include/setup.psql

\pset tuples_only on
\pset format unaligned

CREATE TABLE src (id int PRIMARY KEY, k int, v int, at timestamp);
INSERT INTO src SELECT g, g % 3, 1, timestamp '2024-01-01' + g * interval '8 hours' FROM generate_series(0, 8) g;
CREATE FUNCTION own(name text, query text, filter text, config jsonb) RETURNS void LANGUAGE sql
RETURN incmodel_register(name, replace(query, '$filter', format('{%% if is_incremental() %%} WHERE %s {%% endif %%}', filter)), config => config);
CREATE FUNCTION is_right(name text) RETURNS boolean LANGUAGE sql RETURN (SELECT missing_rows + extra_rows = 0 FROM incmodel_verify(name));
CREATE FUNCTION reads_again(name text) RETURNS boolean LANGUAGE sql RETURN EXISTS (SELECT FROM explained(name) line WHERE line ~ '^Repaired');

-- dbt's idiom loses no tie, and no row after a future-dated one. Rows behind its bound stay out.
SELECT own(name, 'SELECT * FROM src $filter', filter, config::jsonb) FROM (VALUES
    ('merged', 'at > (SELECT max(at) FROM {{ this }})', '{"unique_key": "id"}'),
    ('strict', '(SELECT max(at) FROM {{ this }}) < at', '{}'),
    ('margin', $$at >= (SELECT coalesce(max(at), '1900-01-01') - interval '1 day' FROM {{ this }})$$, '{}')) m (name, filter, config);
INSERT INTO src VALUES (10, 0, 1, '2100-01-01');
SELECT model, inserted FROM run('merged', 'strict', 'margin');
INSERT INTO src VALUES (11, 0, 1, '2024-01-03 16:00'), (12, 0, 1, '2024-01-04'), (13, 0, 1, '2023-01-01');
SELECT model, inserted FROM run('merged', 'strict', 'margin', 'merged', 'strict', 'margin');
SELECT compare('TABLE ' || m, 'SELECT * FROM src WHERE id <> 13') FROM unnest('{merged,strict,margin}'::text[]) m;

-- Deleting the latest rows by hand rewinds it, with no index on the column.
DELETE FROM merged WHERE at > '2024-01-03';
SELECT inserted FROM run('merged');
SELECT indexes('merged');

-- Under append, a changed row that ">" would have skipped keeps its stored version.
UPDATE src SET v = 2 WHERE id = 12;
SELECT inserted FROM run('strict');
CALL fails($$SELECT run('margin')$$);
DELETE FROM src WHERE id >= 10;

-- A LIMIT, and totals that are appended, run as they are written.
SELECT own('paged', 'SELECT * FROM src $filter ORDER BY id LIMIT 4', 'id > (SELECT max(id) FROM {{ this }})', '{"unique_key": "id"}'),
       own('deltas', 'SELECT sum(v) AS v, max(at) AS at FROM src $filter HAVING count(*) > 0', 'at > (SELECT max(at) FROM {{ this }})', '{}');
SELECT model, inserted FROM run('paged', 'paged', 'paged', 'deltas', 'deltas');

-- Under any other filter, a group that would lose a row is read from the full query.
SELECT own(name, query, $$at >= '2024-01-02 12:00'$$, config::jsonb) FROM (VALUES
    ('total', 'SELECT at::date AS day, sum(v) FROM src $filter GROUP BY 1', '{"unique_key": "day"}'),
    ('groups', 'SELECT * FROM src $filter', '{"strategy": "delete+insert", "unique_key": "k"}'),
    ('parts', 'SELECT * FROM src $filter', '{"strategy": "insert_overwrite", "partition_by": {"field": "at"}}'),
    ('loaded', 'SELECT * FROM src $filter', '{"strategy": "delete+insert", "unique_key": "k", "as_loaded": true}')) m (name, query, config);
SELECT count(*) FROM run('total', 'groups', 'parts', 'loaded');
INSERT INTO src VALUES (20, 1, 5, '2024-01-02 20:00');
SELECT count(*) FROM run('total', 'groups', 'parts', 'loaded');
SELECT m, reads_again(m), is_right(m) FROM unnest('{total,groups,parts,loaded}'::text[]) m;

-- So it is for a model that leaves out what its target has; but one that adds to its totals means that.
SELECT own('missing', 'SELECT * FROM src $filter', 'id NOT IN (SELECT id FROM {{ this }})', '{"strategy": "delete+insert", "unique_key": "k"}');
CREATE TABLE inbox AS SELECT 1 AS k, 10 AS v;
SELECT incmodel_register('running', $$SELECT k, sum(v)::int AS v FROM (TABLE inbox
    {% if is_incremental() %} UNION ALL SELECT * FROM {{ this }} {% endif %}) r GROUP BY 1$$, 'k');
SELECT count(*) FROM run('missing', 'running');
INSERT INTO src VALUES (21, 2, 1, '2024-01-01');
UPDATE inbox SET v = 5;
SELECT count(*) FROM run('missing', 'running');
SELECT is_right('missing'), v FROM running;

-- A filter that would change the values of other rows, or of new ones, only says which rows to read.
CREATE TABLE people AS SELECT generate_series(0, 3) AS k;
CREATE TABLE visits AS SELECT g AS id, g % 3 AS k, 10 AS v, timestamp '2024-01-01' + g * interval '1 day' AS at FROM generate_series(1, 4) g;
ALTER TABLE visits ADD PRIMARY KEY (id);
CREATE TABLE shapes (name, query, key) AS VALUES
    ('padded', 'WITH r AS (SELECT * FROM visits $filter) SELECT p.k, r.id, r.at FROM people p LEFT JOIN r USING (k)', 'k'),
    ('padded_one', 'WITH r AS (SELECT * FROM visits $filter) SELECT p.k, r.at FROM people p LEFT JOIN r ON r.id = p.k + 2', 'k'),
    ('counted', 'WITH r AS (SELECT * FROM visits $filter) SELECT k, (SELECT count(*) FROM r WHERE r.k = p.k), (SELECT max(at) FROM r) AS at FROM people p', 'k'),
    ('absent', $$WITH r AS (SELECT * FROM visits $filter) SELECT k, timestamp '2024-01-05' AS at FROM people p WHERE NOT EXISTS (SELECT FROM r WHERE r.k = p.k)$$, 'k'),
    ('excepted', $$SELECT k, timestamp '2024-01-05' AS at FROM (TABLE people EXCEPT SELECT k FROM visits $filter) e$$, 'k'),
    ('summed', 'SELECT id, at, sum(v) OVER (PARTITION BY k ORDER BY at) FROM visits $filter', 'id'),
    ('grouped', 'SELECT k, sum(v), max(at) AS at FROM visits $filter GROUP BY k', 'k');
CREATE VIEW filtered AS SELECT concat_ws('_', name, n, left(strategy, 1)) AS name, query, filter,
    jsonb_strip_nulls(jsonb_build_object('strategy', strategy, 'unique_key', CASE WHEN strategy <> 'append' THEN key END)) AS config
FROM shapes, unnest('{merge,delete+insert,append}'::text[]) strategy, unnest(ARRAY[$$at > '2024-01-05'$$,
    'at > (SELECT max(at) FROM {{ this }})', 'at > (SELECT at FROM {{ this }} ORDER BY at DESC NULLS LAST LIMIT 1)']) WITH ORDINALITY f (filter, n)
WHERE (strategy <> 'append' OR name = 'summed') AND (strategy <> 'merge' OR name <> 'padded');
SELECT count(own(name, query, filter, config)) FROM filtered;
SELECT count(*), sum(inserted + updated + deleted) FILTER (WHERE mode = 'incremental') FROM filtered, run(name, name);
INSERT INTO visits VALUES (5, 1, 1, '2024-01-06');
SELECT count(*) FROM filtered, run(name, name);
SELECT name FROM filtered WHERE NOT is_right(name);

-- Rows that only the incremental branch returns are kept, and a total may be filtered by its own stored row.
SELECT incmodel_register('widened', $$SELECT id, sum(v) OVER (ORDER BY id) FROM visits
    WHERE {% if is_incremental() %} id > 5 {% else %} id <> 7 {% endif %}$$, 'id'),
    own('correlated', 'SELECT k, sum(v), max(at) AS at FROM visits s $filter GROUP BY k', 'at > (SELECT at FROM {{ this }} t WHERE t.k = s.k)', '{"unique_key": "k"}');
SELECT count(*) FROM run('widened', 'correlated');
INSERT INTO visits VALUES (6, 1, 2, '2024-01-07'), (7, 1, 4, '2024-01-08');
SELECT count(*) FROM run('widened', 'correlated');
SELECT is_right('correlated'), array_agg(sum ORDER BY id) FROM widened;

-- Nor is a row lost whose key depends on the filter, or is made up.
SELECT own('sessions', 'SELECT id, min(at) OVER (PARTITION BY k) AS began FROM visits $filter', 'id > 7', '{"strategy": "delete+insert", "unique_key": "began"}'),
       own('made_up', 'WITH r AS (SELECT * FROM visits $filter) SELECT gen_random_uuid() AS u, k FROM people p WHERE k NOT IN (SELECT k FROM r)', 'id > 7', '{"unique_key": "u"}');

-- Append adds no copy of a row that its filter returns again, if a key shows that it is one.
SELECT own('overlapping', 'SELECT id, at FROM visits $filter', $$at > '2024-01-04'$$, '{}'),
       own('keyless', 'SELECT k FROM inbox $filter', 'k > 0', '{}');
SELECT model, inserted FROM run('sessions', 'made_up', 'overlapping', 'overlapping', 'keyless');
INSERT INTO visits VALUES (8, 1, 0, '2024-01-09');
SELECT model, inserted FROM run('sessions', 'made_up', 'overlapping', 'keyless');

-- Under the idiom, a row joins the session that it has in the full query, and one with a made-up key is not read twice.
SELECT own('joining', 'SELECT id, at, min(at) OVER (PARTITION BY k) AS began FROM visits $filter', 'at > (SELECT max(at) FROM {{ this }})', '{"strategy": "delete+insert", "unique_key": "began"}'),
       own('numbered', 'SELECT gen_random_uuid() AS u, id, at FROM visits $filter', 'at > (SELECT max(at) FROM {{ this }})', '{"unique_key": "u"}');
SELECT model, inserted FROM run('joining', 'numbered');
INSERT INTO visits VALUES (9, 2, 0, '2024-01-10');
SELECT model, inserted, is_right(model) FROM run('joining', 'numbered', 'numbered');
SELECT incmodel_register('marked_at_random', 'SELECT gen_random_uuid() AS u, at FROM visits', 'u', watermark => 'at');
CALL fails($$SELECT run('marked_at_random')$$);

-- A key that is numbered, or named after a first event, is the one that the full query gives the row.
CREATE TABLE clicks AS SELECT g % 2 AS k, timestamp '2024-01-01' + g * interval '6 hours' AS at FROM generate_series(0, 15) g;
CREATE VIEW keyed AS SELECT name || '_' || left(strategy, 1) AS name, query, jsonb_build_object('strategy', strategy, 'unique_key', key::jsonb) AS config
FROM unnest('{merge,delete+insert}'::text[]) strategy, (VALUES
    ('nth', 'SELECT k, row_number() OVER (PARTITION BY k ORDER BY at) AS n, at FROM clicks $filter', '["k", "n"]'),
    ('stays', $$SELECT k || '|' || n AS id, min(at), count(*) FROM (SELECT *, dense_rank() OVER (PARTITION BY k ORDER BY at::date) AS n
        FROM clicks $filter) c GROUP BY k, n$$, '"id"'),
    ('first', 'SELECT k, min(at) AS began, count(*) FROM clicks $filter GROUP BY k, at::date', '["k", "began"]'),
    ('days', $$SELECT *, sum(n) OVER (ORDER BY day) FROM (SELECT date_trunc('day', at) AS day, min(at), count(*) AS n
        FROM clicks $filter GROUP BY 1) d$$, '"day"')) m (name, query, key);
SELECT count(own(name, query, $$at >= '2024-01-03 12:00'$$, config)) FROM keyed;
SELECT count(*), sum(inserted + updated + deleted) FILTER (WHERE mode = 'incremental') FROM keyed, run(name, name);
INSERT INTO clicks VALUES (1, '2024-01-04 23:00'), (1, '2024-01-06');
SELECT name, inserted + updated > 0, is_right(name) FROM keyed, run(name) ORDER BY 1;

-- A version that an earlier run has loaded is no duplicate of its key's next one.  Two new versions are.
CREATE TABLE landing AS SELECT g AS id, 'new' AS status, timestamptz '2024-01-01' AS at, '2024-01-01' AS day FROM generate_series(1, 2) g;
SELECT own(name, 'SELECT * FROM landing $filter', format('%1$s > (SELECT max(%1$s) FROM {{ this }})', stamp), config::jsonb) FROM (VALUES
    ('upsert', 'at', '{"unique_key": "id"}'),
    ('by_text', 'day', '{"unique_key": "id"}'),
    ('tested', 'at', '{"unique_key": "id", "strategy": "delete+insert", "tests": [{"unique": {"column_name": "id"}}]}')) m (name, stamp, config);
SELECT count(*) FROM run('upsert', 'by_text', 'tested');
INSERT INTO landing VALUES (1, 'paid', now(), '2024-01-02');
SELECT count(*) FROM run('upsert', 'by_text', 'tested');
INSERT INTO landing VALUES (1, 'sent', now(), '2024-01-03');
SELECT count(*) FROM run('upsert', 'by_text', 'tested', 'upsert', 'by_text', 'tested');
SELECT id, status, count(*) FROM (TABLE upsert UNION ALL TABLE by_text UNION ALL TABLE tested) t GROUP BY 1, 2 ORDER BY 1;
INSERT INTO landing VALUES (2, 'paid', now(), '2024-01-04');
INSERT INTO landing VALUES (2, 'sent', now(), '2024-01-05');
CALL fails($$SELECT run('upsert')$$);

-- A template may ask the database, or the flags, in place of is_incremental().
SELECT incmodel_register('asking', $$SELECT * FROM landing {% if is_incremental() and execute %}
    WHERE at > '{{ run_query("SELECT max(at) FROM " ~ this).columns[0].values()[0] }}' {% endif %}$$),
    incmodel_register('flagged', $${{ config(materialized='incremental') }} SELECT * FROM clicks
    {% if adapter.get_relation(this.database, this.schema, this.name) and not flags.FULL_REFRESH %} WHERE at > (SELECT max(at) FROM {{ this }}) {% endif %}$$);
SELECT model, inserted, is_right(model) FROM run('asking', 'flagged', 'asking', 'flagged');

-- With a margin, ">" reads rows again, so others in their place are not passed over in silence.
CREATE TABLE staged AS SELECT date '2024-01-02' AS day, 'a' AS item;
SELECT own('margin_after', 'SELECT * FROM staged $filter', 'day > (SELECT max(day) - 3 FROM {{ this }})', '{}');
SELECT inserted FROM run('margin_after', 'margin_after');
UPDATE staged SET item = 'b';
CALL fails($$SELECT run('margin_after')$$);

-- A cast of the column hides no margin, and a cast of max() is none.
CREATE TABLE stamped AS SELECT timestamp '2024-01-02 10:00' AS at, 'a' AS item;
SELECT own('cast_column', 'SELECT at::date AS day, item FROM stamped $filter', 'at::date > (SELECT max(day) - 3 FROM {{ this }})', '{}'),
       own('cast_max', 'SELECT * FROM stamped $filter', $$at > (SELECT max(at)::timestamptz AT TIME ZONE 'UTC' FROM {{ this }})$$, '{"timezone": "UTC"}');
SELECT inserted FROM run('cast_column', 'cast_max');
UPDATE stamped SET item = 'b';
SELECT inserted FROM run('cast_max');
CALL fails($$SELECT run('cast_column')$$);

-- A surrogate key's rows are found by the column that it is made of.
CREATE TABLE many AS SELECT generate_series(1, 3000) AS id;
ALTER TABLE many ADD PRIMARY KEY (id);
ANALYZE many;
SELECT own('surrogate', 'WITH r AS (SELECT * FROM many $filter) SELECT md5(a.id::text) AS sk, a.id, b.id AS same FROM r a LEFT JOIN r b ON b.id = a.id', 'id > 2999', '{"unique_key": "sk"}');
SELECT inserted FROM run('surrogate');
INSERT INTO many VALUES (3001);
CREATE VIEW fetched AS SELECT seq_tup_read + idx_tup_fetch AS rows FROM pg_stat_xact_user_tables WHERE relid = 'many'::regclass;
BEGIN;
SELECT rows AS before FROM fetched \gset
SELECT inserted FROM run('surrogate');
SELECT rows - :before < 100, reads_again('surrogate') FROM fetched;
COMMIT;

-- Nothing is read twice if the filter falls between the groups, or a key has one row.
CREATE TABLE bare AS TABLE src;
CREATE TABLE forms (n serial, query text, filter text, config jsonb);
INSERT INTO forms (query, filter, config) VALUES
    ('SELECT at::date AS day, sum(v) FROM src $filter GROUP BY 1', $$at >= date '2024-01-02'$$, '{"unique_key": "day"}'),
    ('SELECT at::date AS day, sum(v) FROM src $filter GROUP BY 1', $$at > date '2024-01-02'$$, '{"unique_key": "day"}'),
    ('SELECT at::date AS day, sum(v) FROM src $filter GROUP BY 1', 'at::date >= (SELECT max(day) FROM {{ this }})', '{"unique_key": "day"}'),
    ('SELECT k, sum(v) FROM src $filter GROUP BY 1', 'k IN (SELECT k FROM bare)', '{"unique_key": "k"}'),
    ('SELECT * FROM src $filter', 'at >= (SELECT max(at)::date FROM bare)', '{"strategy": "insert_overwrite", "partition_by": {"field": "at"}}'),
    ('SELECT * FROM src $filter', 'at >= (SELECT max(at)::date FROM bare)', '{"strategy": "insert_overwrite", "partition_by": {"field": "at", "granularity": "month"}}'),
    ('SELECT * FROM src $filter', 'v > 1', '{"strategy": "delete+insert", "unique_key": "id"}'),
    ('SELECT * FROM bare $filter', 'v > 1', '{"strategy": "delete+insert", "unique_key": "id"}'),
    ('SELECT * FROM bare $filter', 'v > 1', '{"strategy": "delete+insert", "unique_key": "id", "tests": [{"unique": {"column_name": "id"}}]}'),
    ('SELECT DISTINCT ON (k) * FROM bare $filter ORDER BY k, at DESC', 'at > (SELECT max(at) FROM {{ this }})', '{"unique_key": "k"}'),
    ('SELECT DISTINCT ON (k) * FROM bare $filter ORDER BY k, at', 'at > (SELECT max(at) FROM {{ this }})', '{"unique_key": "k"}');

-- So has a surrogate key, unless its values can run into each other or make it NULL.
INSERT INTO forms (query, filter, config)
SELECT format('SELECT %s AS sk FROM (SELECT k, v FROM src $filter GROUP BY k, v) g', key), 'k IN (SELECT k FROM bare)', '{"strategy": "delete+insert", "unique_key": "sk"}'::jsonb
FROM unnest(ARRAY[$${{ dbt_utils.generate_surrogate_key(['k', 'v']) }}$$, $$concat(k, '-', v)$$, $$md5(coalesce(k::text, '') || '|' || coalesce(v::text, ''))$$,
                  'concat(k, v)', $$k || '-' || v$$, 'md5(k::text)', $$concat(k, '-', v, '-', chr(65 + k))$$]) key
UNION ALL SELECT format('SELECT %s AS sk FROM src $filter', key), 'v > 1', '{"strategy": "delete+insert", "unique_key": "sk"}'::jsonb
FROM unnest(ARRAY['id::varchar', $$'order ' || id$$, 'id::varchar(1)']) key;
SELECT count(own('f' || n, query, filter, config)) FROM forms;
SELECT count(*) FROM forms, run('f' || n);
SELECT n, CASE WHEN query ~ ' AS sk' THEN substring(query FROM 'SELECT (.*) AS sk') ELSE filter END, reads_again('f' || n) FROM forms ORDER BY n;

-- A row that moves to another partition leaves the old one.
CREATE TABLE moving (id int PRIMARY KEY, day date, at timestamp);
INSERT INTO moving SELECT g, date '2024-01-01' + g, timestamp '2024-01-01' + g * interval '1 hour' FROM generate_series(1, 3) g;
SELECT own('moved', 'SELECT * FROM moving $filter', 'at > (SELECT max(at) FROM {{ this }})', '{"strategy": "insert_overwrite", "partition_by": "day"}');
SELECT inserted FROM run('moved');
UPDATE moving SET day = '2024-02-01', at = '2024-02-01' WHERE id = 1;
SELECT inserted, deleted, is_right('moved') FROM run('moved');

-- Totals cost their latest groups, also with a surrogate key, another condition, or a watermark on their day.
CREATE TABLE long AS SELECT g % 5 AS k, timestamp '2020-01-01' + g * interval '1 hour' AS at FROM generate_series(1, 20000) g;
CREATE INDEX ON long (at);
ANALYZE long;
CREATE FUNCTION reads_little(query text, filter text, config jsonb, OUT result text) LANGUAGE plpgsql AS $$
DECLARE
    counter text := $q$SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relid = 'long'::regclass$q$;
    before bigint;
    after bigint;
BEGIN
    PERFORM own('totals', query, filter, config), incmodel_run('totals'), incmodel_run('totals');
    INSERT INTO long SELECT 1, max(at) FROM long;
    EXECUTE counter INTO before;
    PERFORM incmodel_run('totals');
    EXECUTE counter INTO after;
    result := format('%s %s', after - before < 1000, is_right('totals'));
    PERFORM incmodel_drop('totals', true);
END $$;
SELECT reads_little(query, filter, config::jsonb) FROM (VALUES
    ($$SELECT md5(d::text || k) AS id, * FROM (SELECT at::date AS d, k, count(*) FROM long $filter GROUP BY 1, 2) t$$,
     'at >= (SELECT max(d) FROM {{ this }})', '{"unique_key": "id"}'),
    ($$SELECT md5(d::text || k) AS id, * FROM (SELECT at::date AS d, k, count(*), max(at) AS at FROM long GROUP BY 1, 2) t$$,
     '', '{"unique_key": "id", "watermark": "at"}'),
    ($$SELECT date_trunc('hour', at) AS h, count(*) FROM long $filter GROUP BY 1$$, 'k > -1 AND at >= (SELECT max(h) FROM {{ this }})', '{"unique_key": "h"}'),
    ($$SELECT at::date AS d, count(*) FROM long GROUP BY 1$$, '', '{"unique_key": "d", "watermark": "d"}')) m (query, filter, config);

\set ECHO none
\i sql/include/teardown.psql
