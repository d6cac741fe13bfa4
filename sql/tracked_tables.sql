-- track_changes on a table model, as its own option and as a default.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE src (id int PRIMARY KEY, kind int, amount int);
INSERT INTO src SELECT g, g % 10, g FROM generate_series(1, 50) g;
CREATE FUNCTION define(name text, config jsonb DEFAULT '{}') RETURNS void LANGUAGE sql
RETURN incmodel_register(name, 'SELECT kind, sum(amount) FROM src GROUP BY 1', config => '{"materialized": "table"}' || config);
CREATE FUNCTION step(name text) RETURNS text LANGUAGE sql AS $$
    UPDATE src SET amount = amount + 1 WHERE id = 1;
    SELECT format('%s +%s -%s =%s', mode, inserted, deleted, unchanged) FROM run(name) $$;
CREATE VIEW status AS
SELECT model, materialized, strategy, pending_changes, state_bytes > 0 AS has_state,
       compare('TABLE ' || model, 'SELECT kind, sum(amount) FROM src GROUP BY 1')
FROM incmodel.models ORDER BY 1;

SELECT define('own', '{"track_changes": true}');
SELECT step('own');
SELECT step('own');
TABLE status;

-- It is switched off and on again with no full refresh, and keeps its readers.
CREATE VIEW reader AS TABLE own;
SELECT define('own');
SELECT step('own');
TABLE status;
SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('src'::regclass, 'own'::regclass);
SELECT define('own', '{"track_changes": true}');
SELECT step('own');
SELECT step('own');
TABLE status;
DROP VIEW reader;

-- It follows a change of its columns, as a table does.
SELECT incmodel_register('own', 'SELECT kind, count(*) FROM src GROUP BY 1', config => '{"materialized": "table", "track_changes": true}');
SELECT follow('own');
SELECT incmodel_drop('own', true);

-- A default leaves alone a view, a table that opts out, and one whose hooks expect a new table at each run.
SELECT define('plain'), define('opted_out', '{"track_changes": false}'), define('viewed', '{"materialized": "view"}'),
       define('hooked', '{"post_hook": "ALTER TABLE {{ this }} ADD PRIMARY KEY (kind)"}');
SELECT count(*) FROM run('plain', 'opted_out', 'viewed', 'hooked');
SELECT incmodel_set_defaults('{"track_changes": true}');
SELECT step('plain');
SELECT step('plain');
SELECT model, mode FROM run('opted_out', 'viewed', 'hooked');
TABLE status;
SELECT incmodel_set_defaults(NULL);
SELECT step('plain');
SELECT * FROM status WHERE model = 'plain';
SELECT count(*) FROM triggers;

\set ECHO none
\i sql/include/teardown.psql
