-- dbt's own filter, on max() over the target.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE src AS SELECT g AS id, timestamp '2024-01-01' + g * interval '1 minute' AS at FROM generate_series(1, 5000) g;
CREATE INDEX ON src (at);
ANALYZE src;
CREATE TABLE forms (n serial, filter text);
INSERT INTO forms (filter) VALUES
    ('WHERE at > (SELECT max(at) FROM {{ this }})'),
    ($$WHERE at >= (SELECT coalesce(max(t.at), '1900-01-01') - interval '1 minute' FROM {{ this }} t)$$),
    ($$WHERE at > coalesce((SELECT max(at) FROM {{ this }} WHERE id % 2 = 0), '-infinity')$$),
    ('WHERE at > (SELECT latest FROM bound)'),
    (', bound WHERE at > latest');
SELECT count(incmodel_register('m' || n, format($$
    {%% if is_incremental() %%} WITH bound AS (SELECT max(at) AS latest FROM {{ this }}) {%% endif %%}
    SELECT src.* FROM src {%% if is_incremental() %%} %s {%% endif %%}$$, filter), 'id')) FROM forms;
SELECT sum(inserted) FROM forms, run('m' || n);
SELECT indexes('m1');

-- The planner knows the value, so it uses the source's index and never reads the target.
INSERT INTO src VALUES (5001, '2024-02-01'), (5002, '2024-01-01');
SELECT n, bool_or(line ~ 'src_at_idx') AS uses_index, bool_or(line ~ ' on m\d') AS reads_target
FROM forms, incmodel_explain('m' || n) line GROUP BY n ORDER BY n;
SELECT explained('m1');
SELECT r.* FROM forms, run('m' || n) r;

-- The value is the table's, whoever changed it.
DELETE FROM m1 WHERE id > 4990;
SELECT * FROM run('m1');

-- A NULL that nothing catches filters nothing.
TRUNCATE m1, m2, m3, m4, m5;
SELECT * FROM run('m1', 'm2', 'm3', 'm4', 'm5');
TRUNCATE m1;

SELECT incmodel_register('m1', $$SELECT * FROM src {% if is_incremental() %}
    WHERE at > (SELECT max(at) FROM {{ this }}) OR id = 1 {% endif %}$$, 'id');
SELECT * FROM run('m1');

-- Only max() and min() run ahead of the query: this one must not run at all.
SELECT incmodel_register('lazy', $$SELECT id, {% if is_incremental() %}
    CASE WHEN id < 0 THEN 1 / (SELECT count(*) FROM {{ this }} WHERE id < 0) END {% else %} NULL::bigint {% endif %} AS n FROM src$$, 'id');
SELECT * FROM run('lazy', 'lazy');

-- A correlated subquery is left alone.
CREATE TABLE readings (sensor int, at int);
INSERT INTO readings VALUES (1, 10), (2, 20);
SELECT incmodel_register('per_sensor', $$SELECT * FROM readings r {% if is_incremental() %}
    WHERE at > (SELECT max(at) FROM {{ this }} t WHERE t.sensor = r.sensor) {% endif %}$$);
SELECT * FROM run('per_sensor');
INSERT INTO readings VALUES (1, 15), (2, 15);
SELECT * FROM run('per_sensor');
SELECT * FROM per_sensor ORDER BY 1, 2;

-- An adopted table gets its index at the first run.
CREATE TABLE from_dbt AS TABLE src;
SELECT incmodel_register('from_dbt', $$SELECT * FROM src {% if is_incremental() %}
    WHERE at > (SELECT max(at) FROM {{ this }}) {% endif %}$$, config => '{"adopt": true}');
SELECT explained('from_dbt');
SELECT * FROM run('from_dbt');
SELECT indexes('from_dbt');

-- The idiom keeps its bound when the source's column gets another type than the target's.
CREATE TABLE loads (batch int, day date, v int);
INSERT INTO loads VALUES (1, '2024-01-01', 1), (2, '2024-01-02', 2);
SELECT count(incmodel_register(name, format($$SELECT * FROM loads {%% if is_incremental() %%}
    WHERE %1$s %2$s (SELECT max(%1$s) FROM {{ this }}) {%% endif %%}$$, col, op)))
FROM (VALUES ('by_number', 'batch', '>='), ('by_time', 'day', '>')) m (name, col, op);
SELECT model, inserted FROM run('by_number', 'by_time');
ALTER TABLE loads ALTER batch TYPE bigint, ALTER day TYPE timestamp;
INSERT INTO loads VALUES (2, '2024-01-02', 3);
SELECT model, inserted FROM run('by_number', 'by_time', 'by_number', 'by_time');

