-- A stream logs only the columns that its model reads.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE src (id int PRIMARY KEY, a int, b int, c int, unread int);
INSERT INTO src VALUES (1, 1, 1, 1, 1);
CREATE FUNCTION stream(name text, columns text, rest text DEFAULT '') RETURNS text LANGUAGE sql AS $$
    SELECT incmodel_register(name, format('SELECT _change_id, %s FROM {{ stream("src") }} %s', columns, rest), strategy => 'append',
                             config => '{"on_query_change": "keep_rows"}');
    SELECT mode || ' +' || inserted FROM run(name) $$;
CREATE VIEW last_logged AS SELECT columns FROM incmodel.change_log ORDER BY change_id DESC LIMIT 1;

-- A column in a condition counts as read. An update of any other is still a change.
SELECT stream('audit', 'id', 'WHERE a > 0');
UPDATE src SET b = 2;
TABLE last_logged;

-- No value is made up for a column that the pending changes lack, however the model comes to use it.
CALL fails($$SELECT stream('audit', 'id, b', 'WHERE a > 0')$$);
CALL fails($$SELECT stream('audit', 'id, coalesce(b, -1) AS b', 'WHERE a > 0')$$);
CALL fails($$SELECT stream('audit', 'id, greatest(a, b) AS b', 'WHERE a > 0')$$);

-- The hint's way out leaves NULL only in the rows from before the edit.
BEGIN;
LOCK TABLE src;
SELECT stream('audit', 'id', 'WHERE a > 0');
SELECT stream('audit', 'id, b', 'WHERE a > 0');
COMMIT;
UPDATE src SET b = 3;
TABLE last_logged;
SELECT inserted FROM run('audit');
SELECT * FROM audit ORDER BY 1;

-- The pending changes cannot be filtered by one that they lack.
UPDATE src SET b = 4;
CALL fails($$SELECT stream('audit', 'id, b', 'WHERE a > 0 AND c > 0')$$);
SELECT inserted FROM run('audit');
SELECT stream('audit', 'id, b', 'WHERE a > 0 AND c > 0');

-- A renamed column is followed, before the model learns of its new name too.
UPDATE src SET b = 5;
ALTER TABLE src RENAME b TO renamed;
UPDATE src SET renamed = 6;
SELECT stream('audit', 'id, renamed AS b', 'WHERE a > 0 AND c > 0');
SELECT * FROM audit WHERE _change_id > 7 ORDER BY 1;

-- A later column is logged for "*", and for nobody once that model is gone.
SELECT incmodel_register('everything', 'SELECT * FROM {{ stream("src") }}', strategy => 'append'), run('everything');
ALTER TABLE src ADD later int;
UPDATE src SET later = 7;
TABLE last_logged;
SELECT count(*) FROM run('everything', 'audit');
SELECT _change_type, later FROM everything ORDER BY _change_id;
SELECT incmodel_drop('everything', true);
UPDATE src SET later = 8;
TABLE last_logged;

-- A mirror that gains a column reads it from the source.
SELECT incmodel_drop('audit', true);
CREATE FUNCTION mirror(columns text) RETURNS text LANGUAGE sql AS $f$
    SELECT incmodel_register('mirror', format('SELECT %s, _change_id, _change_type FROM {{ stream("src") }}', columns), 'id',
                             config => $${"latest_by": "_change_id", "delete_when": "_change_type = 'DELETE'"}$$);
    SELECT run('mirror');
    SELECT compare(format('SELECT %s FROM mirror', columns), format('SELECT %s FROM src', columns)) $f$;
SELECT mirror('id, a');
INSERT INTO src VALUES (2, 2, 2, 2, 2, 2);
TABLE last_logged;
SELECT mirror('id, a, later');
UPDATE src SET later = 9 WHERE id = 1;
SELECT mirror('id, a, later');

\set ECHO none
\i sql/include/teardown.psql
