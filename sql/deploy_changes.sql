-- Choosing among a deployment's nodes, and which of them a macro changes.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/deploy_lab.psql

CREATE FUNCTION chosen(selector text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(name[1], ' ' ORDER BY name) FROM regexp_matches(incmodel_graph(selector), '\["prod\.(\w+)"', 'g') name $$;
CALL put('macros/inner.sql', '{% macro factor() %}2{% endmacro %}');
CALL put('macros/outer.sql', '{% macro scaled(x) %}{{ x }} * {{ factor() }}{% endmacro %}');
CALL put('macros/unused.sql', '{% macro unused() %}1{% endmacro %}');
CALL put('models/staging/direct.sql', 'select {{ factor() }} as n');
CALL put('models/staging/deep/nested.sql', $$select {{ scaled('id') }} as n from {{ source('lab', 'src') }}$$);
CALL put('models/marts/hooked.sql', '{{ config(post_hook="select {{ factor() }}") }} select 1 as n');
CALL put('models/marts/plain.sql', 'select 1 as n');
SELECT count(*) FROM deploy();
CALL incmodel_build();

SELECT chosen('path:models/staging'), chosen('models/marts/plain.sql'), chosen('prod.*,marts'), chosen('source:lab.src');
SELECT chosen('file:plain'), chosen('prod.*,plain.sql');

CALL put('macros/unused.sql', '{% macro unused() %}2{% endmacro %}');
SELECT deploy();
SELECT chosen('state:modified');
CALL put('macros/inner.sql', '{% macro factor() %}3{% endmacro %}');
SELECT deploy();
SELECT chosen('state:modified');
CALL incmodel_build('state:modified');
SELECT n FROM prod.direct;
SELECT deploy();
SELECT chosen('state:modified');

-- So does the macro of a test that runs with the model.
CALL put('macros/positive.sql', '{% test positive(model, column_name) %}select 1 from {{ model }} where {{ column_name }} < 0{% endtest %}');
CALL put('models/tested.yml', '{"models": [{"name": "direct", "columns": [{"name": "n", "tests": ["positive"]}]}]}');
SELECT deploy();
CALL incmodel_build('state:modified');
CALL put('macros/positive.sql', '{% test positive(model, column_name) %}select 1 from {{ model }} where {{ column_name }} <= 0{% endtest %}');
SELECT deploy();
SELECT chosen('state:modified');
DELETE FROM files WHERE path = 'models/tested.yml';
SELECT deploy();

-- So does a var.  A model that asks to be tracked is a table.
CALL put('models/marts/plain.sql', $${{ config(track_changes=true) }} select {{ var('n') }} as n$$);
SELECT deploy(vars => '{"n": 1, "other": 1}');
SELECT deploy(vars => '{"n": 1, "other": 2}');
SELECT deploy(vars => '{"n": 2, "other": 2}');
SELECT materialized, strategy FROM incmodel.models WHERE model = 'plain';
CALL put('models/marts/plain.sql', 'select 1 as n');
CALL fails($$SELECT chosen('prod.*,plian')$$);

-- A misspelled key or folder is named.  A file that cannot be read does not make its readers fail too.
BEGIN;
CALL put('dbt_project.yml', '{"name": "shop", "on_run_end": ["select 1"], "models": {"shop": {"mart": {"+materialized": "table"}, "staging": {"deep": {}}}}}');
CALL put('models/typos.yml', '{"version": 2, "seed": [], "models": [{"name": "direct", "colums": []},
    {"name": "nested", "description": "", "columns": [{"name": "n", "data_test": ["unique"], "data_type": "int", "tags": []}]}]}');
SELECT line FROM deploy(dry_run => true) line WHERE line !~ '^info';
CALL put('seeds/codes.csv', NULL);
UPDATE files SET content = '{"__error__": "unreadable"}' WHERE path IN ('seeds/codes.csv', 'models/sources.yml');
CALL put('models/coded.sql', $$select * from {{ ref('codes') }}$$);
SELECT line FROM deploy(dry_run => true) line WHERE line ~ '^error';
ROLLBACK;

-- A project's source has a freshness too.
CALL put('models/sources.yml', '{"sources": [{"name": "lab", "loaded_at_field": "at",
    "freshness": {"warn_after": {"count": 1, "period": "day"}, "__line__": 3}, "tables": [{"name": "src"}]}]}');
SELECT deploy();
SELECT source, max_loaded_at, status FROM incmodel_freshness();
SELECT model, kind, since FROM incmodel.problems;

CALL drop_deployments();
\set ECHO none
\i sql/include/teardown.psql
