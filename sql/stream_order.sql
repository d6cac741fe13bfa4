-- The order of a stream's changes, which a mirror must be able to follow.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/stream_lab.psql
\set ECHO all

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

\set ECHO none
\i sql/include/teardown.psql
