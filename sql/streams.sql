-- Streams: each change once, in order, with its exact values.
\set ECHO none
\i sql/include/setup.psql

CREATE FUNCTION mirror(name text, source text) RETURNS void LANGUAGE sql RETURN incmodel_register(name,
    format('SELECT * FROM {{ stream(%L) }}', source), 'id', on_schema_change => 'sync_all_columns',
    config => $${"latest_by": "_change_id", "delete_when": "_change_type = 'DELETE'"}$$);
CREATE VIEW pending AS SELECT model, pending_changes, (SELECT count(*) FROM incmodel.change_log) AS logged FROM incmodel.models ORDER BY 1;
CREATE TABLE src (id int PRIMARY KEY, v text);
INSERT INTO src VALUES (1, 'a'), (2, 'b');

-- A first build is every row. Then each kind of statement, with each model at its own position.
SELECT incmodel_register('audit', $$SELECT s.* FROM {{ stream(source('lab', 'src')) }} s$$), mirror('copy', 'lab.src');
SELECT incmodel_compile('audit');
SELECT * FROM run('audit', 'copy');
BEGIN;
INSERT INTO src VALUES (3, 'c'), (1, 'x') ON CONFLICT (id) DO UPDATE SET v = excluded.v;
SAVEPOINT s;
DELETE FROM src;
ROLLBACK TO s;
MERGE INTO src USING (VALUES (2)) m (id) ON src.id = m.id WHEN MATCHED THEN DELETE;
COMMIT;
COPY src FROM STDIN;
4	\N
\.
TABLE pending;
SELECT * FROM explained('audit');
SELECT * FROM run('audit', 'audit');
TABLE pending;
TRUNCATE src;
INSERT INTO src VALUES (1, 'again');
SELECT * FROM run('audit', 'copy');
SELECT _change_id, _change_type, _is_update, id, v, _changed_at <= clock_timestamp() AS timed FROM audit ORDER BY 1;
SELECT compare('SELECT id, v FROM copy', 'TABLE src'), missing_rows, extra_rows FROM incmodel_verify('copy');
TABLE pending;

-- A run that fails or is rolled back consumes nothing. A change in the run's own transaction counts once.
BEGIN;
UPDATE src SET v = 'own';
SELECT * FROM run('copy');
SAVEPOINT s;
SELECT * FROM run('audit');
ROLLBACK TO s;
COMMIT;
SELECT * FROM run('audit', 'copy');

-- An emptied target starts over; one that never had rows does not.
SELECT incmodel_register('deletions', $$SELECT id FROM {{ stream('src') }} WHERE _change_type = 'DELETE' OR id > 1$$);
SELECT * FROM run('deletions');
INSERT INTO src VALUES (0, 'kept out');
TRUNCATE copy;
SELECT * FROM run('deletions', 'copy');

-- Nor does one that its own hooks empty.
SELECT incmodel_register('before', $$SELECT id FROM {{ stream('src') }}$$, config => '{"pre_hook": "{% if is_incremental() %} TRUNCATE {{ this }} {% endif %}"}'),
       incmodel_register('after', $$SELECT id FROM {{ stream('src') }}$$, config => '{"post_hook": "DELETE FROM {{ this }}"}');
SELECT * FROM run('before', 'before', 'after', 'after');

-- The first build may read the table itself.
SELECT incmodel_register('branching', $$SELECT id FROM {% if is_incremental() %} {{ stream('src') }} {% else %} src {% endif %}$$);
SELECT * FROM run('branching');
INSERT INTO src VALUES (5, 'e');
SELECT * FROM run('branching');

-- A stream of a stream's target has its own four columns. It is an edge of the graph.
SELECT mirror('a_copy_of_copy', 'copy');
SELECT model, depends_on FROM incmodel.dependencies;
SET client_min_messages = warning;
CALL incmodel_build('+a_copy_of_copy');
DELETE FROM src WHERE id = 0;
CALL incmodel_build('+a_copy_of_copy', workers => 2);
RESET client_min_messages;
SELECT compare('SELECT id, v FROM a_copy_of_copy', 'TABLE src');
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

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

