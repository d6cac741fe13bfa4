-- A run locks only the partitions that it has to look at.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only
SET client_min_messages = warning;
ALTER PROCEDURE fails SET client_min_messages = notice;

CREATE TABLE src AS SELECT g AS id, current_date - 40 + g AS day, 0 AS v, g AS loaded FROM generate_series(1, 40) g;
CREATE TABLE shapes (name text, config jsonb);
INSERT INTO shapes VALUES
    ('appended', '{"incremental_strategy": "append", "watermark": "day"}'),
    ('key_with_day', '{"unique_key": ["id", "day"], "incremental_strategy": "merge", "watermark": "loaded"}'),
    ('replaced_days', '{"unique_key": "day", "incremental_strategy": "delete+insert", "watermark": "loaded"}'),
    ('overwritten', '{"incremental_strategy": "insert_overwrite", "watermark": "loaded"}'),
    ('batched', '{"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "day", "retention": "1 year"}'),
    ('key_without_day', '{"unique_key": "id", "incremental_strategy": "merge", "watermark": "loaded"}');
SELECT count(incmodel_register(name, 'TABLE src', config => config || '{"partition_by": {"field": "day", "granularity": "day"}}')) FROM shapes;
CALL incmodel_build();
CALL incmodel_build();

-- A key without the day may be in any partition.
INSERT INTO src VALUES (41, current_date, 0, 41);
BEGIN;
SELECT model, inserted FROM shapes, run(name);
SELECT name, count(DISTINCT relation) AS locked FROM shapes JOIN pg_inherits ON inhparent = name::regclass
JOIN pg_locks ON relation = inhrelid AND pid = pg_backend_pid() GROUP BY 1 ORDER BY 1;
COMMIT;
SELECT name, compare('TABLE ' || name, 'TABLE src') FROM shapes;

-- What one partition has of its own is still honoured.
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING 'fired'; RETURN NEW; END $$;
SELECT tableoid::regclass AS leaf FROM key_with_day WHERE id = 5 \gset
UPDATE src SET v = 1, loaded = 42 WHERE id = 5;
SELECT inserted, updated FROM run('key_with_day');
CREATE UNIQUE INDEX own ON :leaf (v);
SELECT line FROM explained('key_with_day') line WHERE line ~ 'Writer';
DROP INDEX own;
CREATE TRIGGER announce BEFORE UPDATE ON :leaf FOR EACH ROW EXECUTE FUNCTION announce();
UPDATE src SET v = 2, loaded = 43 WHERE id = 5;
SELECT inserted, updated FROM run('key_with_day');
SELECT compare('TABLE key_with_day', 'TABLE src');

\set ECHO none
\i sql/include/teardown.psql
