-- A run notices that the stored rows were computed by other logic.
\set ECHO none
\i sql/include/setup.psql

\pset tuples_only on
\pset format unaligned

CREATE TABLE src AS SELECT g AS id, g AS v, 'u' || g AS email, date '2024-01-01' + g AS at FROM generate_series(1, 3) g;
CREATE TABLE limits AS SELECT 0 AS low;
CREATE VIEW seen AS SELECT id, lower(email) AS email, v, at FROM src;
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN $1 * 2;
CREATE FUNCTION outer_one(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT lab.twice($1)';
CREATE MATERIALIZED VIEW stored AS SELECT id, at FROM limits, (SELECT 1 AS id, date '2024-01-01' AS at) one;
CREATE FUNCTION define(query text, config jsonb DEFAULT '{}') RETURNS void LANGUAGE sql
RETURN incmodel_register('m', query, 'id', watermark => 'at', config => config);

-- Builds the model from one query, makes a change, and says what the next run makes of it.
CREATE FUNCTION outcome(query text, change text, OUT result text) LANGUAGE plpgsql SET client_min_messages = error AS $$ BEGIN
    PERFORM define(query), incmodel_run('m');
    IF change ~* '^(\s*--|select id|with|\{)' THEN
        PERFORM define(change);
    ELSE
        EXECUTE change;
    END IF;
    result := coalesce((SELECT substring(line FROM 'computed: (.*)') FROM explained('m') line WHERE line ~ '^Refuses'), 'no change');
    RAISE SQLSTATE 'U0001';
EXCEPTION WHEN SQLSTATE 'U0001' THEN
END $$;

SELECT what, outcome(coalesce(query, 'SELECT id, v + 1 AS v, email, at FROM src WHERE id > 0 AND v < 9'), change) FROM (VALUES
    ('layout', NULL, E'-- note\nselect s.id, (s.v+1) v, email,\n at from lab.src s where v<9 and 1=1 and id>0 order by 1'),
    ('a WITH query', NULL, 'WITH s AS (SELECT *, v + 1 AS w FROM src WHERE id > 0 AND v < 9) SELECT id, w AS v, email, at FROM s'),
    ('a new column', NULL, 'SELECT id, v + 1 AS v, email, at, -v AS minus FROM src WHERE id > 0 AND v < 9'),
    ('a cast', NULL, 'SELECT id, (v + 1)::bigint AS v, email, at FROM src WHERE id > 0 AND v < 9'),
    ('the branch', NULL, 'SELECT id, v + 1 AS v, email, at FROM src WHERE id > 0 AND v < 9 {% if is_incremental() %} AND v > 0 {% endif %}'),
    ('a wider source', NULL, 'DROP VIEW seen; ALTER TABLE src ALTER id TYPE bigint'),
    ('a renamed source', 'TABLE seen', 'ALTER TABLE src RENAME TO other'),
    ('an unread column of a view', 'SELECT id, v, at FROM seen', 'CREATE OR REPLACE VIEW seen AS SELECT id, md5(email) AS email, v, at FROM src'),
    ('the start time', $$SELECT id, at, '{{ run_started_at }}' AS t FROM src$$, $$SELECT id, at,  '{{ run_started_at }}' AS t FROM src$$),
    ('a result', $$SELECT id, at FROM src WHERE v > {{ dbt_utils.get_single_value('TABLE limits', 0) }}$$, 'UPDATE limits SET low = -5'),
    ('a value', NULL, 'SELECT id, v + 2 AS v, md5(email) AS email, at FROM src WHERE id > 0 AND v < 9'),
    ('the filter', NULL, 'SELECT id, v + 1 AS v, email, at FROM src WHERE id > 1 AND v < 9'),
    ('a view', 'TABLE seen', 'CREATE OR REPLACE VIEW seen AS SELECT id, md5(email) AS email, v, at FROM src WHERE v > 0'),
    ('a function', 'SELECT id, twice(v), at FROM src', 'CREATE OR REPLACE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN $1 * 3'),
    ('a function that it calls', 'SELECT id, outer_one(v), at FROM src', 'CREATE OR REPLACE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN $1 * 3'),
    ('a named argument', 'SELECT id, make_interval(days => v), at FROM src', 'SELECT id, make_interval(hours => v), at FROM src'),
    ('a rollup', 'SELECT id, at, v FROM src GROUP BY id, at, ROLLUP (v), ROLLUP (email) HAVING GROUPING(v, email) = 0',
     'SELECT id, at, v FROM src GROUP BY id, v, ROLLUP (at), ROLLUP (email) HAVING GROUPING(v, email) = 0'),
    ('a whole row', 'SELECT id, to_jsonb(src), at FROM src', 'ALTER TABLE src ADD wider int'),
    ('a materialized view', 'TABLE stored', $$DROP MATERIALIZED VIEW stored; CREATE MATERIALIZED VIEW stored AS SELECT 2 AS id, date '2024-01-01' AS at FROM limits$$),
    ('a view that also gains a column', $$SELECT {{ dbt_utils.star(api.Relation.create(schema='lab', identifier='seen')) }} FROM seen$$,
     'CREATE OR REPLACE VIEW seen AS SELECT id, md5(email) AS email, v, at, -v AS minus FROM src'),
    ('a literal that is put together', $$SELECT id, at, email LIKE '%{{ "a" }}%' AS has FROM src WHERE v > {{ dbt_utils.get_single_value('TABLE limits', 0) }}$$,
     $$SELECT id, at, email LIKE '%{{ "b" }}%' AS has FROM src WHERE v > {{ dbt_utils.get_single_value('TABLE limits', 0) }}$$),
    ('a var', $$SELECT id, v * {{ var('rate', 1) / 100 }} AS v, at FROM src$$, $$SELECT incmodel_set_defaults('{"vars": {"rate": 2}}')$$),
    ('a macro', $$SELECT id, {{ dbt.hash('email') }} AS h, at FROM src$$,
     $$SELECT incmodel_register_macros('{% macro postgres__hash(x) %}upper({{ x }}){% endmacro %}')$$),
    ('a value beside a result', $$SELECT id, v * 2 AS v, at FROM src WHERE v > {{ dbt_utils.get_single_value('SELECT min(id) - 9 FROM src', 0) }}$$,
     $$SELECT id, v * 3 AS v, at FROM src WHERE v > {{ dbt_utils.get_single_value('SELECT max(id) - 9 FROM src', 0) }}$$)) c (what, query, change);

-- The run fails until the rows are accepted, and only that change is. The other modes need no call.
SELECT define('TABLE src');
SELECT inserted FROM run('m');
SELECT define('SELECT id, -v AS v, email, at FROM src');
CALL fails($$SELECT run('m')$$);
SELECT incmodel_keep_rows('m');
SELECT updated FROM run('m');
SELECT define('TABLE src');
CALL fails($$SELECT run('m')$$);
SELECT define('TABLE src', '{"on_query_change": "keep_rows"}');
SELECT mode, updated FROM run('m');
SELECT define('SELECT id, 0 AS v, email, at FROM src', '{"on_query_change": "full_refresh"}');
SELECT mode FROM run('m', 'm');
CALL fails($$SELECT define('TABLE src', '{"on_query_change": "full_refresh", "full_refresh": false}')$$);
SELECT incmodel_drop('m', true);

-- An append goes on too, and takes the kept rows that it reads again for what they are.
SELECT incmodel_register('log', 'SELECT id, v, at FROM src', strategy => 'append', watermark => 'at');
SELECT inserted FROM run('log');
SELECT incmodel_register('log', 'SELECT id, -v AS v, at FROM src', strategy => 'append', watermark => 'at');
SELECT incmodel_keep_rows('log');
SELECT inserted FROM run('log', 'log');

-- A model that reads all rows anyway minds only its key.
SELECT incmodel_register('all', 'SELECT id, v FROM src', 'id');
SELECT inserted FROM run('all');
SELECT incmodel_register('all', 'SELECT id, -v AS v FROM src', 'id');
SELECT updated FROM run('all');
SELECT incmodel_register('all', 'SELECT -id AS id, -v AS v FROM src', 'id');
CALL fails($$SELECT run('all')$$);

-- A change in an upstream table counts once that is built, through any number of them, until it is taken back.
CREATE FUNCTION stage(value text, materialized text DEFAULT 'table') RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
    PERFORM incmodel_register('first', format('SELECT id, %s AS email, at FROM src', value), config => jsonb_build_object('materialized', materialized)),
            incmodel_register('second', $q$TABLE {{ ref('first') }}$q$, config => '{"materialized": "table"}');
    RETURN (SELECT count(*) FROM run('first', 'second'));
END $$;
SELECT stage('email'), define($$TABLE {{ ref('second') }}$$);
SELECT inserted FROM run('m');
SELECT stage('md5(email)');
CALL fails($$SELECT run('m')$$);
SELECT stage('email', 'view');
SELECT mode FROM run('m');

-- A new column is added. Its old rows are filled if the model has a key and no filter of its own.
SELECT incmodel_register(name, query, key, strategy, 'at') FROM (VALUES
    ('filled', 'TABLE src', 'id', 'merge'), ('keyless', 'TABLE src', NULL, 'append'),
    ('filtering', 'SELECT * FROM src {% if is_incremental() %} WHERE id > 0 {% endif %}', 'id', 'merge')) m (name, query, key, strategy);
SELECT count(*) FROM run('filled', 'keyless', 'filtering');
ALTER TABLE src ADD added int DEFAULT 7;
SELECT count(*) FROM run('filled', 'keyless', 'filtering');
SELECT (SELECT count(added) FROM filled), (SELECT count(added) FROM keyless), (SELECT count(added) FROM filtering);
SELECT m, line FROM unnest('{filled,keyless,filtering}'::text[]) m, explained(m) line WHERE line ~ '^Unfilled';
ALTER TABLE src DROP added;
CALL fails($$SELECT run('filled')$$);

\set ECHO none
\i sql/include/teardown.psql
