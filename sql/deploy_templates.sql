-- What real dbt projects ask of templates: modules, sets, relations, undefined values and hooks.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only on
SET client_min_messages = notice;

-- What a template renders to in a deployment.  The database's name differs from run to run.
CREATE FUNCTION render(template text, macros text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $f$
BEGIN
    PERFORM incmodel_deploy(json_build_object('models/t.sql', 'SELECT $o$ ' || template || '$o$',
                                              'models/u.sql', 'SELECT 1 AS id', 'macros/m.sql', macros), 'dt');
    RETURN replace(btrim(regexp_replace(substring(incmodel_compile('dt.t') FROM '\$o\$(.*)\$o\$'), '\s+', ' ', 'g')),
                   current_database(), 'db');
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS template = PG_EXCEPTION_DETAIL;
    RETURN coalesce(nullif(template, ''), SQLERRM);
END $f$;
\set ECHO all

-- Patterns
SELECT render($${% set re = modules.re %}{{ re.sub('[^a-z]+', '_', 'a b--é') }} {{ re.sub('(?P<x>\\w)(\\d)', '\\2\\g<x>', 'a1 b2', count=1) }}
    {{ re.sub('x*', '-', 'axb') }} {{ re.findall('\\b(\\w)(\\d)?', 'a1 b') }} {{ re.split('(,) *', 'a, b,c', 1) }}
    {{ re.match('b', 'ab') }} {{ re.search('B(.)', 'abc', re.I).group(1) }} {{ re.fullmatch('a|ab', 'ab').span() }}
    {{ re.compile('(?m)^.').findall('ab\ncd') }} {{ re.escape('a.b') }} {{ re.search('(?P<n>c)$', 'abc')['n'] }}$$);
SELECT render($${% macro up(m) %}{{ m[0] | upper }}{% endmacro %}{{ modules.re.subn('[ac]', up, 'abc') }}$$);
SELECT render($${{ modules.re.sub('[', '', 'a') }}$$), render($${{ modules.re.sub('a', '\\3', 'a') }}$$);

-- Dates
SELECT render($${% set d = modules.datetime %}{% set t = d.datetime.strptime('29 feb 2024 1:05 PM', '%d %b %Y %I:%M %p') %}
    {{ t + d.timedelta(days=1, hours=0.5) }}; {{ t.date() - d.timedelta(weeks=1) }}; {{ d.datetime(2024, 1, 1) - t }};
    {{ (d.timedelta(hours=36) * 2).days }} {{ -d.timedelta(seconds=1) }} {{ d.timedelta(1) / d.timedelta(hours=1) }}
    {{ t > d.datetime(2024, 1, 1) }} {{ 'zero' if not d.timedelta() }} {{ t.isocalendar() }} {{ t.toordinal() }} {{ t.tzinfo }}$$);
SELECT render($${% set d = modules.datetime %}{% set t = d.datetime.fromisoformat('2024-07-01T12:00:00.5+02:00') %}
    {{ t.timestamp() }} {{ t == t.astimezone(d.timezone.utc) }} {{ t.utcoffset() }}
    {{ modules.pytz.timezone('Europe/Paris').localize(d.datetime(2024, 1, 1)) }}
    {{ d.datetime.fromtimestamp(0, d.timezone(d.timedelta(hours=-3))) }} {{ d.date.fromisoformat('2024-01-02') }}$$);
SELECT render($${{ modules.datetime.datetime.strptime('2023-02-29', '%Y-%m-%d') }}$$);
SELECT render($${{ modules.datetime.date(9999, 12, 31) + modules.datetime.timedelta(1) }}$$);
SELECT render($${{ modules.datetime.timedelta(1e30) }}$$);
SELECT render($${{ modules.datetime.date(2024, 1, 1) < run_started_at }}$$);

-- Sets and itertools
SELECT render($${% set s = set([2, 1, 2]) %}{% do s.add(3) %}{{ s }} {{ s - set([1]) }} {{ s.intersection([3, 4]) | list }}
    {{ s == set([3, 2, 1]) }} {{ set([1]) <= s }} {{ set([9]) > s }} {{ 2 in s }} {{ set(5, 'none') }} {{ set([]) }}$$);
SELECT render($${% set i = modules.itertools %}{{ i.product('ab', [1]) | list }} {{ i.chain([1], [2]) | list }}
    {{ i.combinations('abc', 2) | map('join') | list }} {{ i.permutations([1, 2]) | list }}$$);

-- Undefined values
SELECT render($$<{{ nope }}> {{ nope | length }} {{ nope == 1 }} {{ nope != '' }} {{ nope in [1] }} {{ 1 in nope }} {{ nope in {} }}
    {% for x in nope %}x{% else %}empty{% endfor %} <{{ nope | join }}{{ nope | upper }}{{ '%s' % nope }}{{ '{}'.format(nope) }}>
    {{ [{'a': 1}, {}] | selectattr('a', '==', 1) | list }} {{ tojson([nope]) }} {{ dbt.listagg('x', nope) }}$$);
SELECT render('{{ nope + 1 }}'), render('{{ nope.x }}');

-- Relations and columns
SELECT render($${% set r = ref('u') %}{{ r }} {{ r is mapping }} {{ r.get('metadata').type }} {{ r.include(database=false) }}
    {{ r.incorporate(path={'identifier': 'v'}).quote(identifier=false) }} {{ r.without_identifier() }} {{ r.path.schema }}
    {{ r == api.Relation.create(schema='dt', identifier='u') }} {{ api.Column('c', 'numeric', none, 5, 2).numeric_scale }}
    {{ api.Column.create('c', 'string').is_string() }} {{ api.Column('c', 'no such type').is_number() }}
    {{ get_column_schema_from_query('SELECT 1 AS a, now() AS b') | map(attribute='dtype') | list }}
    {{ get_columns_in_query('SELECT 1 AS a') }} {{ dbt.get_powers_of_two(9) }} {{ target.threads }} {{ flags.WHICH }}$$);

-- Names that are computed, and a project's own ref()
SELECT render($${{ context['o' ~ 'ne']() }} {{ context.get('two') }} {{ 'one' in context }} {{ context['dbt']['type_int']() }}
    {{ render('{{ 1 + 1 }}') }} {{ ref('u') }}$$,
    $${% macro one() %}1{% endmacro %}
      {% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}$$);
SELECT render('{{ again() }}', $${% macro again() %}{{ render('{{ again() }}') }}{% endmacro %}$$) ~ 'nested more than 10';
SELECT message ~ 'no-break space' FROM incmodel_deploy(json_build_object('models/t.sql', U&'SELECT\00A01'), 'dt', dry_run => true)
WHERE severity = 'error';

-- A hook's template may write, and sees what the hooks before it did; only a run does so.
CREATE TABLE trail (what text);
SELECT count(*) FROM incmodel_deploy(json_build_object(
    'dbt_project.yml', $${"name": "p", "models": {"+enabled": "{{ (1 < 2) | as_bool }}", "+tags": "{{ ['a', 'b'] | as_native }}"}}$$::json,
    'macros/m.sql', $${% macro note() %}{% set n = run_query('SELECT count(*) FROM lab.trail')[0][0] %}
        {% set r = run_query("BEGIN; INSERT INTO lab.trail VALUES ('saw " ~ n ~ "') RETURNING what; COMMIT") %}
        {% call statement() %}INSERT INTO lab.trail VALUES ('then {{ r.rows | map("first") | join }}'){% endcall %}
        {% do adapter.drop_relation(api.Relation.create(schema='lab', identifier='doomed')) %}{% endmacro %}$$,
    'models/h.sql', $${{ config(materialized='table', post_hook=["INSERT INTO lab.trail VALUES ('first')", '{{ note() }}']) }}
        {% call set_sql_header(config) %}SET LOCAL work_mem = '7MB';{% endcall %}
        SELECT current_setting('work_mem') AS memory, '{{ model.tags | join }}' AS tags$$), 'dh');
CREATE TABLE doomed ();
SELECT count(*) > 0 FROM explained('dh.h');
SELECT count(*), to_regclass('doomed') FROM trail;
SELECT mode FROM run('dh.h');
SELECT string_agg(what, ', '), to_regclass('doomed') FROM trail;
TABLE dh.h;
SELECT render($${% do run_query('DELETE FROM lab.trail') %}$$);

-- A build runs what no transaction can after its commit.  A seed may be dropped by its own hook.
SELECT count(*) FROM incmodel_deploy(json_build_object(
    'dbt_project.yml', $${"name": "p", "seeds": {"p": {"gone": {"+post-hook": "{% do adapter.drop_relation(this) %}"}}}}$$::json,
    'seeds/gone.csv', E'a\n1\n', 'seeds/times.csv', E'at\n2024-01-01 7:05:00\n',
    'models/late.sql', $${{ config(materialized='table', post_hook=[after_commit('VACUUM {{ this }}'),
        {'sql': 'CREATE INDEX CONCURRENTLY IF NOT EXISTS late_id ON {{ this }} (id)', 'transaction': false}, after_commit('VACUUM nowhere')]) }}
        SELECT generate_series(1, 10) AS id$$), 'dl');
SET client_min_messages = warning;
CALL incmodel_build('dl.*');
SELECT relallvisible, relhasindex, to_regclass('dl.gone'), (SELECT pg_typeof(at) FROM dl.times) FROM pg_class WHERE oid = 'dl.late'::regclass;
CALL incmodel_build('dl.*', workers => 2);
SET client_min_messages = notice;
CALL fails($$SELECT run('dl.late')$$);

-- A default track_changes leaves a view a view.
SELECT count(*) FROM incmodel_deploy(json_build_object(
    'dbt_project.yml', '{"name": "p", "models": {"+track_changes": true, "+materialized": "view"}}'::json,
    'models/v.sql', 'SELECT * FROM lab.trail'), 'dv');
SELECT mode FROM run('dv.v');
SELECT relkind FROM pg_class WHERE oid = 'dv.v'::regclass;

-- Outside a deployment: a tag in a comment, an argument that is handed on, and begin as a datetime.
SELECT incmodel_register_macros($$-- Call it as {{ joined('x') }}, within {% if %}.
    /* {{ joined() }} */ {% macro joined(x, by) %}{{ dbt.listagg(x, by) }}{% endmacro %}$$);
SELECT FROM incmodel_register('plain', $$SELECT {{ joined('what') }} FROM trail$$);
SELECT incmodel_compile('plain');
SELECT FROM incmodel_register('batched', $${{ config(materialized='incremental', incremental_strategy='microbatch',
    event_time='at', batch_size='day', begin=modules.datetime.datetime(2024, 1, 2)) }} SELECT now() AS at$$);
SELECT config->>'begin' FROM incmodel.models WHERE config ? 'begin';

\set ECHO none
SET client_min_messages = warning;
DROP SCHEMA dt, dh, dl, dv CASCADE;
DELETE FROM incmodel.macro;
\i sql/include/teardown.psql
