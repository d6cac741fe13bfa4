-- A tracked model's runs: what makes them recompute, and what they refuse.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE src (id serial PRIMARY KEY, kind text, amount int, secret text);
INSERT INTO src (kind, amount) SELECT 'k' || g % 3, g FROM generate_series(1, 9) g;
INSERT INTO src (kind, amount) VALUES ('k1', 5);
UPDATE src SET kind = NULL, amount = 0 WHERE id = 2;
SELECT track('doubled', 'SELECT id, 2 * amount AS twice FROM src', '{"unique_key": "id"}');
SELECT follow('doubled');

-- A changed query, var or function is recomputed whole, and so is an emptied target.
CREATE FUNCTION scale(int) RETURNS int IMMUTABLE RETURN $1 * 2;
SELECT track('doubled', $$SELECT id, scale(amount) AS twice, {{ var('n', 1) }} AS n FROM src$$, '{"unique_key": "id"}');
SELECT follow('doubled');
CREATE OR REPLACE FUNCTION scale(int) RETURNS int IMMUTABLE RETURN $1 * 3;
SELECT follow('doubled');
SELECT rows_updated FROM incmodel_run('doubled', vars => '{"n": 2}');
SELECT follow('doubled');
TRUNCATE doubled;
SELECT follow('doubled');
CALL incmodel_full_refresh('doubled');
SELECT follow('doubled');

-- So is a changed function that it calls through others, an aggregate, or a type.
CREATE FUNCTION "Quoted body"(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN SCALE($1); END';
CREATE FUNCTION parsed_body(int) RETURNS int IMMUTABLE RETURN "Quoted body"($1);
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 0);
CREATE TYPE inner_part AS (a int);
CREATE TYPE outer_part AS (parts inner_part[]);
CREATE DOMAIN doomed AS int;
CREATE TABLE whole AS SELECT 1 AS id, 2::doomed AS extra;
SELECT track('indirect', $$SELECT id, total(parsed_body(id)), to_jsonb(whole) AS whole,
    to_jsonb(jsonb_populate_record(NULL::outer_part, '{"parts": [{"a": 1, "b": 2}]}')) AS parts FROM whole GROUP BY id, 3$$);
