-- Ephemeral models, which are inlined into their readers.
\set ECHO none
\i sql/include/setup.psql

CREATE ROLE regress_other;
GRANT ALL ON SCHEMA lab TO regress_other;
CREATE TABLE people AS SELECT id, id % 2 AS team, 'secret' AS ssn FROM generate_series(1, 4) id;
CREATE FUNCTION ephemeral(name text, query text) RETURNS void LANGUAGE sql AS $$
    SELECT incmodel_register(name, query, config => '{"materialized": "ephemeral"}') $$;

-- It is no object, so the default grants and hooks pass it by. Any kind of model can read it, through others too.
SELECT incmodel_set_defaults('{"grants": {"select": ["regress_other"]}, "post_hook": "COMMENT ON COLUMN {{ this }}.id IS NULL"}');
SELECT ephemeral('base', 'TABLE people; -- all of them');
SELECT ephemeral('odd', $$WITH base AS (SELECT * FROM {{ ref('base') }} WHERE team = 1) SELECT id, team FROM base$$);
SELECT incmodel_register('viewed', $$SELECT o.id FROM {{ ref('odd') }} o JOIN {{ ref('base') }} b USING (id);$$);
SELECT incmodel_register('merged', $$WITH RECURSIVE people AS (SELECT id FROM {{ ref('odd') }}) TABLE people$$, 'id', watermark => 'id');
SELECT incmodel_register('tracked', $$SELECT team AS id, count(*) FROM {{ ref('base') }} GROUP BY 1$$, config => '{"track_changes": true}');
CALL incmodel_build();
SELECT incmodel_set_defaults(NULL);
SELECT to_regclass('base'), to_regclass('odd');
SELECT model, materialized FROM incmodel.models ORDER BY 1;
SELECT incmodel_compile('viewed');
INSERT INTO people VALUES (5, 1, 'secret');
SELECT line FROM explained('tracked') line WHERE line ~ '^Recomputes';
SELECT * FROM run('merged', 'tracked');
SELECT compare('TABLE viewed', 'VALUES (1), (3), (5)'), compare('TABLE merged', 'VALUES (1), (3), (5)'),
       compare('TABLE tracked', 'VALUES (0, 2), (1, 3)');

-- An edit reaches whichever reader is built next.
SELECT ephemeral('base', 'SELECT * FROM people WHERE id > 1');
CALL incmodel_build('viewed tracked');
SELECT compare('TABLE viewed', 'VALUES (3), (5)'), compare('TABLE tracked', 'VALUES (0, 2), (1, 2)');

-- Its bare names mean what they did where it was registered, and it may share its source's name.
CREATE SCHEMA elsewhere CREATE TABLE people (id int);
INSERT INTO elsewhere.people VALUES (99);
SET search_path = elsewhere, lab, public;
SELECT ephemeral('people', 'TABLE people');
SET search_path = lab, public;
SELECT incmodel_register('far', $$SELECT * FROM {{ ref('people') }} WHERE id = {{ run_query('TABLE ' ~ ref('people')).rows[0][0] if execute else 0 }}$$);
SELECT mode FROM run('far');
TABLE far;
SELECT incmodel_drop('far', true), incmodel_drop('people', true);
DROP SCHEMA elsewhere CASCADE;

-- A batch filters it by its event time, unless render() asks for all rows.
SELECT incmodel_register('events', $$SELECT id, date '2024-01-01' + id / 2 AS day FROM people$$,
                         config => '{"materialized": "ephemeral", "event_time": "day"}');
SELECT incmodel_register('daily', $$SELECT max(day) AS day, count(*), (SELECT count(*) FROM {{ ref('events').render() }}) AS total
    FROM {{ ref('events') }}$$, strategy => 'microbatch', config => '{"event_time": "day", "batch_size": "day", "begin": "2024-01-01"}');
CALL fails($$SELECT run('daily')$$);
SELECT incmodel_register('daily', query, strategy => 'microbatch', config => '{"event_time": "day", "batch_size": "day", "begin": "2024-01-01", "as_loaded": true}')
FROM incmodel.models WHERE model = 'daily';
SELECT status FROM incmodel_run('daily', event_time_start => '2024-01-01', event_time_end => '2024-01-04');
SELECT * FROM daily ORDER BY 1;
SELECT line FROM explained('daily') line WHERE line ~ '^Filtered';

-- Two may have one name.
CREATE SCHEMA elsewhere;
SELECT ephemeral('elsewhere.twin', 'SELECT 1 AS id'), ephemeral('lab.twin', 'SELECT 2 AS id');
SELECT incmodel_register('twins', $$TABLE {{ ref('lab.twin') }} UNION ALL TABLE {{ ref('elsewhere.twin') }}$$), run('twins');
TABLE twins;
DROP SCHEMA elsewhere;

-- It can have tests, and be the parent in one.
SELECT incmodel_register('checked', $${{ config(materialized='ephemeral', columns=[
    {'name': 'team', 'tests': ['unique', {'relationships': {'to': "ref('odd')", 'field': 'team'}}]}]) }} TABLE people$$);
SELECT * FROM incmodel_test('checked');
CALL fails($$SELECT run('checked')$$);
SELECT incmodel_drop('checked');

-- A view that becomes ephemeral goes, and the view models that read it stay right.
SELECT incmodel_register('stage', 'SELECT id FROM people'), incmodel_register('mart', $$TABLE {{ ref('stage') }}$$);
CALL incmodel_build('+mart');
SELECT ephemeral('stage', 'SELECT id FROM people');
SELECT mode FROM run('stage');
SELECT to_regclass('stage'), compare('TABLE mart', 'SELECT id FROM people');

-- What needs a relation, a cycle, and another role's SQL are refused.
CREATE PROCEDURE refused(query text) LANGUAGE sql AS $$
    CALL fails(format('SELECT incmodel_register(''bad'', %L); SELECT run(''bad'')', query)) $$;
CALL refused($${{ config(pre_hook="SELECT FROM {{ ref('base') }}") }} SELECT 1 AS id$$);
CALL refused($$SELECT {{ dbt_utils.star(ref('base')) }} FROM {{ ref('base') }}$$);
CALL refused($$SELECT * FROM {{ stream('base') }}$$);
CALL refused($${{ config(materialized='table', constraints=[{'type': 'foreign_key', 'columns': ['id'], 'to': "ref('base')"}]) }} SELECT 1 AS id$$);
SELECT ephemeral('hen', $$TABLE {{ ref('egg') }}$$), ephemeral('egg', $$TABLE {{ ref('hen') }}$$);
CALL refused($$TABLE {{ ref('hen') }}$$);
SET ROLE regress_other;
CALL refused($$TABLE {{ ref('base') }}$$);
SELECT ephemeral('theirs', 'SELECT current_user::text');
RESET ROLE;
CALL refused($$TABLE {{ ref('theirs') }}$$);

DROP OWNED BY regress_other;
DROP ROLE regress_other;

\set ECHO none
\i sql/include/teardown.psql
