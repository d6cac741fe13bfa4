-- Histories, mirrors and tracked targets on a bad day.
\set ECHO none
\i sql/include/setup.psql

CREATE TABLE src (id int PRIMARY KEY, v int);
INSERT INTO src VALUES (1, 1), (2, 1);
CREATE FUNCTION audit(config jsonb DEFAULT NULL) RETURNS void LANGUAGE sql AS $f$
    SELECT incmodel_register('audit', $$SELECT * FROM {{ stream('src') }}$$, config => config) $f$;
CREATE FUNCTION changes() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    RETURN (SELECT string_agg(_change_id || ':' || left(_change_type, 1) || id, ' ' ORDER BY _change_id) FROM audit);
END $$;
SELECT audit(), run('audit');
DELETE FROM src WHERE id = 2;

-- Nothing but discard_history rebuilds a history.
CALL incmodel_build(full_refresh => true);
CALL fails($$SELECT incmodel_run('audit', full_refresh => true)$$);
CALL fails($$CALL incmodel_full_refresh('audit')$$);
SELECT incmodel_register('audit', 'TABLE src', config => '{"materialized": "table"}');
CALL fails($$SELECT run('audit')$$);
SELECT incmodel_register('audit', 'TABLE src', config => '{"track_changes": true}');
CALL fails($$SELECT run('audit')$$);
SELECT incmodel_register('audit', 'TABLE src');
CALL incmodel_build(full_refresh => true);
SELECT audit(), incmodel_set_defaults('{"on_schema_change": "full_refresh"}');
ALTER TABLE src ADD note text;
CALL fails($$SELECT run('audit')$$);
ALTER TABLE src DROP note;
SELECT incmodel_set_defaults(NULL), changes();

-- Its pending changes outlast an emptied target, a dropped one, and a branch without the stream.
INSERT INTO src VALUES (3, 1);
TRUNCATE audit;
SELECT mode, changes() FROM run('audit');
DELETE FROM src WHERE id = 3;
DROP TABLE audit;
SELECT mode, changes() FROM run('audit');
CREATE TABLE pause AS SELECT true AS paused;
SELECT incmodel_register('audit', $$SELECT * FROM {{ stream('src') if not (execute and run_query('TABLE pause').rows[0][0])
    else '(SELECT * FROM ' ~ this ~ ' WHERE false) nothing' }}$$), incmodel_keep_rows('audit');
INSERT INTO src VALUES (4, 1);
SELECT inserted, (SELECT pending_changes FROM incmodel.models) FROM run('audit');
UPDATE pause SET paused = false;
SELECT mode, changes() FROM run('audit');

-- Nor are they lost to a definition that has given the stream up.
INSERT INTO src VALUES (5, 1);
SELECT incmodel_register('audit', 'TABLE {{ this }} LIMIT 0', strategy => 'append');
CALL fails($$SELECT run('audit')$$);
SELECT audit();
CALL incmodel_full_refresh('audit', discard_history => true);
SELECT changes();
SELECT incmodel_drop('audit', true);

-- A log is a history too if it is keyed by the change, under any name.
SELECT incmodel_register('keyed', $$SELECT _change_id AS event, id FROM {{ stream('src') }}$$, 'event', 'delete+insert'), run('keyed');
CALL fails($$CALL incmodel_full_refresh('keyed')$$);
SELECT incmodel_drop('keyed', true);
SELECT incmodel_register('timed', $$SELECT * FROM {{ stream('src') }}$$, 'id, _changed_at, _change_type'), run('timed');
UPDATE src SET v = v WHERE id = 1;
SELECT inserted FROM run('timed');
SELECT incmodel_drop('timed', true);

-- A branch may skip one stream of several, however it is named.
CREATE TABLE second (id int);
SELECT incmodel_register_source('app', 'extra', 'second');
SELECT incmodel_register('both', $$SELECT id FROM {{ stream('src') }} {% if not (execute and run_query('TABLE pause').rows[0][0]) %}
    UNION ALL SELECT id FROM {{ stream(source('app', 'extra')) }} {% endif %}$$), run('both');