-- The order is right though the triggers fire in another.
CREATE TABLE shuffled AS SELECT id, id::text AS v FROM generate_series(1, 3) id;
CREATE VIEW outcome AS SELECT compare('SELECT id, v FROM copy', 'TABLE shuffled'), (SELECT string_agg(s::text, ' ' ORDER BY id) FROM shuffled s);
SELECT mirror('copy', 'shuffled');
SELECT * FROM run('copy');
UPDATE shuffled SET id = id + 1;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE shuffled SET v = v || ' touched' WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE FUNCTION make_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM shuffled WHERE id = NEW.id;
    RETURN NEW;
END $$;
CREATE TRIGGER a_touch AFTER INSERT ON shuffled FOR EACH ROW EXECUTE FUNCTION touch();
INSERT INTO shuffled VALUES (7, 'new'), (8, 'new');
CREATE TRIGGER make_room BEFORE INSERT ON shuffled FOR EACH ROW EXECUTE FUNCTION make_room();
INSERT INTO shuffled VALUES (7, 'replaced');
DROP TRIGGER a_touch ON shuffled;
INSERT INTO shuffled VALUES (2, 'replaced'), (3, 'replaced');
SELECT count(*) FROM run('copy');
TABLE outcome;
ALTER TABLE shuffled ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED;
BEGIN;
UPDATE shuffled SET id = 8 WHERE id = 4;
UPDATE shuffled SET id = 4 WHERE v = 'new touched';
COMMIT;
SELECT count(*) FROM run('copy');
TABLE outcome;
SELECT incmodel_drop('copy', true);

-- So it is after COPY FREEZE, and with a deferrable key on a partition alone.
SELECT mirror('copy', 'shuffled');
SELECT * FROM run('copy');
BEGIN;
TRUNCATE shuffled;
COPY shuffled FROM STDIN (FREEZE);
2	frozen
3	frozen
\.
DELETE FROM shuffled WHERE id = 3;
COMMIT;
SELECT count(*) FROM run('copy');
TABLE outcome;
CREATE TABLE parted (id int, _change_command text, at timestamptz, x xml) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF parted (UNIQUE (id) DEFERRABLE INITIALLY DEFERRED) DEFAULT;
INSERT INTO parted VALUES (1, 'old');
SELECT incmodel_drop('copy', true), mirror('copy', 'parted');
SELECT * FROM run('copy');
BEGIN;
SET LOCAL TIME ZONE 16;
INSERT INTO parted VALUES (1, 'new', '2024-01-01 00:00+00', '<?xml version="1.0"?><a/>');
DELETE FROM parted WHERE _change_command = 'old';
COMMIT;
SELECT count(*) FROM run('copy');
SELECT id, _change_command, at, x::text FROM copy;

-- A type that is altered under pending changes is a gap. Other types, and other times, are none.
SELECT incmodel_drop('copy', true), mirror('copy', 'typed');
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

SELECT incmodel_register('groups', $$SELECT * FROM {{ stream('renamed') }}$$, 'id', 'delete+insert');

-- Pending changes are never dropped without a word, nor a statement's rows delivered twice.
CREATE TABLE outbox AS SELECT 1 AS id;
SELECT incmodel_register('drained', $$SELECT id FROM {{ stream('outbox') }}$$);
SELECT * FROM run('drained');
DELETE FROM drained;
UPDATE outbox SET id = 2;
SELECT * FROM run('drained');
SELECT incmodel_register('unbuilt', $$SELECT id FROM {{ stream('outbox') }}$$);
CALL fails($$WITH i AS (INSERT INTO outbox VALUES (3) RETURNING id) SELECT incmodel_run('unbuilt', id = 3) FROM i$$);
SELECT incmodel_drop('unbuilt');
INSERT INTO outbox VALUES (4);
SELECT incmodel_register('drained', $$SELECT id FROM {{ stream('outbox') if false else 'outbox WHERE false' }}$$);
SELECT * FROM run('drained');
SELECT incmodel_drop('drained', true);

