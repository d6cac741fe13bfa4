-- A deployment is its owner's, and runs as its owner.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/deploy_lab.psql

CREATE ROLE regress_ann;
CREATE ROLE regress_bob;
CREATE SCHEMA prod AUTHORIZATION regress_ann;
CREATE SCHEMA dev AUTHORIZATION regress_bob;
GRANT ALL ON files TO PUBLIC;
GRANT SELECT ON src TO regress_ann;
CALL put('dbt_project.yml', $${"name": "shop", "models": {"+materialized": "table"},
    "on-run-end": "create table if not exists {{ target.schema }}.hooked as select current_user"}$$);
CALL put('models/base.sql', $$select id, current_user as who from {{ source('lab', 'src') }}$$);
CALL put('models/top.sql', $$select count(*) from {{ ref('base') }}$$);

-- Whoever builds, the models and hooks run as the owner.
SET ROLE regress_ann;
SELECT deploy();
RESET ROLE;
CALL incmodel_build();
SELECT DISTINCT * FROM prod.hooked, (SELECT who FROM prod.base) b;

-- That stays so when a superuser deploys over it.
CALL put('models/added.sql', 'select current_user as who');
SELECT deploy();
CALL incmodel_build();
SELECT model, owner FROM incmodel.models ORDER BY 1;
DELETE FROM files WHERE path = 'models/added.sql';
SELECT deploy(prune => true);

-- CREATE on the schema does not let another role deploy there.
SET ROLE regress_bob;
CALL fails('SELECT deploy()');
CALL fails($$SELECT deploy('dev_new')$$);
RESET ROLE;
GRANT ALL ON SCHEMA prod TO regress_bob;
SET ROLE regress_bob;
CALL fails('SELECT deploy(dry_run => true)');

-- Deferring needs SELECT, which option grants gives.
SELECT deploy('dev', defer_to => 'prod');
CALL fails($$SELECT run('dev.top')$$);
SET ROLE regress_ann;
CALL put('models/base.yml', '{"models": [{"name": "base", "config": {"grants": {"select": ["regress_bob"]}}}]}');
SELECT deploy();
CALL incmodel_build('prod.*');
SET ROLE regress_bob;
SELECT mode FROM run('dev.top');
TABLE dev.top;
RESET ROLE;

CALL drop_deployments();
\set ECHO none
\i sql/include/teardown.psql
DROP ROLE regress_ann, regress_bob;
