-- What reads what, and choosing models by it.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only
SET client_min_messages = warning;
ALTER PROCEDURE fails SET client_min_messages = notice;

-- orders -> a -> b -> c -> d, and rates -> side -> c
CREATE TABLE orders AS SELECT 1 AS id;
CREATE TABLE rates AS SELECT 1 AS id;
SELECT incmodel_register_source('shop', 'sales', 'orders');
SELECT count(incmodel_register(name, query, config => config::jsonb)) FROM (VALUES
    ('a', $$SELECT * FROM {{ source('shop', 'sales') }}$$, '{"unique_key": "id", "tags": ["nightly"]}'),
    ('b', $$SELECT * FROM {{ ref('a') }}$$, '{"materialized": "table", "meta": {"team": "red"}}'),
    ('side', 'SELECT 1 / id AS id FROM rates', '{"materialized": "table", "tags": ["nightly"]}'),
    ('c', 'SELECT * FROM b JOIN side USING (id)', '{"materialized": "table"}'),
    ('d', 'SELECT * FROM c', '{"materialized": "view"}')) m (name, query, config);
SELECT model, depends_on, kind FROM incmodel.dependencies ORDER BY 1, 2;

-- Builds, and names the models that ran.
CREATE PROCEDURE built(selector text, exclude text DEFAULT NULL, INOUT models text DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    last_run bigint := (SELECT coalesce(max(run_id), 0) FROM incmodel.runs);
BEGIN
    CALL incmodel_build(selector, exclude => exclude);
    models := (SELECT string_agg(model, ' ' ORDER BY model) FROM incmodel.runs WHERE run_id > last_run);
END $$;

CALL built('state:modified');
CALL built('state:modified');
CALL built('1+c');
CALL built('2+d');
CALL built('a+1');
CALL built('@b');
CALL built('tag:nightly,+b');
CALL built('a+,side+ a');
CALL built('source:shop');
CALL built('source:shop.sales+');
CALL built('source:lab.rates+2');
CALL built('config.materialized:table');
CALL built('config.meta.team:red config.unique_key:id');
CALL built('*', 'tag:nightly d');
CALL built('a+', 'c+');
CALL built('a', 'tag:absent');

SELECT incmodel_register('b', $$SELECT id + 0 AS id FROM {{ ref('a') }}$$, config => '{"materialized": "table"}');
CALL built('state:modified+');

-- A stored macro or a default changes the models that it bears on.  Storing the same text again changes none.
SELECT incmodel_register_macros('{% macro zero() %}0{% endmacro %}{% macro shift() %}+ {{ zero() }}{% endmacro %}');
SELECT incmodel_register('b', $$SELECT id {{ shift() }} AS id FROM {{ ref('a') }}$$, config => '{"materialized": "table"}');
CALL built('state:modified');
SELECT incmodel_register_macros('{% macro zero() %}0{% endmacro %}{% macro unused() %}1{% endmacro %}');
CALL built('state:modified');
SELECT incmodel_register_macros('{% macro zero() %}0 * 1{% endmacro %}');
CALL built('state:modified');
CALL built('state:modified');
SELECT incmodel_set_defaults('{"tags": ["nightly"]}');
CALL built('state:modified');
SELECT incmodel_set_defaults('{}');
CALL built('state:modified');
SELECT incmodel_set_defaults('{"vars": {"rate": 2}}');
CALL built('state:modified');
SELECT incmodel_set_defaults('{"vars": {"rate": 2}}'), incmodel_set_defaults('{"vars": {"rate": 3}}', 'elsewhere');
CALL built('state:modified');
SELECT incmodel_set_defaults('{}'), incmodel_set_defaults('{}', 'elsewhere');
CALL built('state:modified');

UPDATE rates SET id = 0;
\set VERBOSITY sqlstate
CALL incmodel_build('side+');
\set VERBOSITY default
SELECT incmodel_register('"x""] --> y;`<b>%%"', 'TABLE a', config => '{"materialized": "view"}');
SELECT incmodel_graph();
SELECT incmodel_graph('side');
UPDATE rates SET id = 1;
CALL built('result:error+');

CALL fails($$SELECT incmodel_graph('a,')$$);
CALL fails($$SELECT incmodel_graph('@a+')$$);
CALL fails($$SELECT incmodel_graph('colour:red')$$);
CALL fails($$SELECT incmodel_graph('state:old')$$);
CALL fails($$SELECT incmodel_graph('result:good')$$);
CALL fails($$SELECT incmodel_graph('"a')$$);
CALL fails($$SELECT incmodel_graph(' ')$$);
CALL incmodel_build('a', exclude => 'absent');
CALL incmodel_build('a', exclude => '++');

SELECT incmodel_register_source('shop', 'sales', NULL);

\set ECHO none
\i sql/include/teardown.psql
