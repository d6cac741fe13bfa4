-- A stream's values: exact under any settings, and across DDL and TRUNCATE on its source.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/stream_lab.psql
\set ECHO all

CREATE TABLE src (id int PRIMARY KEY, v text);
INSERT INTO src VALUES (1, 'a'), (2, 'b');

-- Values are exact, whatever the writer's settings.
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TYPE pair AS (f float8, d date);
CREATE DOMAIN positive AS numeric(6, 2) CHECK (VALUE > 0);
CREATE TABLE typed (id int, f8 float8, f4 float4, n positive, j json, jb jsonb, d date, ts timestamptz, i interval, b bytea,
                    a text[], m mood, p pair, cash money, r regclass, c char(3) COLLATE "C", big text,
                    twice int GENERATED ALWAYS AS (id * 2) STORED);
SELECT mirror('copy', 'typed');
SELECT * FROM run('copy');
SET extra_float_digits = -5;
SET datestyle = 'SQL, DMY';
SET intervalstyle = 'sql_standard';
SET timezone = 'Asia/Kolkata';
SET bytea_output = 'escape';
INSERT INTO typed VALUES
    (1, 0.1::float8 + 0.2, 1.1234567, 1.5, '{"a":  1, "a": "\u0000"}', 'null', '2024-02-01', '2024-02-01 10:00:00.123456+00',
     '-1 day +2 hours', '\x00ff5c', '[2:4]={NULL,"NULL",""}', 'fine', (1e-300, '2024-02-01'), 12.34, 'src', 'a',
     (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 5000) g)),
    (2, '-0', 'NaN', NULL, 'null', NULL, 'infinity', '0001-01-01 BC', '1 mon -1 sec', '', '{}', NULL, (NULL, NULL), NULL, NULL, '', '');
UPDATE typed SET m = 'sad';
RESET extra_float_digits;
SET datestyle = 'ISO, MDY';
SET intervalstyle = 'postgres';
SET timezone = 'UTC';
RESET bytea_output;
SELECT * FROM run('copy');
SELECT compare('SELECT id, f8, f4, n, j, jb, d, ts, i, b, a, m, p, cash, r, c, big, twice FROM copy', 'TABLE typed');
SELECT incmodel_drop('copy', true);

-- A type that is altered under pending changes is a gap. Other types, and other times, are none.
SELECT mirror('copy', 'typed');
SELECT * FROM run('copy');
ALTER TYPE mood RENAME VALUE 'fine' TO 'good';
CREATE TYPE unrelated AS (a int);
UPDATE typed SET m = 'good';
ALTER TYPE unrelated ADD ATTRIBUTE b int;
SELECT * FROM run('copy');
UPDATE typed SET m = 'sad';
ALTER TYPE pair DROP ATTRIBUTE f, ADD ATTRIBUTE g date;
CALL fails($$SELECT run('copy')$$);

-- A child keeps its own column when its parent drops that.
CREATE TABLE elder (id int, x int);
CREATE TABLE child (x int) INHERITS (elder);
SELECT incmodel_drop('copy', true), mirror('copy', 'child');
SELECT * FROM run('copy');
INSERT INTO child VALUES (1, 5);
ALTER TABLE elder DROP x;
ALTER VIEW child RENAME COLUMN x TO y;
SELECT * FROM run('copy');
SELECT id, y FROM copy;
SELECT incmodel_drop('copy', true);

-- Changes that are pending while columns are renamed, dropped and added keep their values.
TRUNCATE src;
ALTER TABLE src ADD w text, ADD gone text;
SELECT mirror('copy', 'src');
SELECT * FROM run('copy');
INSERT INTO src VALUES (1, 'v', 'w', 'gone');
ALTER TABLE src RENAME v TO swap;
ALTER TABLE src RENAME w TO v;
ALTER TABLE src RENAME swap TO w;
ALTER TABLE src ADD gone text, DROP gone, ADD added int, ALTER w TYPE varchar;
ALTER TABLE src ADD IF NOT EXISTS v text;
INSERT INTO src VALUES (2, 'v', 'w', 'back', 2);
ALTER TABLE src RENAME TO renamed;
SELECT mirror('copy', 'renamed');
SELECT * FROM run('copy');
SELECT compare('SELECT id, w, v, gone, added FROM copy', 'TABLE renamed');

