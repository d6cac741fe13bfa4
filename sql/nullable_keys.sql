-- A key of many nullable columns costs no more for each pattern of NULLs.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE src AS
SELECT g AS id, nullif(g & 1, 0) AS a, nullif(g & 2, 0) AS b, nullif(g & 4, 0) AS c, nullif(g & 8, 0) AS d, nullif(g & 16, 0) AS e,
       nullif(g & 32, 0) AS f, nullif(g & 64, 0)::text AS h, nullif(g & 128, 0)::numeric AS i, 0 AS v
FROM generate_series(0, 255) g;
CREATE TABLE kinds (name text, config jsonb);
INSERT INTO kinds VALUES ('merged', '{}'), ('replaced', '{"strategy": "delete+insert"}'), ('tracked', '{"track_changes": true}');
SELECT count(*) FROM kinds, incmodel_register(name, 'TABLE src', 'a, b, c, d, e, f, h, i', config => config) r, run(name);

-- There are 256 patterns, and a statement for each would scan the target at least as often.
CREATE FUNCTION step(name text, OUT counts text, OUT has_few_scans boolean, OUT rows text) LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_numscans(name::regclass);
BEGIN
    SELECT format('+%s ~%s -%s', inserted, updated, deleted) INTO counts FROM run(name);
    has_few_scans := pg_stat_get_xact_numscans(name::regclass) - before < 20;
    rows := compare('TABLE ' || name, 'TABLE src');
END $$;
UPDATE src SET v = 1 WHERE id % 3 = 0;
INSERT INTO src SELECT -id, -a, b, c, d, e, f, h, i, v FROM src WHERE a = 1 AND id < 40;
SELECT name, s.* FROM kinds, step(name) s;
SET incmodel.direct_write = off;
UPDATE src SET v = 2 WHERE id % 3 = 0;
INSERT INTO src SELECT 1000 + id, 2, b, c, d, e, f, h, i, v FROM src WHERE a = 1 AND id < 40;
SELECT name, s.* FROM kinds, step(name) s;
DELETE FROM src WHERE id % 5 = 0;
SELECT * FROM step('tracked');

\set ECHO none
\i sql/include/teardown.psql
