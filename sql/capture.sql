-- Capture: what it logs and for whom, what DDL does to it, and who may have it.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

-- The log has only the columns that its consumers need, and only until the last has consumed them.
CREATE TABLE src (id serial PRIMARY KEY, kind text, amount int, secret text);
INSERT INTO src (kind, amount) SELECT 'k' || g % 3, g FROM generate_series(1, 9) g;
SELECT track('sums', 'SELECT kind, sum(amount) FROM src GROUP BY 1'), track('doubled', 'SELECT id, 2 * amount AS twice FROM src', '{"unique_key": "id"}');
SELECT follow('sums');
SELECT * FROM explained('sums');
TABLE triggers;
SELECT follow('doubled');
SELECT incmodel_register('kinds', $$SELECT id, kind FROM {{ stream('src') }}$$, strategy => 'append'), run('kinds');
INSERT INTO src (kind, amount, secret) VALUES ('k1', 5, 'hidden');
SELECT lastval();
UPDATE src SET kind = NULL, amount = 0 WHERE id = 2;
TABLE logged;
SELECT position('k1' IN pack) > 0 AS has_kind, position('hidden' IN pack) > 0 AS has_secret
FROM incmodel.change_log WHERE kind = 'P' ORDER BY change_id;
SELECT incmodel_drop('kinds', true);
SELECT follow('sums');
SELECT model, strategy, pending_changes, (SELECT count(*) FROM logged) FROM incmodel.models ORDER BY 1;
SELECT follow('doubled');
SELECT count(*) FROM logged;
SELECT follow('doubled');
SELECT incmodel_drop('sums', true);
TABLE triggers;

-- No DDL is blocked, and none is missed.
SELECT track('doubled', 'SELECT id, amount FROM src');
SELECT follow('doubled');
ALTER TABLE src DROP amount, ADD amount int DEFAULT 7;
SELECT follow('doubled');
ALTER TABLE src ALTER amount TYPE int USING id;
SELECT follow('doubled');
ALTER TABLE src DISABLE TRIGGER ALL;
UPDATE src SET amount = 1;
ALTER TABLE src ENABLE TRIGGER ALL;
TABLE triggers;
SELECT follow('doubled');
ALTER TABLE src DISABLE TRIGGER USER;
SELECT follow('doubled');
SET session_replication_role = replica;
UPDATE src SET amount = 2 WHERE id = 1;
RESET session_replication_role;
SELECT follow('doubled');
SELECT format('DROP TRIGGER %I ON src', min(tgname)) AS statement FROM pg_trigger WHERE tgrelid = 'src'::regclass \gset
:statement;
UPDATE src SET amount = 3;
SELECT follow('doubled');
SELECT format('ALTER TRIGGER %I ON src RENAME TO away; UPDATE src SET amount = 4; ALTER TRIGGER away ON src RENAME TO %1$I', min(tgname)),
       format('DROP TRIGGER %I ON src; UPDATE src SET amount = 5; %s; ALTER TABLE src ENABLE ALWAYS TRIGGER %1$I',
              min(tgname), min(pg_get_triggerdef(oid))) AS again
FROM pg_trigger WHERE tgrelid = 'src'::regclass AND tgname !~ 'truncate' \gset
:format;
SELECT follow('doubled');
:again;
SELECT follow('doubled');
VACUUM FULL src;
CREATE INDEX ON src (kind);
ALTER TABLE src ADD CHECK (id > 0);
SELECT follow('doubled');
TRUNCATE src;
SELECT follow('doubled');
DROP TABLE src;
SELECT (SELECT count(*) FROM incmodel.capture), (SELECT count(*) FROM logged);
CREATE TABLE src AS SELECT 1 AS id, 1 AS amount;
SELECT follow('doubled');