UPDATE pause SET paused = true;
SELECT inserted FROM run('both');
INSERT INTO second VALUES (7);
SELECT inserted FROM run('both');
UPDATE pause SET paused = false;
SELECT inserted FROM run('both');
SELECT incmodel_drop('both', true), incmodel_register_source('app', 'extra', NULL::text);

-- A change of materialized does not get past full_refresh=false.
SELECT incmodel_register('kept', '{{ config(full_refresh=false) }} TABLE src', 'id'), run('kept');
SELECT incmodel_register('kept', '{{ config(full_refresh=false, materialized="table") }} TABLE src');
CALL fails($$SELECT run('kept')$$);
SELECT incmodel_drop('kept', true);

-- A mirror follows DDL that changes old rows.
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TABLE people (id int PRIMARY KEY, mood mood, nick text);
INSERT INTO people VALUES (1, 'sad', 'a'), (2, 'fine', 'b');
CREATE FUNCTION mirror(name text, query text) RETURNS void LANGUAGE sql AS $f$
    SELECT incmodel_register(name, query, 'id', on_schema_change => 'append_new_columns',
        config => $${"latest_by": "_change_id", "delete_when": "_change_type = 'DELETE'"}$$) $f$;
SELECT mirror('whole', $$SELECT *, mood::text AS label FROM {{ stream('people') }}$$),
       mirror('narrow', $$SELECT id, mood, _change_id, _change_type FROM {{ stream('people') }}$$),
       mirror('glad', $$SELECT id, nick, _change_id, _change_type FROM {{ stream('people') }} WHERE mood::text = 'fine'$$);
SELECT * FROM run('whole', 'narrow', 'glad');
ALTER TABLE people ADD active boolean NOT NULL DEFAULT true;
DELETE FROM people WHERE id = 2;
SELECT * FROM run('whole', 'narrow', 'glad');
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
SELECT * FROM run('whole', 'narrow');
CALL fails($$SELECT run('glad')$$);
SELECT incmodel_drop('glad', true);
ALTER TABLE people DROP nick;
SELECT * FROM run('whole');
ALTER TABLE people ADD nick text;
SELECT * FROM run('whole');
SELECT compare('SELECT id, mood, active, nick, label FROM whole', 'SELECT *, mood::text FROM people');

SELECT mirror('narrow', $$SELECT id, mood, active, _change_id, _change_type FROM {{ stream('people') }}$$), run('narrow');
SELECT mirror('narrow', $$SELECT id, mood, active, id * 2 AS twice, _change_id, _change_type FROM {{ stream('people') }}$$), run('narrow');
SELECT compare('SELECT id, active, twice FROM narrow', 'SELECT id, active, id * 2 FROM people');

-- The key is that of the query's rows: after its filter, and as it is computed.
CREATE TABLE accounts (tenant int, email text, PRIMARY KEY (tenant, email));
INSERT INTO accounts VALUES (1, 'A@x'), (2, 'A@x');
SELECT mirror('tenant', $$SELECT lower(email) AS id, email, _change_id, _change_type FROM {{ stream('accounts') }} WHERE tenant = 1$$), run('tenant');
DELETE FROM accounts WHERE tenant = 2;
SELECT * FROM run('tenant');
INSERT INTO accounts VALUES (1, 'a@x');
CALL fails($$SELECT run('tenant')$$);

-- Without a constraint, a mirror is right or refused.
CREATE TABLE loose AS SELECT 1 AS id, 'old' AS v;
SELECT mirror('copy', $$SELECT * FROM {{ stream('loose') }}$$), run('copy');
UPDATE loose SET v = 'changed';
SELECT * FROM run('copy');
INSERT INTO loose VALUES (1, 'new');
CALL fails($$SELECT run('copy')$$);
DELETE FROM loose WHERE v = 'changed';
CALL fails($$SELECT run('copy')$$);
CALL incmodel_full_refresh('copy');
SELECT compare('SELECT id, v FROM copy', 'TABLE loose');

