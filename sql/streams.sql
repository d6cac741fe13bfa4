-- Streams: each change once.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/stream_lab.psql
\set ECHO all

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
SELECT model, depends_on FROM incmodel.dependencies ORDER BY 1, 2;
SET client_min_messages = warning;
CALL incmodel_build('+a_copy_of_copy');
DELETE FROM src WHERE id = 0;
CALL incmodel_build('+a_copy_of_copy', workers => 2);
RESET client_min_messages;
SELECT compare('SELECT id, v FROM a_copy_of_copy', 'TABLE src');
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

-- No stream reports the changes of a table that a mirror joins.  A history keeps what it saw anyway.
CREATE TABLE labels AS SELECT 1 AS id, 'one' AS label;
SELECT count(incmodel_register(name, $$SELECT s.id, label, _change_id, _change_type FROM {{ stream('src') }} s LEFT JOIN labels USING (id)$$, config => config))
FROM (SELECT jsonb $${"unique_key": "id", "latest_by": "_change_id", "delete_when": "_change_type = 'DELETE'"}$$) m (mirror),
     LATERAL (VALUES ('labelled', mirror), ('labelled_once', mirror || '{"as_loaded": true}'), ('labelled_log', '{}')) v (name, config);
CALL fails($$SELECT run('labelled')$$);
SELECT model, mode FROM run('labelled_once', 'labelled_log');
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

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
SELECT incmodel_register('drained', $$SELECT id FROM {{ stream('outbox') if false else 'outbox WHERE false' }}$$), incmodel_keep_rows('drained');
SELECT * FROM run('drained');
SELECT incmodel_drop('drained', true);

\set ECHO none
\i sql/include/teardown.psql
