-- A project's generic and singular tests, and its contracts.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/deploy_lab.psql

CALL put('models/m.sql', $${{ config(materialized='table') }} select * from {{ source('lab', 'src') }}$$);
CALL put('models/down.sql', $${{ config(materialized='table') }} select id from {{ ref('m') }} where id < 3$$);
CALL put('tests/generic/below.sql', $${% test below(model, column_name, top=1) %}{{ config(severity='warn') }}
    select {{ column_name }} from {{ model }} where {{ column_name }} >= {{ top }} order by 1{% endtest %}$$);

-- The settings.
CALL put('models/m.yml', $${"models": [{"name": "m", "columns": [{"name": "lower(v)", "tests": ["unique"]}, {"name": "id", "data_tests": [
    "below", {"below": {"arguments": {"top": "{{ var('top', 2) }}"}}},
    {"below": {"name": "limited", "limit": 1}},
    {"below": {"name": "filtered", "config": {"where": "v = 'z'"}}},
    {"below": {"name": "summed", "fail_calc": "sum(id)", "warn_if": "> 2"}},
    {"below": {"name": "tolerated", "warn_if": "> 2"}},
    {"below": {"name": "off", "enabled": false}},
    {"accepted_values": {"name": "few", "values": [1], "error_if": "> 1"}}]}]}]}$$);
SELECT deploy();
SET client_min_messages = error;
CALL incmodel_build();
SET client_min_messages = warning;
SELECT * FROM incmodel_test('prod.m');

-- A test of a model and its upstream keeps the failing rows from ever being seen.
DELETE FROM files WHERE path = 'models/m.yml';
CALL put('tests/no_z.sql', $$select v from {{ ref('m') }} join {{ source('lab', 'src') }} using (v) where v = 'z'$$);
SELECT deploy();
INSERT INTO src VALUES (3, 'z');
CALL incmodel_build();
SELECT count(*) FROM prod.m;
DELETE FROM files WHERE path = 'tests/no_z.sql';

-- Any other runs once its inputs are built, and stored failures outlast the failure.
CALL put('models/m.yml', $${"models": [{"name": "m", "columns": [{"name": "id", "tests": [
    {"relationships": {"to": "ref('down')", "field": "id"}},
    {"accepted_values": {"name": "stored", "values": [1, 2], "store_failures": true}}]}]}]}$$);
CALL put('models/sources.yml', '{"sources": [{"name": "lab", "tables": [{"name": "src", "columns": [{"name": "at", "tests": ["not_null"]}]}]}]}');
SELECT deploy();
CALL incmodel_build();
SELECT count(*) FROM prod.m;
TABLE prod_dbt_test__audit.stored;
DELETE FROM src WHERE id = 3;
CALL incmodel_build();

-- A test cannot write.
CREATE SEQUENCE counter;
CALL put('tests/writes.sql', $$select * from {{ ref('m') }} where nextval('lab.counter') < 0$$);
DELETE FROM files WHERE path = 'models/m.yml';
SELECT deploy();
CALL fails($$SELECT run('prod.m')$$);
DELETE FROM files WHERE path = 'tests/writes.sql';
SELECT relations('^prod');

-- Types and constraints count only under a contract.
CALL put('models/down.yml', '{"models": [{"name": "down", "columns": [{"name": "id", "data_type": "text"}]}]}');
SELECT count(*) FROM deploy();
SELECT mode FROM run('prod.down');
UPDATE files SET content = jsonb_set(content::jsonb, '{models,0,config}', '{"contract": {"enforced": true}}') WHERE path = 'models/down.yml';
SELECT deploy();
CALL fails($$SELECT run('prod.down')$$);

CALL drop_deployments();
\set ECHO none
\i sql/include/teardown.psql