-- Partitions: written to directly, with their own order of columns; added, truncated, detached and dropped.
CREATE TABLE parted (id int, amount int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
SELECT track('doubled', 'TABLE parted'), track('lows', 'TABLE low');
SELECT follow('doubled'), follow('lows');
CREATE TABLE middle PARTITION OF parted FOR VALUES FROM (10) TO (20) PARTITION BY HASH (id);
CREATE TABLE middle_0 (amount int, id int);
ALTER TABLE middle ATTACH PARTITION middle_0 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO middle_0 VALUES (1, 11);
INSERT INTO low VALUES (1, 1), (2, 2);
UPDATE parted SET id = 12 WHERE id = 2;
TABLE triggers;
SELECT follow('doubled');
SELECT follow('lows');
CREATE TABLE known (id int PRIMARY KEY);
BEGIN;
CREATE TABLE high (id int, amount int REFERENCES known DEFERRABLE INITIALLY DEFERRED);
INSERT INTO high VALUES (20, 1);
ALTER TABLE parted ATTACH PARTITION high FOR VALUES FROM (20) TO (30);
ROLLBACK;
TRUNCATE middle_0;
SELECT follow('doubled');
ALTER TABLE parted DETACH PARTITION low;
UPDATE low SET amount = 5;
ALTER TABLE parted ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
SELECT follow('doubled');
DROP TABLE low;
SELECT follow('doubled');
ALTER TABLE parted DETACH PARTITION middle;
SELECT incmodel_drop('lows', true);
TABLE triggers;

-- What cannot be captured is recomputed at every run, and a model that stops tracking leaves no trigger.
CREATE MATERIALIZED VIEW frozen AS TABLE src;
SELECT track('doubled', 'TABLE src');
SELECT follow('doubled');
CREATE TABLE heir () INHERITS (src);
INSERT INTO heir VALUES (2, 2);
SELECT follow('doubled');
DROP TABLE heir;
SELECT follow('doubled');
SELECT track('doubled', 'TABLE frozen');
SELECT follow('doubled');
SELECT track('doubled', 'TABLE src');
SELECT follow('doubled');
SELECT incmodel_register('doubled', 'TABLE src', config => '{"materialized": "table"}');
SELECT mode FROM run('doubled');
SELECT count(*) FROM triggers;

-- A model that is read by a tracked one is rebuilt in place, so that the change is seen.
SELECT track('total', 'SELECT id, sum(amount) FROM doubled GROUP BY 1');
SELECT follow('total');
INSERT INTO src VALUES (3, 3);
CALL incmodel_full_refresh('doubled');
SELECT follow('total');
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

-- Capture needs SELECT and TRIGGER, at every run, and refuses row security. A writer needs nothing.
CREATE ROLE regress_analyst;
CREATE ROLE regress_application;
CREATE VIEW shown AS TABLE src;
GRANT SELECT ON src, shown, logged TO regress_analyst;
GRANT INSERT ON src TO regress_application;
SET ROLE regress_analyst;
CALL fails($$SELECT track('m', 'TABLE src'), run('m')$$);
SELECT track('m', 'TABLE shown');
SELECT follow('m');
RESET ROLE;
GRANT TRIGGER ON src TO regress_analyst;
SET ROLE regress_analyst;
SELECT track('m', 'TABLE src');
SELECT follow('m');
CALL fails('TABLE incmodel.change_log');
SET ROLE regress_application;
INSERT INTO src VALUES (4, 4);
SELECT incmodel.pending_changes(g) FROM generate_series(1, 1000) g GROUP BY 1;
RESET ROLE;

-- Nobody can log for a table that is not theirs.
SELECT format('CREATE TRIGGER incmodel_capture_%s AFTER INSERT ON forged FOR EACH ROW EXECUTE FUNCTION incmodel.log_change(%1$s, ''all'')', capture_id)
    AS statement FROM incmodel.capture \gset
SET ROLE regress_application;
CREATE TABLE forged (id int, amount int);
:statement;
INSERT INTO forged VALUES (9, 9);
DROP TABLE forged;
RESET ROLE;
SELECT follow('m');
ALTER TABLE src ENABLE ROW LEVEL SECURITY;
CALL fails($$SELECT run('m')$$);
SET ROLE regress_analyst;
SELECT incmodel_drop('m', true);
RESET ROLE;
SELECT count(*) FROM triggers;

CALL fails($$SELECT track('m', 'TABLE src', '{"watermark": "id"}')$$);
CALL fails($$SELECT track('m', 'TABLE src', '{"materialized": "view"}')$$);
CALL fails($$SELECT track('m', 'SELECT 1 AS id'), run('m'), track('m', 'TABLE {{ this }}'), run('m')$$);

-- A session forgets what it has worked out for a partition that is gone.
CREATE TABLE hourly (hour int) PARTITION BY LIST (hour);
SELECT incmodel_register('hours', 'TABLE hourly', config => '{"track_changes": true}'), run('hours');
DO $$ BEGIN
    FOR hour IN 1..50 LOOP
        EXECUTE format('CREATE TABLE part PARTITION OF hourly FOR VALUES IN (%1$s); INSERT INTO part VALUES (%1$s); DROP TABLE part', hour);
    END LOOP;
END $$;
SELECT count(*) < 25 AS are_few FROM pg_backend_memory_contexts WHERE name = 'incmodel logger';

\set ECHO none
\i sql/include/teardown.psql
DROP ROLE regress_analyst, regress_application;
