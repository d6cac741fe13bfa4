-- Which model or relation a name means, and the tests that involve two models.
\set ECHO none
\i sql/include/setup.psql

CREATE ROLE regress_ann;
CREATE SCHEMA prod;
CREATE SCHEMA dev;
GRANT ALL ON SCHEMA lab, prod, dev TO PUBLIC;
SELECT incmodel_set_defaults('{"materialized": "table"}');

-- A bare name replaces only a model on the search_path. What was built keeps the model that it read.
SELECT incmodel_register('prod.orders', $$SELECT 'real' AS v$$), incmodel_register('report', $$TABLE {{ ref('orders') }}$$);
SELECT mode FROM run('orders', 'report');
SET search_path = dev, lab, public;
SELECT incmodel_register('orders', $$SELECT 'experiment' AS v$$);
SELECT mode FROM run('dev.orders', 'prod.orders', 'report');
SELECT (TABLE dev.orders), (TABLE prod.orders), (TABLE report);
SET search_path = lab, prod, public;
SELECT incmodel_register('orders', $$SELECT 'newer' AS v$$);
SELECT schema, query FROM incmodel.models WHERE model = 'orders' ORDER BY 1;
SET search_path = lab, public;

-- It prefers the caller's own model to one that the caller can read.
GRANT SELECT ON prod.orders TO PUBLIC;
SET ROLE regress_ann;
SELECT incmodel_register('orders', $$SELECT 'mine' AS v$$);
SELECT incmodel_compile('orders');
SELECT incmodel_drop('orders');

-- A first build does not choose between a relation and another role's model.
CREATE TABLE orders AS SELECT 'plain' AS v;
SELECT incmodel_register('choosy', $$TABLE {{ ref('orders') }}$$);
CALL fails($$SELECT run('choosy')$$);
SELECT incmodel_register('choosy', $$TABLE {{ ref('prod.orders') }}$$);
SELECT mode FROM run('choosy');
TABLE choosy;

-- Later runs keep the relation, whoever registers a model of its name.
CREATE TABLE rates AS SELECT 1 AS rate;
SELECT incmodel_register('steady', $${{ config(materialized='table') }} TABLE {{ ref('rates') }}$$);
SELECT mode FROM run('steady');
RESET ROLE;
SELECT incmodel_register('prod.rates', 'SELECT 2 AS rate');
SELECT mode FROM run('rates', 'steady');
TABLE steady;

-- ref() does not settle for the table of a dropped model, until a model has it again or it is made anew.
SELECT incmodel_register('up', 'SELECT 1 AS id'), incmodel_register('down', $$TABLE {{ ref('up') }}$$);
SELECT mode FROM run('up', 'down');
SELECT incmodel_drop('up');
CALL fails($$SELECT run('down')$$);
CALL fails($m$SELECT incmodel_register('down', $$TABLE {{ ref('lab.up') }}$$); SELECT run('down')$m$);
SELECT incmodel_register('up', 'SELECT 2 AS id', config => '{"adopt": true}');
SELECT mode FROM run('up', 'down');
SELECT incmodel_drop('up');
DROP TABLE up;
CREATE TABLE up AS SELECT 3 AS id;
SELECT mode, (SELECT count(*) FROM incmodel.orphan) AS orphans FROM run('down');

-- A relation does not fuse with the word beside it.
CREATE TABLE up_old AS SELECT 4 AS id;
SELECT incmodel_register('tight', $$SELECT id FROM{{ ref('up') }}_old$$);
SELECT mode FROM run('tight');
TABLE tight;

-- A test against a downstream model runs once both are built.
CREATE TABLE raw_items AS SELECT 1 AS cart;
SELECT incmodel_register('carts', $$SELECT DISTINCT cart FROM {{ ref('items') }} WHERE cart < 9$$);
SELECT incmodel_register('items', $${{ config(columns=[{'name': 'cart',
    'tests': ['not_null', {'relationships': {'to': "ref('carts')", 'field': 'cart'}}]}]) }} TABLE raw_items$$);
CALL incmodel_build('+carts');
INSERT INTO raw_items VALUES (2);
CALL incmodel_build('+carts', workers => 2);
INSERT INTO raw_items VALUES (9);
CALL incmodel_build('+carts');
SELECT last_status FROM incmodel.models WHERE model = 'items';
INSERT INTO raw_items VALUES (NULL);
CALL incmodel_build('+carts');

-- A model that is due runs the tests of the views that it reads.
SET client_min_messages = warning;
SELECT incmodel_register('staged', $${{ config(materialized='view', columns=[{'name': 'cart', 'tests': ['not_null']}]) }}
    TABLE raw_items$$);
SELECT incmodel_register('passed_on', $${{ config(materialized='ephemeral') }} TABLE {{ ref('staged') }}$$);
SELECT incmodel_register('hourly', $${{ config(refresh_interval='1 hour') }} TABLE {{ ref('passed_on') }}$$);
RESET client_min_messages;
DELETE FROM raw_items WHERE cart IS NULL;
SELECT mode FROM run('staged');
INSERT INTO raw_items VALUES (NULL);
CALL incmodel_build_due();
SELECT to_regclass('hourly');

SELECT incmodel_set_defaults(NULL);
SET client_min_messages = warning;
DROP OWNED BY regress_ann;
DROP ROLE regress_ann;
DROP SCHEMA prod, dev CASCADE;

\set ECHO none
\i sql/include/teardown.psql
