-- Watermarks, lookback and harmless re-reads.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE src (id int, at timestamptz);
INSERT INTO src VALUES (1, '2024-01-10'), (2, NULL);
SELECT incmodel_register('m', 'TABLE src', 'id', watermark => 'at', lookback => '2 days');
SELECT * FROM run('m');
SELECT mark('m');

-- Ties, NULLs and the lookback are read; what is older is not.
INSERT INTO src VALUES (3, '2024-01-10'), (4, NULL), (5, '2024-01-08'), (6, '2024-01-07 23:59');
SELECT explained('m');
SELECT * FROM run('m');
SELECT compare('TABLE m', 'TABLE src');

-- A future date is loaded, but does not carry the mark.
INSERT INTO src VALUES (7, '2999-01-01'), (8, 'infinity'), (9, '2024-02-01');
SELECT * FROM run('m');
SELECT mark('m');

-- Setting the mark.
SELECT incmodel_set_watermark('m', date '2024-01-09');
SELECT * FROM run('m');
SELECT read_from FROM incmodel.runs ORDER BY run_id DESC LIMIT 1;
SET timezone = 'Asia/Tokyo';
SELECT incmodel_set_watermark('m', '2024-03-01 12:00');
SET timezone = 'UTC';
SELECT * FROM run('m');
SELECT mark('m');
SELECT incmodel_set_watermark('m', NULL);
SELECT * FROM run('m');
CALL fails($$SELECT incmodel_set_watermark('m', 'soon')$$);
CALL fails($$SELECT incmodel_set_watermark('m', 20240131)$$);
CALL fails($$SELECT incmodel_set_watermark('m', 'infinity')$$);
SELECT incmodel_register('unbuilt', 'TABLE src', watermark => 'id'), incmodel_register('plain', 'TABLE src');
CALL fails($$SELECT incmodel_set_watermark('unbuilt', 1)$$);
CALL fails($$SELECT incmodel_set_watermark('plain', 1)$$);

-- An emptied target, a rebuild and another column each start afresh.
DELETE FROM m;
SELECT * FROM run('m');
DELETE FROM src WHERE id = 9;
CALL incmodel_full_refresh('m');
SELECT mark('m');
SELECT incmodel_register('m', 'TABLE src', 'id', watermark => 'id');
SELECT * FROM run('m');
SELECT mark('m');

-- Every type, at its edges.
CREATE DOMAIN moment AS timestamp(0);
CREATE TABLE kinds (id int, a smallint, b numeric, c float8, d date, e moment);
INSERT INTO kinds VALUES (1, -32767, 1.5, 0.1, '2024-01-10', '2024-01-10 10:00'),
                         (2, -32768, 'NaN', 'Infinity', '-infinity', 'infinity');
SELECT count(incmodel_register('k' || c, 'TABLE kinds', 'id', watermark => c, lookback => l))
FROM (VALUES ('a', '5'), ('b', '0.25'), ('c', '1'), ('d', '36 hours'), ('e', '1 month')) v (c, l);
SELECT sum(inserted) FROM run('ka', 'kb', 'kc', 'kd', 'ke');
SELECT sum(unchanged) FROM run('ka', 'kb', 'kc', 'kd', 'ke');
SELECT model, mark(model), read_from, rows_unchanged FROM incmodel.runs
WHERE model LIKE 'k_' AND mode = 'incremental' ORDER BY 1;