-- A merge may not take a DELETE for a row. It may flag it, or use the stream only to pick keys.
SELECT incmodel_register('naive', $$SELECT id, v FROM {{ stream('src') }}$$, 'id'),
       incmodel_register('flagged', $$SELECT id, v, _change_id, _change_type = 'DELETE' AS gone FROM {{ stream('src') }}$$, 'id',
                         config => '{"latest_by": "_change_id"}'),
       incmodel_register('picked', $$SELECT * FROM src WHERE id IN (SELECT id FROM {{ stream('src') }})$$, 'id');
SELECT mode FROM run('naive', 'flagged', 'picked');
DELETE FROM src WHERE id = 5;
CALL fails($$SELECT run('naive')$$);
SELECT * FROM run('flagged', 'picked');

-- An older version that comes late neither revives a deleted key nor overwrites a newer row.
CREATE TABLE versions (id int, version int, op text, seq serial);
INSERT INTO versions VALUES (1, 1, 'put'), (1, 3, 'delete'), (2, 1, 'put');
SELECT incmodel_register('marked', 'TABLE versions', 'id', watermark => 'seq',
                         config => $${"latest_by": "version", "delete_when": "op = 'delete'"}$$),
       incmodel_register('filtered', 'SELECT * FROM versions {% if is_incremental() %} WHERE seq > (SELECT max(seq) FROM {{ this }}) {% endif %}',
                         'id', config => $${"latest_by": "version", "delete_when": "op = 'delete'"}$$),
       incmodel_register('streamed', $$SELECT id, version, op FROM {{ stream('versions') }} WHERE _change_type = 'INSERT'$$,
                         'id', config => $${"latest_by": "version", "delete_when": "op = 'delete'"}$$),
       incmodel_register('partial', 'TABLE versions', 'id', watermark => 'seq',
                         config => '{"latest_by": "version", "merge_update_columns": ["op"]}');
SELECT mode FROM run('marked', 'filtered', 'streamed', 'partial');
INSERT INTO versions VALUES (2, 5, 'newest'), (3, 1, 'put');
SELECT mode FROM run('marked', 'filtered', 'streamed', 'partial');
INSERT INTO versions VALUES (1, 2, 'late'), (2, 4, 'late');
SELECT mode FROM run('marked', 'filtered', 'streamed', 'partial');
SELECT compare(format('SELECT id, op FROM %s WHERE op <> ''delete''', model), $$VALUES (2, 'newest'), (3, 'put')$$)
FROM unnest('{marked,filtered,streamed,partial}'::text[]) model;

-- The next run mends a tracked target, whatever has written to it but its own post-hook.
CREATE TABLE parted (id int, v int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (3);
CREATE TABLE rest PARTITION OF parted DEFAULT;
SELECT incmodel_register('parted', 'TABLE src', config => '{"track_changes": true, "adopt": true}');
CREATE FUNCTION mended(OUT recomputes text, OUT result text) LANGUAGE plpgsql AS $$ BEGIN
    SELECT line INTO recomputes FROM explained('parted') line WHERE line ~ '^Recomputes';
    PERFORM run('parted');
    result := compare('TABLE parted', 'TABLE src');
END $$;
SELECT result FROM mended();
SELECT * FROM mended();
UPDATE parted SET v = 0;
SELECT * FROM mended();
ALTER TABLE parted ALTER v TYPE int USING v * 2;
SELECT * FROM mended();
TRUNCATE low;
SELECT * FROM mended();
DROP TABLE low;
SELECT * FROM mended();
ALTER TABLE rest DISABLE TRIGGER ALL;
DELETE FROM rest WHERE id = 4;
ALTER TABLE rest ENABLE TRIGGER ALL;
SELECT * FROM mended();
SELECT incmodel_register('parted', 'TABLE src', config => '{"track_changes": true, "pre_hook": "DELETE FROM {{ this }} WHERE id = 1"}');
SELECT result FROM mended();
SELECT incmodel_register('parted', 'TABLE src', config => '{"track_changes": true, "post_hook": "UPDATE {{ this }} SET v = v"}');
SELECT result FROM mended();
SELECT * FROM mended();
SELECT incmodel_drop('parted');
SELECT count(*) AS triggers, (SELECT count(*) FROM incmodel.edit) AS edits FROM pg_trigger WHERE tgname = 'incmodel_watch';

\set ECHO none
\i sql/include/teardown.psql