-- A mirror follows whatever a transaction does with a deferred key, before it makes it unique again.
CREATE TABLE juggled (id int UNIQUE DEFERRABLE INITIALLY DEFERRED, v int);
SELECT mirror('juggler', 'juggled'), run('juggler');
DO $$ BEGIN
    PERFORM setseed(0.5);
    FOR round IN 1..150 LOOP
        FOR step IN 1..4 LOOP
            INSERT INTO juggled SELECT random() * 5, random() * 2 WHERE random() < 0.6;
            UPDATE juggled SET id = random() * 5 WHERE random() < 0.15;
            UPDATE juggled SET v = random() * 2 WHERE random() < 0.15;
        END LOOP;
        DELETE FROM juggled WHERE ctid NOT IN (SELECT DISTINCT ON (id) ctid FROM juggled ORDER BY id, random());
        COMMIT;
        IF round % 3 > 0 THEN
            PERFORM run('juggler');
            ASSERT compare('SELECT id, v FROM juggler', 'TABLE juggled') = 'same', round;
        END IF;
    END LOOP;
END $$;

-- Also if a row's text changes in between, it is frozen, or the key is no longer deferrable at the run.
CREATE FUNCTION juggler_follows() RETURNS text LANGUAGE sql
AS $$SELECT run('juggler'); SELECT compare('SELECT id, v FROM juggler', 'SELECT id, v FROM juggled')$$;
ALTER TABLE juggled ADD at timestamptz DEFAULT '2024-01-01 00:00+00', ADD bytes bytea DEFAULT 'b';
CALL incmodel_full_refresh('juggler');
BEGIN;
INSERT INTO juggled SELECT id, -1 FROM juggled;
SET LOCAL timezone = 'Europe/Paris';
SET LOCAL bytea_output = escape;
DELETE FROM juggled WHERE v = -1;
COMMIT;
SELECT juggler_follows();
BEGIN;
TRUNCATE juggled;
COPY juggled (id, v) FROM STDIN (FREEZE, FORMAT csv);
1,1
1,2
2,3
3,4
\.
DELETE FROM juggled WHERE v = 4;
DELETE FROM juggled WHERE v = 2;
SET CONSTRAINTS ALL IMMEDIATE;
SELECT juggler_follows();
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO juggled VALUES (2, 5);
DELETE FROM juggled WHERE v = 3;
COMMIT;
SELECT juggler_follows();
BEGIN;
INSERT INTO juggled VALUES (9, 6);
ALTER TABLE juggled ADD filled int DEFAULT 1;
DELETE FROM juggled WHERE v = 6;
COMMIT;
SELECT juggler_follows();
BEGIN;
ALTER TABLE juggled DROP CONSTRAINT juggled_id_key;
INSERT INTO juggled VALUES (1, 6);
ALTER TABLE juggled ADD misnamed int DEFAULT 1, ADD dropped int DEFAULT 1;
ALTER TABLE juggled RENAME misnamed TO renamed;
DELETE FROM juggled WHERE v = 6;
ALTER TABLE juggled DROP dropped, ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED;
COMMIT;
SELECT juggler_follows();
BEGIN;
ALTER TABLE juggled DROP CONSTRAINT juggled_id_key, ADD twice int DEFAULT 0;
INSERT INTO juggled (id, v, twice) VALUES (9, 1, 5), (9, 1, 6);
ALTER TABLE juggled ADD IF NOT EXISTS twice int DEFAULT 0;
DELETE FROM juggled WHERE twice = 6;
ALTER TABLE juggled ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED;
COMMIT;
SELECT juggler_follows();
SELECT twice FROM juggler WHERE id = 9;
BEGIN;
INSERT INTO juggled VALUES (1, 7);
DELETE FROM juggled WHERE v = 1;
SET CONSTRAINTS ALL IMMEDIATE;
ALTER TABLE juggled DROP CONSTRAINT juggled_id_key, ADD UNIQUE (id);
SAVEPOINT unconsumed;
SELECT juggler_follows();
ROLLBACK TO unconsumed;
COMMIT;
SELECT juggler_follows();