-- The old rows get an added column's default with no change, so the next run reads them all.
ALTER TABLE renamed ADD filled int DEFAULT 7;
SELECT * FROM run('copy');
ALTER TABLE renamed ADD IF NOT EXISTS filled int DEFAULT 7;
SELECT * FROM run('copy');
ALTER TABLE renamed DROP filled;
ALTER TABLE copy DROP filled;

-- What another trigger writes ahead of a TRUNCATE is gone with it, and what one writes after it counts.
CREATE TABLE emptied AS SELECT generate_series(1, 3) AS id;
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM emptied WHERE id = 1;
    INSERT INTO emptied VALUES (TG_ARGV[0]::int);
    RETURN NULL;
END $$;
CREATE TRIGGER a_meddler BEFORE TRUNCATE ON emptied EXECUTE FUNCTION meddle(4);
CREATE TRIGGER z_meddler BEFORE TRUNCATE ON emptied EXECUTE FUNCTION meddle(5);
CREATE TRIGGER reseed AFTER TRUNCATE ON emptied EXECUTE FUNCTION meddle(6);
SELECT incmodel_register('history', $$SELECT * FROM {{ stream('emptied') }}$$);
SELECT * FROM run('history');
CREATE TRIGGER zz_failure BEFORE TRUNCATE ON emptied EXECUTE FUNCTION meddle('no number');
CALL fails('TRUNCATE emptied');
DROP TRIGGER zz_failure ON emptied;
UPDATE emptied SET id = 1 WHERE id = 2;
TRUNCATE emptied;
SELECT * FROM run('history');
SELECT id, string_agg(_change_type, ' ' ORDER BY _change_id) FROM history GROUP BY 1 ORDER BY 1;

-- A second TRUNCATE in one transaction keeps the storage, and so leaves no way to tell those apart.
BEGIN;
TRUNCATE emptied;
TRUNCATE emptied;
COMMIT;
CALL fails($$SELECT run('history')$$);
SELECT incmodel_drop('history', true);

-- After what no trigger sees, a stream raises until a full refresh; or until its table is adopted.
ALTER TABLE renamed ALTER added TYPE bigint USING added + 1;
CALL fails($$SELECT run('copy')$$);
TABLE pending;
CALL incmodel_full_refresh('copy');
SELECT * FROM run('copy');
DROP TABLE renamed;
CALL fails($$SELECT run('copy')$$);
CREATE TABLE renamed AS SELECT id, w, v, gone, added FROM copy;
CALL fails($$SELECT run('copy')$$);
SELECT incmodel_drop('copy'), incmodel_register('copy', $$SELECT * FROM {{ stream('renamed') }}$$, 'id', config => '{"adopt": true, "latest_by": "_change_id"}');
SELECT * FROM run('copy');
UPDATE renamed SET v = 'later';
SELECT * FROM run('copy');

-- A stream may pick the groups that are replaced, but cannot fill them.
CALL fails($q$SELECT incmodel_register('groups', $$SELECT * FROM {{ stream('renamed') }}$$, 'id', 'delete+insert'), run('groups')$q$);
CALL fails($q$SELECT incmodel_register('groups', $$SELECT id, count(*) FROM {{ stream('renamed') }} GROUP BY 1$$, 'id'), run('groups')$q$);
SELECT incmodel_register('groups', $$SELECT id, count(*) FROM renamed JOIN (SELECT DISTINCT id FROM {{ stream('renamed') }}) s USING (id) GROUP BY 1$$, 'id');
SELECT * FROM run('groups');

-- What cannot be streamed.
CREATE UNLOGGED TABLE fleeting (id int);
CREATE VIEW seen AS TABLE renamed;
CALL fails($$SELECT mirror('bad', 'seen'), run('bad')$$);
CALL fails($$SELECT mirror('bad', 'fleeting'), run('bad')$$);
CALL fails($$SELECT mirror('bad', 'lab.absent'), run('bad')$$);
CALL fails($q$SELECT incmodel_register('bad', $$TABLE {{ stream('renamed') }}$$, watermark => 'id')$q$);
CALL fails($q$SELECT incmodel_register('bad', $$SELECT * FROM {{ stream('renamed') }}$$, config => '{"materialized": "table"}')$q$);
CALL fails($q$SELECT incmodel_register('bad', 'SELECT 1', config => $${"pre_hook": "TABLE {{ stream('renamed') }}"}$$), run('bad')$q$);
CALL fails($$SELECT * FROM incmodel.changes('renamed') AS (id int)$$);

\set ECHO none
\i sql/include/teardown.psql