-- The bound is a constant: it reaches the source's index, and prunes its partitions.
CREATE TABLE parts (id int, day date NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE parts_old PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE parts_new PARTITION OF parts FOR VALUES FROM ('2024-01-01') TO (MAXVALUE);
INSERT INTO parts SELECT g, date '2010-01-01' + g FROM generate_series(1, 6000) g WHERE g < 6000;
CREATE INDEX ON parts (day);
ANALYZE parts;
SELECT incmodel_register('pruned', 'TABLE parts', 'id', watermark => 'day');
SELECT inserted FROM run('pruned');
SELECT bool_or(line ~ 'parts_new_day_idx') AS uses_index, bool_or(line ~ 'parts_old') AS reads_old
FROM incmodel_explain('pruned') line;

-- A template that places the filter itself.
CREATE TABLE sales (day date, n int);
INSERT INTO sales VALUES ('2024-01-01', 1), ('2024-01-02', 2);
SELECT incmodel_register('daily', 'SELECT day, sum(n) FROM sales WHERE day >= {{ watermark() }} - 1 GROUP BY 1', 'day', watermark => 'day'),
       incmodel_register('by_n', 'SELECT * FROM sales WHERE n > {{ watermark() }} - 1', watermark => 'n');
SELECT incmodel_compile('daily'), incmodel_compile('by_n') \gx
SELECT * FROM run('daily', 'by_n');
INSERT INTO sales VALUES ('2024-01-01', 3);
SELECT incmodel_compile('daily'), incmodel_compile('by_n'), incmodel_compile('daily', full_refresh => true) \gx
SELECT * FROM run('daily', 'by_n');
SELECT compare('TABLE daily', 'SELECT day, sum(n) FROM sales GROUP BY 1'), compare('TABLE by_n', 'TABLE sales');
CALL fails($$SELECT incmodel_register('bad', 'SELECT nope, n FROM sales WHERE n > {{ watermark() }}', watermark => 'n');
             SELECT incmodel_run('bad')$$);

-- append counts equal rows, and overlooks what is volatile, through views and CTEs.
CREATE TABLE clicks (day date, what text);
INSERT INTO clicks VALUES ('2024-01-05', 'a'), ('2024-01-05', 'a'), (NULL, 'n');
CREATE VIEW stamped AS SELECT *, clock_timestamp() AS seen FROM clicks;
CREATE FUNCTION shout(text) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN upper($1); END';
SELECT incmodel_register('appended', $$
    WITH s AS (SELECT *, current_date AS today FROM stamped)
    SELECT day, shout(what) AS what, date_trunc('month', day::timestamptz) AS month, seen, today,
           (SELECT random()) AS luck, {{ var('batch', 0) }} AS batch FROM s$$,
    watermark => 'day', config => '{"volatile_columns": "batch"}');
SELECT * FROM run('appended');
SELECT explained('appended');
TRUNCATE clicks;
INSERT INTO clicks VALUES ('2024-01-05', 'b'), ('2024-01-05', 'a'), ('2024-01-05', 'a'), (NULL, 'n'), (NULL, 'n');
SELECT rows_inserted, rows_unchanged FROM incmodel_run('appended', vars => '{"batch": 1}');
SELECT day, what, batch FROM appended ORDER BY 1, 2, 3;

-- A window's ordering can be volatile too. A difference that has no such excuse is an error.
SELECT incmodel_register('shuffled', 'SELECT *, row_number() OVER (PARTITION BY day ORDER BY random()) FROM clicks', watermark => 'day');
SELECT * FROM run('shuffled', 'shuffled');
UPDATE clicks SET what = 'c' WHERE what = 'b';
CALL fails($$SELECT run('shuffled')$$);

-- delete+insert never replaces a group by the part of it that is new.
CREATE TABLE lines (order_id int, item text, at date);
INSERT INTO lines VALUES (1, 'a', '2024-01-01'), (1, 'b', NULL), (2, 'c', '2024-01-01'), (NULL, 'd', '2024-01-01'), (3, 'e', '2024-01-02');
SELECT incmodel_register('filtered', 'TABLE lines', 'order_id', 'delete+insert', 'at'),
       incmodel_register('placed', 'SELECT * FROM lines {% if is_incremental() %} WHERE at >= {{ watermark() }} {% endif %}',
                         'order_id', 'delete+insert', 'at');
SELECT * FROM run('filtered', 'placed');
INSERT INTO lines VALUES (1, 'f', '2024-01-03'), (NULL, 'g', '2024-01-03');
SELECT * FROM run('filtered', 'placed');
SELECT compare('TABLE filtered', 'TABLE lines'), compare('TABLE placed', 'TABLE lines');

-- Nor does a template's own filter; but what else its branch takes from the target is kept.
SELECT incmodel_register('own_filter', $$SELECT * FROM lines {% if is_incremental() %}
           WHERE at > (SELECT max(at) FROM {{ this }}) {% endif %}$$, 'order_id', 'delete+insert', 'at'),
       incmodel_register('own_state', $$SELECT *, {% if is_incremental() %} (SELECT count(*) FROM {{ this }}) {% else %} 0::bigint {% endif %} AS seen
           FROM lines WHERE at >= {{ watermark() }}$$, 'order_id', 'delete+insert', 'at');
SELECT * FROM run('own_filter', 'own_state');
INSERT INTO lines VALUES (2, 'h', '2024-01-04');
SELECT * FROM run('own_filter', 'own_state');
SELECT compare('TABLE own_filter', 'TABLE lines');
SELECT item, seen FROM own_state WHERE order_id = 2 ORDER BY 1;

-- The second read is saved only where a key provably has one row.
CREATE TABLE keyed (id int PRIMARY KEY, nullable int UNIQUE, at date);
INSERT INTO keyed VALUES (1, 1, '2024-01-01');
CREATE TABLE shapes (n serial, query text);
INSERT INTO shapes (query) VALUES
    ('WITH k AS (TABLE keyed) SELECT id, at FROM k'), ('SELECT order_id AS id, max(at) AS at FROM lines GROUP BY 1'),
    ('SELECT DISTINCT ON (order_id) order_id AS id, at FROM lines'), ('SELECT nullable AS id, at FROM keyed'),
    ('SELECT id / 2 AS id, at FROM keyed'), ('SELECT id, lines.at FROM keyed, lines'),
    ('SELECT id, at, generate_series(1, 2) FROM keyed'), ('SELECT id, at FROM keyed UNION ALL SELECT id, at FROM keyed');
SELECT count(incmodel_register('s' || n, query, 'id', 'delete+insert', 'at', config => '{"as_loaded": true}')) FROM shapes;
SELECT count(*) FROM shapes, run('s' || n);
SELECT query, EXISTS (SELECT FROM explained('s' || n) line WHERE line ~ 'each touched') AS reads_twice FROM shapes;

-- Each upstream model under a UNION has a mark of its own, and the highest is shown. Under as_loaded, a
-- mark does not pass that of an upstream model that its column comes from.
CREATE TABLE east AS SELECT 1 AS id, date '2024-01-20' AS at;
CREATE TABLE west AS SELECT 2 AS id, date '2024-01-05' AS at;
SELECT incmodel_register('up_east', 'TABLE east', 'id', watermark => 'at'),
       incmodel_register('up_west', 'TABLE west', 'id', watermark => 'at'),
       incmodel_register('both', 'TABLE up_east UNION ALL TABLE up_west', 'id', watermark => 'at'),
       incmodel_register('joined', 'SELECT e.* FROM up_east e, up_west w WHERE w.id = 2', 'id', watermark => 'at', config => '{"as_loaded": true}'),
       incmodel_register('capped', 'TABLE up_east UNION ALL TABLE up_west', 'id', watermark => 'at', config => '{"as_loaded": true}');
SELECT count(*) FROM run('up_east', 'up_west', 'both', 'joined', 'capped');
SELECT mark('both'), mark('joined'), mark('capped');
INSERT INTO west VALUES (3, '2024-01-06');
SELECT * FROM run('up_west', 'both');

\set ECHO none
\i sql/include/teardown.psql
