-- What the inputs can refer to, and the targets that are SQL. Inputs can run queries, so their role has no privileges.
CREATE EXTENSION incmodel;
CREATE FUNCTION fuzz(target text, log text, arguments text[]) RETURNS int
LANGUAGE c STRICT AS '$libdir/incmodel';

CREATE ROLE fuzzer;
ALTER DATABASE postgres SET client_min_messages = error;
GRANT CREATE ON SCHEMA public TO fuzzer;
GRANT CREATE ON DATABASE postgres TO fuzzer;
SET ROLE fuzzer;

CREATE TABLE src (id int, name text, amount numeric, at timestamptz);
INSERT INTO src VALUES (1, 'one', 1.5, '2024-01-01'), (2, NULL, NULL, NULL);
SELECT incmodel_register('m', 'SELECT * FROM src', 'id');
SELECT incmodel_run('m');
SELECT incmodel_register_source('raw', 'orders', 'src', 'at');
SELECT incmodel_register_macros($$
    {% macro twice(x, separator=', ') %}{{ x }}{{ separator }}{{ x }}{% endmacro %}
    {% macro default__same(x) %}{{ return(x) }}{% endmacro %}$$);

-- The input is a model's options, with which it is built, and then run after a change.
CREATE TABLE changing AS
SELECT id, 'a' AS v, now() - id * interval '1 day' AS at, current_date - id AS day, 'x' AS label FROM generate_series(1, 3) id;
CREATE FUNCTION try_run(input text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    PERFORM incmodel_register('fuzzed_run', 'TABLE changing', config => input::jsonb), incmodel_run('fuzzed_run');
    DELETE FROM changing WHERE id = 1;
    UPDATE changing SET v = 'b', at = now() WHERE id = 2;
    PERFORM incmodel_run('fuzzed_run');
    PERFORM incmodel_verify('fuzzed_run');
END $$;

-- The input's files each begin with a line "==> path". They replace or add to those of a small project.
CREATE FUNCTION project(input text) RETURNS json LANGUAGE sql AS $$
    SELECT json_object_agg(path, CASE WHEN path ~ '\.(yml|env)$' OR content ~ '^(\{"|\[|null$)' THEN content::json
                                      ELSE to_json(content) END)
    FROM string_to_table('dbt_project.yml
{"name": "shop"}
==> models/sources.yml
{"sources": [{"name": "lab", "schema": "public", "tables": [{"name": "src"}]}]}
==> models/base.sql
select * from {{ source("lab", "src") }}' || input, E'\n==> ') file,
         split_part(file, E'\n', 1) path, substr(file, length(path) + 2) content $$;

-- Properties apply only to a model that is there, so each name in the input gets one.
CREATE FUNCTION try_deploy(input text) RETURNS void LANGUAGE sql AS $$
    SELECT incmodel_deploy(project(coalesce(string_agg(DISTINCT format(E'\n==> models/%s.sql\nselect 1 as id', name[1]), ''), '') || input),
                           'fuzzed', dry_run => true)
    FROM regexp_matches(input, '"models": *\[\{"name": *"(\w+)"', 'g') name $$;

SELECT FROM incmodel_deploy(project($$
==> models/marts/reader.sql
{{ config(tags=['daily'], meta={'owner': 'x'}) }} select * from {{ ref('base') }}, {{ ref('codes') }}
==> seeds/codes.csv
code
==> snapshots/s.sql
{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }} table {{ ref('base') }}{% endsnapshot %}
==> tests/none.sql
select from {{ ref('reader') }}, {{ ref('history') }} where false$$), 'shop');
CREATE FUNCTION try_selector(input text) RETURNS void LANGUAGE sql AS 'SELECT incmodel_graph(input)';
