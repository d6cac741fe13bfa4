-- Deployments side by side, and how one follows its project.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/deploy_lab.psql

CALL put('dbt_project.yml', $${"name": "shop", "vars": {"factor": 10},
    "on-run-start": [{"sql": "create table if not exists {{ target.schema }}.log (line text)", "transaction": false}],
    "on-run-end": "insert into {{ target.schema }}.log values ('{{ database_schemas | map('last') | sort | join(' ') }}: {{ results | length }}')",
    "models": {"shop": {"marts": {"+materialized": "table", "+schema": "marts", "+persist_docs": {"relation": true, "columns": true}}}}}$$);
CALL put('macros/m.sql', $${% macro scaled(x) %}{{ x }} * {{ var('factor') }}{% endmacro %}$$);
CALL put('models/stg.sql', $$select id, {{ scaled('id') }} as n, '{{ target.name }}' as target from {{ source('lab', 'src') }}$$);
CALL put('models/kept.sql', $${{ config(materialized='incremental', unique_key='id') }} select * from {{ ref('stg') }}$$);
CALL put('models/marts/total.sql', $$select sum(n), min(target) as target from {{ ref('kept') }} join {{ ref('ids') }} using (id)$$);
CALL put('models/marts/total.yml', $${"models": [{"name": "total", "description": "It's {{ doc('all') }}",
    "columns": [{"name": "sum", "description": "of n"}]}]}$$);
CALL put('models/docs.md', '{% docs all %}everything{% enddocs %}');
CALL put('seeds/ids.csv', E'id\n1\n2');
CALL put('snapshots/s.sql', $${% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}
    select id, v from {{ source('lab', 'src') }}{% endsnapshot %}$$);

-- A dry run changes nothing, and a second deploy has nothing to say.
SELECT deploy(dry_run => true);
SELECT relations('^prod'), to_regnamespace('prod'), count(*) FROM incmodel.models;
SELECT count(*) FROM deploy();
SELECT deploy();
CALL incmodel_build('prod.*');
SELECT relations('^prod');
TABLE prod.log;
SELECT obj_description('prod_marts.total'::regclass), col_description('prod_marts.total'::regclass, 1);

-- Each has its own macros, vars and tables.
CALL put('macros/m.sql', $${% macro scaled(x) %}{{ x }} + {{ var('factor') }}{% endmacro %}$$);
SELECT count(*) FROM deploy('dev', 'dev', '{"factor": 100}');
CALL incmodel_build();
TABLE prod_marts.total UNION ALL TABLE dev_marts.total;
CALL put('macros/m.sql', $${% macro scaled(x) %}{{ x }} * {{ var('factor') }}{% endmacro %}$$);

-- ref() leaves a deployment only by defer_to, and only for what is not built there.
SELECT count(*) FROM deploy('dev2', 'dev');
CALL fails($$SELECT run('dev2.total')$$);
SELECT count(*) FROM deploy('dev2', 'dev', defer_to => 'prod');
SELECT mode FROM run('dev2.total');
TABLE dev2_marts.total;
SELECT mode FROM run('dev2.stg', 'dev2.kept', 'dev2.total');
TABLE dev2_marts.total;

-- No naming macro gives one deployment the tables of another.
CALL put('macros/names.sql', $${% macro generate_schema_name(name, node) %}prod{{ '_' ~ name if name }}{% endmacro %}$$);
SELECT deploy();
SELECT left(d, 90) FROM deploy('dev3', adopt => true, dry_run => true) d;
DELETE FROM files WHERE path = 'macros/names.sql';
SELECT incmodel_register('prod.stg', 'SELECT 1');

-- A renamed model that keeps its alias keeps its rows, and so does one that gets versions.
DELETE FROM src WHERE id = 2;
UPDATE files SET path = 'models/kept_v1.sql' WHERE path = 'models/kept.sql';
CALL put('models/kept_v2.sql', $${{ config(materialized='table') }} select 1 as id, 7 as n, 'v2' as target$$);
CALL put('models/kept.yml', '{"models": [{"name": "kept", "latest_version": 1,
    "versions": [{"v": 1, "config": {"alias": "kept"}}, {"v": 2}]}]}');
CALL put('snapshots/s.sql', $${% snapshot past %}{{ config(alias='history', unique_key='id', strategy='check', check_cols='all') }}
    select id, v from {{ source('lab', 'src') }}{% endsnapshot %}$$);
SELECT deploy(prune => true);
SELECT deploy();
CALL incmodel_build('prod.*');
SELECT *, (SELECT count(*) FROM prod.history) FROM prod_marts.total;

-- What is gone is no longer built, can come back, and is dropped only by prune.  A history never is.
CREATE TABLE before AS TABLE files;
DELETE FROM files WHERE path ~ 'total|snapshots';
SELECT deploy();
SELECT deploy();
CALL incmodel_build('prod.*');
INSERT INTO files TABLE before ON CONFLICT DO NOTHING;
SELECT deploy();
SELECT * FROM run('prod.past');
DELETE FROM files WHERE path ~ 'total|snapshots';
SELECT deploy(prune => true);
SELECT relations('^prod');

-- A table that exists is taken over only by adopt, which changes no other model.
INSERT INTO files TABLE before ON CONFLICT DO NOTHING;
CALL fails('SELECT deploy()');
SELECT deploy(adopt => true);
SELECT deploy();
DELETE FROM files WHERE path ~ 'snapshots';
SELECT deploy(prune => true);
SELECT count(*) FROM prod.history;

-- A deploy foresees a run's refusal.
CALL put('models/late.sql', $${{ config(materialized='incremental', unique_key='id', watermark='at') }} select * from {{ source('lab', 'src') }}$$);
SELECT deploy();
SELECT mode FROM run('prod.late');
CALL put('models/late.sql', $${{ config(materialized='incremental', unique_key='id', watermark='at') }} select id, upper(v) as v, at from {{ source('lab', 'src') }}$$);
SELECT deploy();

-- A view that is gone does not hold up a change of what it read.
DELETE FROM files WHERE path = 'models/late.sql';
CALL put('models/old.sql', $$select n from {{ ref('kept', v=2) }}$$);
SELECT deploy(prune => true);
SELECT mode FROM run('prod.old');
DELETE FROM files WHERE path = 'models/old.sql';
CALL put('models/kept_v2.sql', $${{ config(materialized='table') }} select 1 as id$$);
SELECT deploy();
SELECT mode, to_regclass('prod.old') FROM run('prod.kept_v2');
SELECT deploy();

-- Names stay text.
DELETE FROM files WHERE path <> 'dbt_project.yml';
CALL put($$models/it's "a"; {{ 1 }} \ --.sql$$, 'select 1 as id');
CALL put($$models/b.yml$$, $${"models": [{"name": "b.c", "columns": [{"name": "id", "tests": ["unique"]}]}]}$$);
CALL put($$models/b.c.sql$$, 'select 1 as id');
CALL put('dbt_project.yml', '{"name": "shop"}');
SELECT deploy($$dev's "X"$$);
CALL incmodel_build($$"dev's ""X""".*$$);
SELECT relations('^dev''s');

CALL drop_deployments();
\set ECHO none
\i sql/include/teardown.psql
