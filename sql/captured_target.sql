-- A model whose target is captured keeps the direct writer, which logs its rows as the triggers would.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

SET client_min_messages = warning;
CREATE TABLE src (id int PRIMARY KEY, day date, v int);
INSERT INTO src SELECT g, date '2024-01-01' + g % 3, g FROM generate_series(1, 12) g;
CREATE TABLE kinds (name text, config jsonb);
INSERT INTO kinds VALUES
    ('merged', '{"unique_key": "id"}'),
    ('replaced', '{"unique_key": "id", "strategy": "delete+insert"}'),
    ('parted', '{"unique_key": "id", "partition_by": {"field": "day", "granularity": "day"}}'),
    ('overwritten', '{"strategy": "insert_overwrite", "partition_by": "day"}'),
    ('tracked', '{"track_changes": true}'),
    ('keyed', '{"track_changes": true, "unique_key": "id"}');
SELECT count(*) FROM kinds, incmodel_register(name, 'TABLE src', config => config) r;
SELECT count(*) FROM kinds, track(name || '_total', format('SELECT day, count(*), sum(v) FROM {{ ref("%s") }} GROUP BY 1', name)) t,
    incmodel_register(name || '_audit', format('SELECT * FROM {{ stream(ref("%s")) }}', name), strategy => 'append') a;
CALL incmodel_build();
SELECT name, line FROM kinds, explained(name) line WHERE line ~ '^Writer';

-- The audit log's INSERTs are its DELETEs and the target's rows.
CREATE VIEW checks AS
SELECT name, compare(format('TABLE %s_total', name), format('SELECT day, count(*), sum(v) FROM %s GROUP BY 1', name)) AS total,
       compare(format($$SELECT id, day, v FROM %s_audit WHERE _change_type = 'INSERT'$$, name),
               format($$SELECT id, day, v FROM %s_audit WHERE _change_type = 'DELETE' UNION ALL TABLE %1$s$$, name)) AS audit,
       (SELECT rows_inserted FROM incmodel.runs WHERE model = name || '_audit' ORDER BY run_id DESC LIMIT 1) AS changes
FROM kinds;
CREATE PROCEDURE change(id int) LANGUAGE sql AS $$
    UPDATE src SET v = -v WHERE id = change.id;
    UPDATE src SET day = day + 1 WHERE id = change.id + 1;
    DELETE FROM src WHERE id = change.id + 2;
    INSERT INTO src VALUES (100 + id, '2024-01-02', 0) $$;
CALL change(1);
CALL incmodel_build();
TABLE checks;

SET incmodel.direct_write = off;
CALL change(4);
CALL incmodel_build();
TABLE checks;
RESET incmodel.direct_write;

-- Several runs in one transaction, of which one is rolled back.
BEGIN;
CALL change(7);
SELECT count(*) FROM kinds, run(name);
SAVEPOINT undone;
UPDATE src SET v = 0;
SELECT count(*) FROM kinds, run(name, name || '_total', name || '_audit');
ROLLBACK TO undone;
UPDATE src SET v = 70 WHERE id = 7;
SELECT count(*) FROM kinds, run(name, name || '_total', name || '_audit');
COMMIT;
TABLE checks;

\set ECHO none
\i sql/include/teardown.psql