-- Where no mark can stand for max(), a tie is still neither lost nor appended twice.
CREATE TABLE lines (day text, n int, v int);
INSERT INTO lines VALUES ('2024-01-01', 1, 1), ('2024-01-02', 2, 2), ('2024-01-02', 2, 2);
SELECT count(incmodel_register(name, format($$SELECT * FROM lines {%% if is_incremental() %%}
    WHERE %1$s %2$s (SELECT max(%1$s) FROM {{ this }}) {%% endif %%} %3$s$$, col, op, ending)))
FROM (VALUES ('text_from', 'day', '>=', ''), ('text_after', 'day', '>', ''), ('limited', 'n', '>=', 'ORDER BY n LIMIT 9')) m (name, col, op, ending);
SELECT model, inserted FROM run('text_from', 'text_after', 'limited');
INSERT INTO lines VALUES ('2024-01-02', 2, 2), ('2024-01-02', 2, 3), ('2024-01-03', 3, 4);
SELECT model, inserted FROM run('text_from', 'text_after', 'limited', 'text_from', 'text_after', 'limited');
SELECT name, compare('TABLE ' || name, 'TABLE lines') FROM unnest('{text_from,text_after,limited}'::text[]) name;

-- That holds through casts, margins and coalesce(), and beside a test for NULL.
CREATE TABLE dated AS SELECT 1 AS id, '2024-01-02'::varchar(10) AS day UNION ALL SELECT 2, NULL;
CREATE TABLE filters (n serial, filter text);
INSERT INTO filters (filter) VALUES ('day > (SELECT max(day) FROM {{ this }})'), ($$day >= (SELECT coalesce(max(day), '') FROM {{ this }})$$),
    ('day::date > (SELECT max(day::date) FROM {{ this }})'), ('day::date > (SELECT max(day)::date - 3 FROM {{ this }})'),
    ('day > (SELECT max(day) FROM {{ this }}) OR day IS NULL');
SELECT count(incmodel_register('dated_' || n, format('SELECT * FROM dated {%% if is_incremental() %%} WHERE %s {%% endif %%}', filter))) FROM filters;
SELECT sum(inserted) FROM filters, run('dated_' || n, 'dated_' || n);
INSERT INTO dated VALUES (3, '2024-01-02');
SELECT n, inserted, compare('TABLE dated_' || n, 'TABLE dated') FROM filters, run('dated_' || n);

-- Under as_loaded, a tie must not take the place of its whole group.
SELECT incmodel_register('loaded', $$SELECT 1 AS k, max(day) AS day, sum(v) FROM lines {% if is_incremental() %}
    WHERE day > (SELECT max(day) FROM {{ this }}) {% endif %} GROUP BY 1$$, 'k', config => '{"as_loaded": true}');
SELECT model, inserted, updated FROM run('loaded', 'loaded');

-- The idiom's mark can be set back.
INSERT INTO src VALUES (6000, '2024-01-02');
SELECT incmodel_set_watermark('m4', timestamp '2024-01-02');
SELECT compare('SELECT id FROM m4 WHERE id = 6000', 'SELECT 6000') FROM run('m4');

-- A total that is appended cannot be replaced, so one that has grown is refused.
SELECT incmodel_register('totals', $$SELECT n, sum(v) FROM lines {% if is_incremental() %}
    WHERE n >= (SELECT max(n) FROM {{ this }}) {% endif %} GROUP BY n$$);
SELECT model, inserted FROM run('totals', 'totals');
INSERT INTO lines VALUES ('2024-01-03', 3, 5);
CALL fails($$SELECT run('totals')$$);

-- A first build tries out the other branch.
SELECT incmodel_register('renamed', $$SELECT id, at AS seen FROM src {% if is_incremental() %}
    WHERE at > (SELECT max(at) FROM {{ this }}) {% endif %}$$);
SELECT * FROM run('renamed');
SELECT incmodel_register('wider', 'SELECT id {% if is_incremental() %}, at {% endif %} FROM src', 'id');
SELECT * FROM run('wider', 'wider');
SELECT incmodel_register('narrower', 'SELECT id {% if not is_incremental() %}, at {% endif %} FROM src', 'id');
SELECT * FROM run('narrower');
CALL fails($$SELECT run('narrower')$$);

\set ECHO none
\i sql/include/teardown.psql