-- Also if equal rows come and go around a new column.
BEGIN;
INSERT INTO juggled VALUES (20, 8), (21, 8);
ALTER TABLE juggled DROP CONSTRAINT juggled_id_key, ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED,
    ADD later int DEFAULT 1, ADD named regclass;
DELETE FROM juggled WHERE id = 20;
INSERT INTO juggled VALUES (20, 8), (21, 8), (22, 8);
DELETE FROM juggled WHERE id IN (20, 22) OR ctid = (SELECT min(ctid) FROM juggled WHERE id = 21);
INSERT INTO juggled VALUES (22, 9);
DELETE FROM juggled WHERE id = 22;
INSERT INTO juggled VALUES (22, 8);
COMMIT;
SELECT juggler_follows();

-- A row whose value is spelled anew cannot be told from the key's first holder.
CREATE TABLE named_first ();
BEGIN;
INSERT INTO juggled (id, v, named) VALUES (22, 1, 'named_first');
ALTER TABLE named_first RENAME TO named_second;
CREATE TABLE named_first ();
DELETE FROM juggled WHERE named IS NOT NULL;
COMMIT;
CALL fails($$SELECT incmodel_run('juggler')$$);
CALL incmodel_full_refresh('juggler');
SELECT juggler_follows();

-- Also if the key was doubled before it had its constraint, or by a second COPY FREEZE.
BEGIN;
ALTER TABLE juggled DROP CONSTRAINT juggled_id_key;
INSERT INTO juggled VALUES (21, 10), (22, 10);
DELETE FROM juggled WHERE (id, v) IN ((21, 8), (22, 10));
ALTER TABLE juggled ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED;
COMMIT;
SELECT juggler_follows();
BEGIN;
TRUNCATE juggled;
COPY juggled (id, v) FROM STDIN (FREEZE, FORMAT csv);
1,1
2,1
\.
COPY juggled (id, v) FROM STDIN (FREEZE, FORMAT csv);
1,2
2,2
\.
DELETE FROM juggled WHERE id = v;
COMMIT;
SELECT juggler_follows();
BEGIN;
TRUNCATE juggled;
ALTER TABLE juggled ADD early int DEFAULT 1;
COPY juggled (id, v) FROM STDIN (FREEZE, FORMAT csv);
1,1
\.
ALTER TABLE juggled ADD empty int;
UPDATE juggled SET v = 2;
COMMIT;
SELECT juggler_follows();

-- A frozen row that gets a new column cannot be matched with its INSERT.
BEGIN;
TRUNCATE juggled;
COPY juggled (id, v) FROM STDIN (FREEZE, FORMAT csv);
1,1
\.
ALTER TABLE juggled ADD last int DEFAULT 1;
DELETE FROM juggled;
COMMIT;
CALL fails($$SELECT incmodel_run('juggler')$$);
CALL incmodel_full_refresh('juggler');
SELECT juggler_follows();
SELECT incmodel_drop('juggler', true);

-- A trigger that makes room may delete what its own statement, a nested one or COPY FREEZE has made.
CREATE TABLE replaced (id int PRIMARY KEY, v int);
CREATE FUNCTION replace_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE replaced SET v = -v WHERE id = NEW.id AND NEW.v = 4;
    DELETE FROM replaced WHERE id = NEW.id;
    RETURN NEW;
