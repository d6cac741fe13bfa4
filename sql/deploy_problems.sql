-- A deploy reports all its problems at once, each at its place, and changes nothing.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/deploy_lab.psql

CALL put('models/good.sql', 'select 1 as id');
SELECT deploy();
CALL put('models/good.sql', 'select 2 as id');

CALL put('models/broken.yml', '{"__error__": "invalid YAML", "__line__": 7}');
CALL put('packages.yml', '{"packages": [{"package": "someone/absent", "__line__": 2}]}');
CALL put('dbt_project.yml', '{"name": "shop", "on-run-end": ["select 1", "select {{ 1 + }}"]}');
CALL put('macros/open.sql', E'\n\n{% macro m() %}');
CALL put('models/hen.sql', $$select * from {{ ref('egg') }}$$);
CALL put('models/egg.sql', $$select * from {{ ref('hen') }}$$);
CALL put('models/jinja.sql', E'select\n\n{{ 1 + }}');
CALL put('models/typo.sql', E'\n{{ config(materialised="table") }} select 1');
CALL put('models/custom.sql', '{{ config(materialized="own") }} select 1');
CALL put('models/no_model.sql', E'select *\n\nfrom {{ ref("absent") }}');
CALL put('models/no_source.sql', E'select *\nfrom {{ source("lab", "absent") }}');
CALL put('models/no_macro.sql', E'select\n{{ absent() }}');
CALL put('models/other/good.sql', 'select 1');
CALL put('.env', '{"DBT_ENV_SECRET_KEY": "hunter2"}');
CALL put('models/secret.sql', $$select '{{ env_var("DBT_ENV_SECRET_KEY") }}'$$);
CALL put('seeds/wide.csv', E'a,b\n1,2\n1,2,3');

-- The line is the file's, though tags have swallowed and added lines.
CALL put('models/fewer.sql', E'{{ config(\n    materialized="table"\n) }}\nselect 1\nform t u');
CALL put('models/more.sql', E'select {% for i in range(9) %}\n{{ i }},{% endfor %} 9\nform t u');
CALL put('snapshots/s.sql', E'-- form t u\n{% snapshot s %}\n{{ config(strategy="check", check_cols="all", unique_key="id") }}\nselect 1\nform t u\n{% endsnapshot %}');
CALL put('models/space.sql', U&'select 1\000Afrom\00A0t u');

-- A test's problem is not its model's.
CALL put('tests/syntax.sql', E'select * from {{ ref("good") }}\nwere id = 1');
CALL put('models/good.yml', '{"models": [{"name": "good", "columns": [{"name": "id", "tests": [
    {"uniqe": {}, "__line__": 5}, {"not_null": {"severity": "wrn"}, "__line__": 6},
    {"not_null": {"warn_if": "> ("}, "__line__": 7}, {"accepted_values": {"valus": [1]}, "__line__": 8}]}]}]}');

SELECT d FROM deploy(dry_run => true) d WHERE d !~ '^info';
\set VERBOSITY terse
SELECT deploy();
\set VERBOSITY default
SELECT model, query FROM incmodel.models;

-- These are no errors, but none is passed over without a word.
DELETE FROM files WHERE path NOT IN ('dbt_project.yml', 'models/good.sql', '.env');
CALL put('dbt_project.yml', '{"name": "shop"}');
CALL put('models/empty.sql', E'\n');
CALL put('models/off.sql', '{{ config(enabled=false) }} no SQL');
CALL put('models/notes.txt', 'notes');
CALL put('analyses/a.sql', 'select 1');
CALL put('tests/of_off.sql', $$select * from {{ ref('off') }}$$);
CALL put('models/more.yml', '{"models": [{"name": "absent"}], "unit_tests": [{"name": "u"}], "exposures": [{"name": "e"}]}');
SELECT deploy();

-- A hook's own error shows only at the build.
CALL put('dbt_project.yml', '{"name": "shop", "on-run-start": "select 1 / 0"}');
SELECT count(*) > 0 FROM deploy();
CALL incmodel_build();

-- Arguments.
CALL fails($$SELECT incmodel_deploy('[]', 'prod')$$);
CALL fails($$SELECT incmodel_deploy('{}', 'prod')$$);
CALL fails($$SELECT incmodel_deploy('{"models/a.sql": 1, "models/a.yml": "a: b"}', 'prod')$$);
CALL fails($$SELECT deploy('')$$);
CALL fails($$SELECT deploy(vars => '1')$$);

CALL drop_deployments();
\set ECHO none
\i sql/include/teardown.psql
