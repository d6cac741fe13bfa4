-- A tracked model's changes wait in the writer's memory, and must be logged exactly when they count.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE src (id int, amount int, note text);
INSERT INTO src VALUES (0, 0, '');
SELECT track('total', 'SELECT count(*), sum(amount) FROM src'), run('total');
CREATE FUNCTION pending() RETURNS bigint LANGUAGE sql RETURN (SELECT pending_changes FROM incmodel.models WHERE model = 'total');
CREATE PROCEDURE add(count int) LANGUAGE sql AS 'INSERT INTO src SELECT g, g FROM generate_series(1, count) g';

-- Savepoints, with packs that fill up and packs that do not.
BEGIN;
CALL add(1);
SAVEPOINT outermost;
CALL add(200);
SAVEPOINT innermost;
CALL add(4);
RELEASE innermost;
ROLLBACK TO outermost;
CALL add(300);
SAVEPOINT innermost;
CALL add(8);
ROLLBACK TO innermost;
CALL add(16);
COMMIT;
SELECT pending();
SELECT follow('total');

-- Exception blocks, of which every third fails.
DO $$ BEGIN
    FOR i IN 1..30 LOOP
        CALL add(1);
        BEGIN
            CALL add(2);
            PERFORM 1 / (i % 3);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
SELECT pending();
SELECT follow('total');

-- A run that is rolled back gives back the changes from before its savepoint.
BEGIN;
CALL add(2);
SAVEPOINT outermost;
CALL add(4);
SAVEPOINT innermost;
SELECT follow('total');
RELEASE innermost;
ROLLBACK TO outermost;
SELECT pending();
ROLLBACK TO outermost;
CALL add(8);
COMMIT;
SELECT pending();
SELECT follow('total');

-- One that stays consumes them once.
BEGIN;
CALL add(2);
SAVEPOINT outermost;
SELECT follow('total');
CALL add(4);
COMMIT;
SELECT pending();
SELECT follow('total');

-- A prepared transaction, and a trigger that writes at the commit.
BEGIN;
CALL add(2);
PREPARE TRANSACTION 'regress_kept';
BEGIN;
CALL add(4);
PREPARE TRANSACTION 'regress_undone';
SELECT follow('total');
COMMIT PREPARED 'regress_kept';
ROLLBACK PREPARED 'regress_undone';
SELECT pending();
CREATE TABLE cause (id int);
CREATE FUNCTION add_one() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN CALL add(1); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER add_one AFTER INSERT ON cause INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION add_one();
INSERT INTO cause VALUES (1);
SELECT pending();
SELECT follow('total');

-- An update is logged only if it changes a column that some model reads, and concerns only that model.
UPDATE src SET note = 'seen', id = -id;
UPDATE src SET amount = amount;
SELECT pending();
SELECT track('notes', 'SELECT note FROM src'), run('notes');
UPDATE src SET note = 'first' WHERE id = 0;
SELECT follow('total');
SELECT follow('notes');
SELECT incmodel_drop('notes', true);
UPDATE src SET note = 'unread again';
SELECT pending();

-- The columns change between two writes of a transaction.
BEGIN;
CALL add(1);
ALTER TABLE src ALTER amount TYPE bigint;
CALL add(1);
COMMIT;
SELECT follow('total');

-- The writer drops the source, or its last consumer, and leaves nothing in the log.
BEGIN;
CALL add(1);
SAVEPOINT outermost;
DROP TABLE src;
ROLLBACK TO outermost;
COMMIT;
SELECT follow('total');
BEGIN;
CALL add(1);
DROP TABLE src;
COMMIT;
SELECT count(*) FROM logged;
CREATE TABLE src (id int, amount int);
SELECT follow('total');
BEGIN;
CALL add(1);
SELECT incmodel_drop('total', true);
CALL add(1);
COMMIT;
SELECT count(*) FROM logged;

\set ECHO none
\i sql/include/teardown.psql