END $$;
CREATE TRIGGER replace_row BEFORE INSERT ON replaced FOR EACH ROW EXECUTE FUNCTION replace_row();
SELECT mirror('replacer', 'replaced'), run('replacer');
SELECT incmodel_register('replacements', $$SELECT * FROM {{ stream('replaced') }}$$), run('replacements');
BEGIN;
TRUNCATE replaced;
COPY replaced FROM STDIN (FREEZE, FORMAT csv);
1,1
2,1
2,2
\.
INSERT INTO replaced VALUES (1, 2), (3, 1), (3, 1), (3, 2), (4, 3), (4, 4);
COMMIT;
SELECT count(*) FROM run('replacer'), run('replacements') r;
SELECT compare('SELECT id, v FROM replacer', 'TABLE replaced');
SELECT id, string_agg(left(_change_type, 1) || v, ' ' ORDER BY _change_id) FROM replacements GROUP BY 1 ORDER BY 1;
SELECT incmodel_drop('replacer', true), incmodel_drop('replacements', true);

-- After a run, what a second COPY FREEZE deletes could be a row of either.
SELECT mirror('replacer', 'replaced'), run('replacer');
BEGIN;
TRUNCATE replaced;
COPY replaced FROM STDIN (FREEZE, FORMAT csv);
1,1
\.
SELECT run('replacer');
COPY replaced FROM STDIN (FREEZE, FORMAT csv);
2,1
\.
COPY replaced FROM STDIN (FREEZE, FORMAT csv);
1,1
\.
ROLLBACK;
SELECT incmodel_drop('replacer', true);

-- A trigger may run a stream of its table, but not between a nested statement and the logging of the outer one.
CREATE TABLE slugged (id int PRIMARY KEY, slug text);
SELECT mirror('follower', 'slugged'), run('follower');
CREATE VIEW follower_is AS SELECT compare('SELECT id, slug FROM follower', 'TABLE slugged'), count(*) FROM slugged;
CREATE FUNCTION run_follower() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM incmodel_run('follower');
    RETURN NULL;
END $$;
CREATE FUNCTION fill_slug() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE slugged SET slug = 'item-' || id WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER z_run AFTER INSERT OR UPDATE ON slugged FOR EACH ROW EXECUTE FUNCTION run_follower();
INSERT INTO slugged VALUES (1), (2);
UPDATE slugged SET id = id - 1;
TABLE follower_is;
CREATE TRIGGER a_fill AFTER INSERT ON slugged FOR EACH ROW EXECUTE FUNCTION fill_slug();
CALL fails('INSERT INTO slugged VALUES (3)');
CREATE OR REPLACE TRIGGER z_run AFTER INSERT OR UPDATE ON slugged EXECUTE FUNCTION run_follower();
CALL fails('INSERT INTO slugged VALUES (3)');
TABLE follower_is;
CREATE OR REPLACE TRIGGER z_run AFTER INSERT OR UPDATE ON slugged WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION run_follower();
BEGIN;
INSERT INTO slugged VALUES (3), (4);
INSERT INTO slugged VALUES (5);
TABLE follower_is;
COMMIT;
DROP TRIGGER z_run ON slugged;
CREATE CONSTRAINT TRIGGER z_run AFTER INSERT ON slugged INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION run_follower();
INSERT INTO slugged VALUES (6), (7);
TABLE follower_is;
CREATE FUNCTION made(id int) RETURNS text LANGUAGE sql AS 'INSERT INTO slugged VALUES (id) RETURNING slug';
WITH gone AS (DELETE FROM slugged WHERE id = 6) INSERT INTO slugged VALUES (8, made(9));
TABLE follower_is;
SELECT incmodel_drop('follower', true);

-- A writer of a deferrable key commits although the capture has gone.
CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
SELECT mirror('brief', 'deferred'), run('brief');
BEGIN;
INSERT INTO deferred VALUES (1);
SELECT incmodel_drop('brief', true);
COMMIT;
SELECT count(*) FROM incmodel.change_log WHERE capture_id NOT IN (SELECT capture_id FROM incmodel.capture);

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
