-- What a table keeps, and what it is given, as runs go by.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE src AS SELECT id, 'n' || id AS name FROM generate_series(1, 3) id;
CREATE FUNCTION objects(relation regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(name, ' ' ORDER BY name) FROM (
        SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = relation UNION
        SELECT conname FROM pg_constraint WHERE conrelid = relation AND contype <> 'n') o (name) $$;

-- What the hooks made goes with the old rows at a swap. What was made by hand stays.
\set hooks '"ALTER TABLE {{ this }} ADD PRIMARY KEY (id), ADD CHECK (id < 4)", "CREATE INDEX ON {{ this }} (name)"'
SELECT incmodel_register('m', 'TABLE src', config => format('{"materialized": "table", "post_hook": [%s]}', :'hooks')::jsonb), run('m');
CREATE INDEX by_hand ON m (name, id);
SELECT mode, objects('m') FROM run('m', 'm');
INSERT INTO src VALUES (4, 'n4');
SELECT incmodel_register('m', 'TABLE src', config => '{"materialized": "table"}');
SELECT mode, objects('m') FROM run('m');
DELETE FROM src WHERE id = 4;

-- In place they do not pile up, in a table or an incremental model.
ALTER TABLE m ENABLE ROW LEVEL SECURITY;
SELECT incmodel_register('m', 'TABLE src', config => format('{"materialized": "table", "post_hook": [%s]}', :'hooks')::jsonb);
SELECT mode, objects('m') FROM run('m', 'm', 'm');
SELECT incmodel_register('growing', 'TABLE src', 'id', config => '{"post_hook": "CREATE INDEX ON {{ this }} (name)"}');
SELECT mode, objects(model::regclass) FROM run('growing', 'growing', 'growing');

SELECT incmodel_register('m', 'TABLE src', config => '{"materialized": "table", "post_hook": "CREATE POLICY few ON {{ this }} USING (id < 3)"}');
SELECT mode FROM run('m', 'm');
SELECT polname FROM pg_policy WHERE polrelid = 'm'::regclass;

-- A test that reads the target sees the new rows, however it gets at them.
CREATE TABLE counts AS SELECT 1 AS n;
SELECT incmodel_register('counted', 'TABLE counts', config => '{"materialized": "table"}'), run('counted');
CREATE FUNCTION highest() RETURNS int LANGUAGE sql STABLE RETURN (SELECT max(n) FROM counted);
CREATE FUNCTION rebuilt_with(test text) RETURNS text LANGUAGE sql AS $$
    UPDATE counts SET n = n + 1;
    SELECT incmodel_register('counted', 'TABLE counts', config => jsonb_build_object('materialized', 'table',
        'tests', jsonb_build_array(jsonb_build_object('expression_is_true', jsonb_build_object('expression', test)))));
    SELECT mode FROM run('counted') $$;
SELECT rebuilt_with('n IN (TABLE counted)'), rebuilt_with('n = highest()');

-- Renaming every column at each deploy uses up the column numbers, until a new table takes over.
CREATE FUNCTION deploy(round int) RETURNS text LANGUAGE sql SET client_min_messages = error AS $$
    SELECT incmodel_register('wide', 'SELECT ' || string_agg(format('%s AS c%s_%s', i, round, i), ', '),
                             config => '{"materialized": "table"}') FROM generate_series(1, 500) i;
    SELECT mode FROM run('wide') $$;
SELECT deploy(1);
GRANT SELECT ON wide TO PUBLIC;
SELECT deploy(round) FROM generate_series(2, 5) round;
SELECT c5_500, has_table_privilege('public', 'wide', 'SELECT') AS is_granted FROM wide;

-- Adoption strips no columns.
CREATE TABLE precious AS SELECT *, 'typed in' AS note FROM src;
SELECT incmodel_register('precious', 'TABLE src', config => '{"materialized": "table", "adopt": true}');
CALL fails($$SELECT run('precious')$$);
SELECT incmodel_register('precious', 'TABLE src', 'id', on_schema_change => 'append_new_columns');
SELECT mode FROM run('precious');
SELECT count(note) FROM precious;

-- A view that applies its reader's row security does not become a table.
SELECT incmodel_register('guarded', 'TABLE m'), run('guarded');
ALTER VIEW guarded SET (security_invoker);
SELECT incmodel_register('guarded', 'TABLE m', config => '{"materialized": "table"}');
CALL fails($$SELECT run('guarded')$$);

-- A value that is too long for a B-tree gets a hash index, and the key stays unique.
CREATE TABLE pages AS SELECT 'short' AS url, 'en' AS language, 1 AS hits;
SELECT incmodel_register('merged', 'TABLE pages', 'language, url'),
       incmodel_register('replaced', 'TABLE pages', 'url', 'delete+insert'),
       incmodel_register('tracked', 'SELECT url, language, sum(hits) FROM pages GROUP BY 1, 2', config => '{"track_changes": true}'),
       incmodel_register('tested', 'TABLE pages', 'hits', config => '{"columns": [{"name": "url", "tests": ["unique"]}]}');
SELECT mode FROM run('merged', 'replaced', 'tracked', 'tested');
INSERT INTO pages SELECT string_agg(md5(i::text), ''), 'en', 2 FROM generate_series(1, 150) i;
SELECT incmodel_register('born_long', 'TABLE pages', 'url');
SELECT model, mode, inserted, objects(model::regclass) FROM run('merged', 'replaced', 'tracked', 'tested', 'born_long');
INSERT INTO pages SELECT string_agg(md5(i::text), ''), 'en', 3 FROM generate_series(1, 1000) i;
UPDATE pages SET hits = 4 WHERE hits = 2;
SELECT model, compare('TABLE ' || model, 'TABLE pages'), objects(model::regclass) FROM run('merged', 'replaced', 'tracked', 'born_long');
CALL incmodel_full_refresh('merged');
SELECT incmodel_register('batched', $$SELECT *, date '2024-01-01' + hits AS day FROM pages$$, 'url', 'microbatch',
                         config => '{"event_time": "day", "batch_size": "day", "begin": "2024-01-01"}');
SELECT status, rows_inserted, objects(model::regclass) FROM incmodel_run('batched', event_time_start => '2024-01-01', event_time_end => '2024-01-06');
INSERT INTO pages VALUES ('short', 'en', 5);
CALL fails($$SELECT run('merged')$$);
CALL fails($$CALL incmodel_full_refresh('merged')$$);

\set ECHO none
\i sql/include/teardown.psql