SELECT follow('indirect');
SELECT follow('indirect');
CREATE OR REPLACE FUNCTION scale(int) RETURNS int IMMUTABLE RETURN $1 * 4;
SELECT follow('indirect');
CREATE OR REPLACE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 10);
SELECT follow('indirect');
ALTER TYPE inner_part ADD ATTRIBUTE b int;
SELECT follow('indirect');
DROP DOMAIN doomed CASCADE;
SELECT follow('indirect');
TABLE indirect;
CREATE SCHEMA apart;
CREATE TYPE apart.pair AS (a int, b int);
CREATE TYPE mood AS ENUM ('calm');
CREATE FUNCTION plus$1(int, int) RETURNS int IMMUTABLE RETURN $1 + $2;
CREATE OPERATOR ### (function = plus$1, leftarg = int, rightarg = int);
CREATE FUNCTION busy(x int, OUT pair jsonb, OUT feeling mood) IMMUTABLE LANGUAGE sql
AS $$SELECT to_jsonb(ROW(x, x ### 1)::apart.pair), enum_first(NULL::mood)$$;
SELECT track('bodied', 'SELECT id, to_jsonb(busy(id)) FROM whole');
SELECT follow('bodied');
CREATE OR REPLACE FUNCTION plus$1(int, int) RETURNS int IMMUTABLE RETURN $1 + $2 + 1;
SELECT follow('bodied');
ALTER TYPE apart.pair RENAME ATTRIBUTE a TO z;
SELECT follow('bodied');
ALTER TYPE mood RENAME VALUE 'calm' TO 'still';
SELECT follow('bodied');
CREATE FUNCTION pg_temp.x() RETURNS int RETURN 1;
SELECT follow('bodied');
SELECT incmodel_drop('bodied', true);
DROP TYPE apart.pair;
DROP SCHEMA apart;
SELECT track('spelled', $$SELECT id, ('to' || 'day')::date > '2024-01-01' AS is_late FROM whole$$);
SELECT follow('spelled');
SELECT follow('spelled');

-- Each of these changes alters the result. "before" shows that an idle run recomputes nothing.
CREATE FUNCTION after_change(setup text, query text, change text, OUT before text, OUT after text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE setup;
    PERFORM track('probe', format('SELECT id, (%s)::text AS v FROM whole', query));
    PERFORM run('probe');
    before := follow('probe');
    EXECUTE change;
    after := follow('probe');
    RAISE SQLSTATE 'U0001';
EXCEPTION WHEN SQLSTATE 'U0001' THEN
END $$;
SELECT what, split_part(before, ';', 1), substring(after FROM '; (.*)') FROM (VALUES
    ('result type', $$CREATE FUNCTION f(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n * 0.8; END'$$, 'f(id)',
     $$DROP FUNCTION f; CREATE FUNCTION f(n int) RETURNS numeric IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n * 0.8; END'$$),
    ('parameter names', $$CREATE FUNCTION f(a int, b int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT a - b'$$, 'f(id, 5)',
     $$DROP FUNCTION f; CREATE FUNCTION f(b int, a int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT a - b'$$),
    ('inner parameter type', $$CREATE FUNCTION g(n int) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT n / 4';
     CREATE FUNCTION f(n int) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT g(n)'$$, 'f(id)',
     $$DROP FUNCTION g; CREATE FUNCTION g(n numeric) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT n / 4'$$),
    ('domain', 'CREATE DOMAIN d AS numeric(9, 2)', '(id / 3.0)::d', 'DROP DOMAIN d; CREATE DOMAIN d AS numeric(9, 4)'),
    ('range', 'CREATE TYPE r AS RANGE (subtype = date)', $$('[2024-01-0' || id || ',)')::r$$,
     'DROP TYPE r; CREATE TYPE r AS RANGE (subtype = timestamp)'),
    ('column definitions', 'CREATE TYPE t AS (x int)', $$SELECT to_jsonb(r) FROM jsonb_to_record('{"p": {"x": 1, "y": 2}}') r (p t)$$,
     'ALTER TYPE t ADD ATTRIBUTE y int'),
    ('own search_path', $$CREATE SCHEMA lib; CREATE TYPE lib.t AS (x int);
     CREATE FUNCTION f(n int) RETURNS jsonb IMMUTABLE LANGUAGE sql SET search_path = lib AS 'SELECT to_jsonb(ROW(n)::t)'$$, 'f(id)',
     'ALTER TYPE lib.t RENAME ATTRIBUTE x TO y'),
    ('unnamed operator', $$CREATE FUNCTION g(int, int) RETURNS bool IMMUTABLE RETURN true;
     CREATE OPERATOR ~~ (function = g, leftarg = int, rightarg = int);
     CREATE FUNCTION f(n int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT n LIKE 1'$$, 'f(id)',
     'CREATE OR REPLACE FUNCTION g(int, int) RETURNS bool IMMUTABLE RETURN false'),
    ('cast', $$CREATE FUNCTION g(int) RETURNS date IMMUTABLE RETURN date '2024-01-01'; CREATE CAST (int AS date) WITH FUNCTION g;
     CREATE FUNCTION f(n int) RETURNS date IMMUTABLE LANGUAGE sql AS 'SELECT n::date'$$, 'f(id)',
     $$CREATE OR REPLACE FUNCTION g(int) RETURNS date IMMUTABLE RETURN date '2025-01-01'$$),
    ('swapped operators', $$CREATE FUNCTION g(int, int) RETURNS int IMMUTABLE RETURN 1; CREATE FUNCTION h(int, int) RETURNS int IMMUTABLE RETURN 2;
     CREATE OPERATOR #@# (function = g, leftarg = int, rightarg = int); CREATE OPERATOR @@# (function = h, leftarg = int, rightarg = int);
     CREATE FUNCTION f(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n #@# 1'$$, 'f(id)',
     $$DROP OPERATOR #@# (int, int), @@# (int, int);
     CREATE OPERATOR @@# (function = g, leftarg = int, rightarg = int); CREATE OPERATOR #@# (function = h, leftarg = int, rightarg = int)$$),
    ('swapped schemas', $$CREATE SCHEMA blue; CREATE SCHEMA green;
     CREATE FUNCTION blue.g() RETURNS int IMMUTABLE RETURN 1; CREATE FUNCTION green.g() RETURNS int IMMUTABLE RETURN 2;
     CREATE FUNCTION f(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN blue.g(); END'$$, 'f(id)',
     'ALTER SCHEMA blue RENAME TO red; ALTER SCHEMA green RENAME TO blue'),
    ('swapped types', $$CREATE SCHEMA blue; CREATE SCHEMA green; CREATE TYPE blue.t AS (x int); CREATE TYPE green.t AS (y int);
     CREATE FUNCTION f(n int) RETURNS jsonb IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN to_jsonb(ROW(n)::blue.t); END'$$, 'f(id)',
     'ALTER SCHEMA blue RENAME TO red; ALTER SCHEMA green RENAME TO blue'),
    ('order of a range', $$CREATE FUNCTION g(a int, b int) RETURNS int IMMUTABLE RETURN btint4cmp(b, a);
     CREATE OPERATOR CLASS falling FOR TYPE int USING btree AS OPERATOR 1 >, OPERATOR 3 =, FUNCTION 1 g(int, int);
     CREATE TYPE r AS RANGE (subtype = int)$$, $$('[' || id || ',)')::r @> 0$$,
     'DROP TYPE r; CREATE TYPE r AS RANGE (subtype = int, subtype_opclass = falling)'),
    ('comparison in a range', $$CREATE FUNCTION g(a int, b int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN b - a; END';
     CREATE OPERATOR CLASS own FOR TYPE int USING btree AS OPERATOR 3 =, FUNCTION 1 g(int, int);
     CREATE TYPE r AS RANGE (subtype = int, subtype_opclass = own)$$, $$('[' || id || ',)')::r @> 0$$,
     $$CREATE OR REPLACE FUNCTION g(a int, b int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN a - b; END'$$),
    ('operator class', $$CREATE TYPE t AS (x int); CREATE FUNCTION g(a t, b t) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN a.x - b.x; END';
     CREATE FUNCTION lt(t, t) RETURNS bool IMMUTABLE RETURN true; CREATE OPERATOR < (function = lt, leftarg = t, rightarg = t);
     CREATE OPERATOR = (function = lt, leftarg = t, rightarg = t);
     CREATE OPERATOR CLASS own DEFAULT FOR TYPE t USING btree AS OPERATOR 1 <, OPERATOR 3 =, FUNCTION 1 g(t, t)$$,
     'greatest(ROW(id)::t, ROW(5)::t)',
     $$CREATE OR REPLACE FUNCTION g(a t, b t) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN b.x - a.x; END'$$),
    ('built-in function', 'CREATE OPERATOR #@# (function = int4pl, leftarg = int, rightarg = int)', 'id #@# 1',
     'DROP OPERATOR #@# (int, int); CREATE OPERATOR #@# (function = int4mi, leftarg = int, rightarg = int)'),
    ('function of another operator', $$CREATE OPERATOR #@# (function = int4pl, leftarg = int, rightarg = int);
     CREATE OPERATOR @@# (function = int4mi, leftarg = int, rightarg = int);
     CREATE OPERATOR @#@ (function = int4pl, leftarg = int, rightarg = int)$$, 'ARRAY[id #@# 1, id @@# 1, id @#@ 1]',
     'DROP OPERATOR @#@ (int, int); CREATE OPERATOR @#@ (function = int4mi, leftarg = int, rightarg = int)'),
    ('dropped cast', 'CREATE CAST (int AS text) WITH FUNCTION to_hex(int)', 'id + 10', 'DROP CAST (int AS text)'),
    ('search configuration', 'CREATE TEXT SEARCH CONFIGURATION c (COPY = english)', $$to_tsvector('c', 'dogs ' || id)$$,
     'ALTER TEXT SEARCH CONFIGURATION c ALTER MAPPING FOR asciiword WITH simple'),
    ('one of an array', 'CREATE TEXT SEARCH CONFIGURATION c (COPY = english)', $$to_tsvector(('{c, NULL}'::regconfig[])[id], 'dogs')$$,
     'ALTER TEXT SEARCH CONFIGURATION c ALTER MAPPING FOR asciiword WITH simple'),
    ('its dictionary', '', $$to_tsvector('english', 'the ' || id)$$, 'ALTER TEXT SEARCH DICTIONARY english_stem (stopwords)'),
    ('dictionary', 'CREATE TEXT SEARCH DICTIONARY d (template = simple)', $$ts_lexize('d', 'the')$$,
     'ALTER TEXT SEARCH DICTIONARY d (stopwords = english)')
) cases (what, setup, query, change), after_change(setup, query, change);

-- Text from a column is not taken for the clock, unless the query has a word for it; other text is.
SELECT query, split_part(before, ';', 1) FROM unnest(ARRAY[
    $$(SELECT '2024-01-0' || max(id) FROM whole)::date$$,
    $$string_to_array('2024-01-0' || id, ',')::date[]$$, $$string_to_array('today', ',')::date[]$$, $$(SELECT 'today')::date$$,
    $$coalesce((SELECT '2024-01-0' || max(id) FROM whole WHERE id < 0), 'now')::timestamptz$$,
    $$(SELECT 'Today 10:00' FROM whole ORDER BY id LIMIT 1)::timestamp$$, $$SELECT w::date FROM (VALUES ('tomorrow')) v (w)$$,
    $$SELECT w::date FROM unnest('{yesterday}'::text[]) w$$, $$string_to_array('now', ',')::timestamptz(3)[]$$,
    $$'[today,)'::text::daterange$$, $$'{today}'::text::date[]$$, $$nullif('2024-01-0' || id, 'unknown')::date$$,
    $$nullif('2024-01-0' || id, 'buy_now')::date$$, $$('[' || '2024-01-01' || ',)')::daterange$$,
    $$SELECT t FROM jsonb_to_record('{"t": "now"}') r (t timestamptz)$$, $$SELECT value FROM jsonb_each('{"t": "now"}')$$,
    $$('[no' || 'w,)')::tstzrange$$, $$('{[no' || 'w,)}')::tstzmultirange$$, $$('{no' || 'w}')::timestamptz[]$$,
    $$('[2024-01-0' || id || ',)')::daterange$$, $$('[1' || ',)')::int4range$$, $$'{now}'::text::name[]$$
]) query, after_change('', query, '');
SELECT state, split_part(before, ';', 1) FROM unnest('{now, infinity}'::text[]) state, after_change(
    format('CREATE AGGREGATE earliest(date) (sfunc = date_smaller, stype = date, initcond = %L)', state),
    $$SELECT earliest(date '2100-01-01')$$, '');
SELECT split_part(before, ';', 1) FROM after_change(
    $$CREATE AGGREGATE listed(anycompatible) (sfunc = array_append, stype = anycompatiblearray, initcond = '{now}')$$,
    $$SELECT listed(date '2100-01-01')$$, '');
SELECT field, split_part(before, ';', 1) FROM unnest('{int, date}'::text[]) field,
    after_change(format('CREATE TYPE t AS (x %s)', field), $$'()'::text::t$$, '');
SELECT incmodel_register('worded', $${{ config(track_changes=true, volatile_columns=['at']) }}
    SELECT id, ('2024-01-0' || id)::date AS day, 'now'::text::timestamptz AS at FROM whole$$), run('worded');
SELECT line FROM explained('worded') line WHERE line ~ '^Recomputes';
SELECT incmodel_drop('worded', true);

-- A row that has such a word is computed at every run, for as long as it is there.  "Buy now" is no time.
CREATE TABLE texts AS SELECT id, '2024-01-01' AS at, jsonb '{"at": "2024-01-01", "note": "Buy now"}' AS doc FROM generate_series(1, 3) id;
ALTER TABLE texts ADD PRIMARY KEY (id);
SELECT track('cast_times', 'SELECT id, at::timestamptz FROM texts'),
       track('latest_time', 'SELECT max((ARRAY[at]::timestamptz[])[1]), count(*) FROM texts'),
       track('json_times', 'SELECT id, r.* FROM texts, jsonb_to_record(doc) r (at timestamptz, note text)');
CREATE VIEW followed AS SELECT name, follow(name) FROM unnest('{cast_times,latest_time,json_times}'::text[]) name;
SELECT count(*) FROM run('cast_times', 'latest_time', 'json_times');
TABLE followed;
UPDATE texts SET at = 'now', doc = '{"at": " NOW "}' WHERE id = 2;
SELECT count(*) FROM run('cast_times', 'latest_time', 'json_times');
TABLE followed;
UPDATE texts SET at = '''today'' 10:00 America/Port-au-Prince', doc = '{"at": "Tomorrow 10:00 EST"}' WHERE id = 2;
SELECT count(*) FROM run('cast_times', 'latest_time', 'json_times');
DELETE FROM texts WHERE id = 2;
SELECT count(*) FROM run('cast_times', 'latest_time', 'json_times');
TABLE followed;
SELECT incmodel_drop(name, true) FROM unnest('{cast_times,latest_time,json_times}'::text[]) name;

-- A function that is called by a computed name could be any.
CREATE FUNCTION rate_1() RETURNS int IMMUTABLE RETURN 1;
CREATE FUNCTION rate(n int, OUT v int) IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('SELECT rate_%s()', n) INTO v; END $$;
SELECT track('rated', 'SELECT rate(id) FROM whole');
SELECT count(*) FROM run('rated');
SELECT follow('rated');
CREATE OR REPLACE FUNCTION rate_1() RETURNS int IMMUTABLE RETURN 2;
SELECT follow('rated');
SELECT incmodel_drop('rated', true);

-- A collation that is made again under its name may sort differently.
CREATE COLLATION own FROM "C";
SELECT track('sorted', $$SELECT id, at < 'a' COLLATE own AS is_low FROM texts$$);
SELECT follow('sorted');
DROP COLLATION own;
CREATE COLLATION own FROM "POSIX";
SELECT follow('sorted');
SELECT incmodel_drop('sorted', true);

-- No index keeps a partitioned target's key unique.
CREATE TABLE dated AS SELECT id, id AS v, date '2024-01-01' AS day FROM generate_series(1, 2) id;
CREATE INDEX ON dated (id);
SELECT track('parted', 'TABLE dated', '{"unique_key": "v", "partition_by": {"field": "day", "granularity": "month"}}');
SELECT follow('parted');
INSERT INTO dated VALUES (3, 2, '2024-02-01');
CALL fails($$SELECT run('parted')$$);
UPDATE dated SET v = 3 WHERE id = 2;
SELECT follow('parted');
SELECT incmodel_drop('indirect', true), incmodel_drop('spelled', true), incmodel_drop('parted', true);
CREATE OR REPLACE FUNCTION scale(int) RETURNS int IMMUTABLE RETURN $1 * 3;

-- A key that the query now has twice is an error, also if the other row is in another slice.
SELECT track('keyed', 'SELECT id, amount FROM src', '{"unique_key": "amount"}');
DELETE FROM src WHERE id = 10;
SELECT follow('keyed');
UPDATE src SET amount = 3 WHERE id = 1;
CALL fails($$SELECT run('keyed')$$);
SELECT incmodel_drop('keyed', true);

-- Rows may swap their values of another unique column.
SELECT track('keyed', 'TABLE src', '{"unique_key": "id", "indexes": [{"columns": ["secret"], "unique": true}]}');
UPDATE src SET secret = id;
SELECT follow('keyed');
UPDATE src SET secret = 3 - id WHERE id < 3;
SELECT follow('keyed');
SELECT incmodel_drop('keyed', true);

-- As a default, tracking leaves alone a model that has its own way, and takes no model's history.
SELECT incmodel_register('own_way', 'TABLE src', strategy => 'merge', unique_key => 'id'), incmodel_register('keyed', 'TABLE src', 'id');
SELECT count(*) FROM run('own_way', 'keyed');
SELECT incmodel_set_defaults('{"track_changes": true}');
SELECT strategy FROM incmodel.models WHERE model = 'own_way';
CALL fails($$SELECT run('keyed')$$);
SELECT incmodel_set_defaults(NULL), incmodel_drop('keyed', true), incmodel_drop('own_way', true);

-- A key that fails for a row which the query filters out costs only time, and says so.
SELECT track('shares', 'SELECT 12 / amount AS share, array_agg(id ORDER BY id) FROM src
                        WHERE EXISTS (SELECT FROM generate_series(1, amount)) GROUP BY 1');
SELECT follow('shares');
UPDATE src SET amount = 4 WHERE amount = 0;
SELECT follow('shares');
SELECT incmodel_drop('shares', true);

-- A key may be too large for the column that it is joined to.
CREATE TABLE wide (id bigint);
SELECT track('joined', 'SELECT s.id FROM src s JOIN wide w ON w.id = s.id');
SELECT follow('joined');
INSERT INTO wide VALUES (1), (4294967298), (-4294967293);
SELECT follow('joined');
SELECT incmodel_drop('joined', true);

-- Two tables that swap their names are other sources.
CREATE TABLE one AS SELECT 1 AS id;
CREATE TABLE two AS SELECT 2 AS id;
SELECT track('both_of', $$SELECT 'one' AS origin, id FROM one UNION ALL SELECT 'two', id FROM two$$);
SELECT follow('both_of');
ALTER TABLE one RENAME TO three;
ALTER TABLE two RENAME TO one;
ALTER TABLE three RENAME TO two;
SELECT follow('both_of');
SELECT incmodel_drop('both_of', true);

\set ECHO none
\i sql/include/teardown.psql
