-- The names and macros that dbt gives a template.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only on

-- What a template renders to.  A model must be one SELECT, so the template goes into a string.
CREATE FUNCTION render(template text, vars jsonb DEFAULT NULL, full_refresh boolean DEFAULT false)
RETURNS text LANGUAGE plpgsql AS $f$
BEGIN
    PERFORM incmodel_register('t', 'SELECT $o$ ' || template || '$o$');
    RETURN btrim(regexp_replace(substring(incmodel_compile('t', full_refresh, vars) FROM '\$o\$(.*)\$o\$'),
                                '\s+', ' ', 'g'));
END $f$;

-- The rows of a model's query, with their columns' names.
CREATE FUNCTION rows_of(template text, vars jsonb DEFAULT NULL) RETURNS SETOF json LANGUAGE plpgsql AS $$
BEGIN
    PERFORM incmodel_register('t', template);
    RETURN QUERY EXECUTE format('SELECT to_json(q) FROM (%s) q', incmodel_compile('t', vars => vars));
END $$;

CREATE TABLE orders (id int, gone int, "Kind" varchar(5), amount numeric(6, 2), at timestamptz, tags text[]);
ALTER TABLE orders DROP gone;
INSERT INTO orders VALUES (1, 'cash', 1.25, '2024-03-01 10:00+00'), (2, 'o''k', 2, '2024-03-02 10:00+00'),
                          (3, 'cash', NULL, '2024-03-02 11:00+00');

-- The model and the call
SELECT render($${{ target.name }} {{ target.type }} {{ target.schema }} {{ model.name }} {{ schema }}$$);
SELECT render($${{ target.name }}$$, '{"target_name": "dev"}');
SELECT render('{{ target.database }} {{ target.dbname }} {{ database }} {{ target.user }}') =
       format('%1$s %1$s %1$s %s', current_database(), current_user);
SELECT render('{{ flags.FULL_REFRESH }} {{ should_full_refresh() }} {{ execute }}', full_refresh => f)
FROM unnest('{f, t}'::bool[]) f;
SELECT render($${{ config(unique_key=['a', 'b']) }}{% for key in config.get('unique_key') %}{{ key }}{% endfor %}
    {{ config.get('materialized') }} {{ config.get('x') }} {{ config.get('x', 1) }} {{ model.config.unique_key }}$$);
CALL fails($$SELECT render('{{ config.require("x") }}')$$);
SELECT render($${{ [env_var('N'), env_var('B'), env_var('PATH', 'unset'), var.has_var('N'), var.has_var('x')] }}$$,
              '{"N": 1, "B": true}');
CALL fails($$SELECT render('{{ env_var("PATH") }}')$$);
SELECT render($${{ var('input') }} {{ var('array') }}$$, $${"input": "{{ ref('orders') }}", "array": "{{1,2}}"}$$);
CALL fails($$SELECT render('{{ var("loop") }}', '{"loop": "{{ var(''loop'') }}"}')$$);
SELECT render('{{ invocation_id }}') ~ '^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$',
       render('{{ invocation_id }}') <> render('{{ invocation_id }} '),
       render('{{ run_started_at }}')::timestamptz BETWEEN statement_timestamp() AND clock_timestamp();
SELECT render($${% set now = modules.datetime.datetime.now %}{{ now(modules.pytz.utc) == run_started_at }}
    {{ now() == modules.datetime.datetime.utcnow() }} {{ modules.datetime.date.today() == run_started_at.date() }}$$);
SELECT incmodel_register(name, $$SELECT '{{ invocation_id }} {{ run_started_at }}' AS call$$) FROM unnest('{one, two}'::text[]) name;
SET client_min_messages = warning;
CALL incmodel_build('one two', workers => 2);
RESET client_min_messages;
SELECT compare('TABLE one', 'TABLE two');
CALL fails($$SELECT render('{{ graph.nodes }}')$$);
SELECT render('{{ model.batch }}');
CALL fails($$SELECT render('{{ exceptions.raise_compiler_error("100% wrong") }}')$$);

-- Dates
SELECT render($${% set d = modules.datetime.datetime(2024, 3, 5, 23, 4, 5, 60) %}{{ d }} | {{ d.isoformat() }} |
    {{ d.date() }} {{ d.year }} {{ d.microsecond }} {{ d.weekday() }} | {{ d.date().replace(day=1) }} |
    {{ d.strftime('%Y%m%d %-d %b %a %j %I%p %f%z %%') }} | {{ d.astimezone(modules.pytz.timezone('Asia/Kolkata')) }}$$);
SELECT render($${{ modules.datetime.datetime(1969, 12, 31, 23, 59, 59, 5) }} {{ modules.datetime.date(1, 1, 1) }}$$);
SELECT render($${% set paris = modules.pytz.timezone('Europe/Paris') %}{% set d = modules.datetime.datetime(2024, 7, 1, 6, tzinfo=paris) %}
    {{ d }} {{ d.strftime('%Z') }} | {{ d.astimezone(modules.pytz.utc) }} | {{ d.replace(tzinfo=none) }} |
    {{ d.replace(tzinfo=modules.pytz.utc) }} | {{ d.replace(hour=7) }} | {{ d.replace(month=1, tzinfo=paris) }} |
    {{ modules.datetime.datetime(2024, 10, 27, 2, 30, 0, 0, paris) }}$$);
SELECT render($${% for hour in [1, 2, 3] %}{{ modules.datetime.datetime(2024, 3, 31, hour, 30,
    tzinfo=modules.pytz.timezone('Europe/Paris')).strftime('%R %z %Z, ') }}{% endfor %}$$);
CALL fails($$SELECT render('{{ run_started_at.replace(tzinfo=3) }}')$$);
CALL fails($$SELECT render('{{ modules.datetime.date(2023, 2, 29) }}')$$);
CALL fails($$SELECT render('{{ run_started_at.strftime("%") }}')$$);
CALL fails($$SELECT render('{{ modules.pytz.timezone("UTC+3") }}')$$);

-- JSON and hooks
SELECT render($${{ tojson({'b': [1, 2.0, none, true], 'a': '"\n\x7f', 1: ()}) }} {{ tojson({'b': 1, 'a': 2}, sort_keys=true) }}$$);
SELECT render($${{ fromjson('{"zz": [1, 1e3, null, "a\\"b", {}], "a": false}') }} {{ fromjson('{') }} {{ fromjson('"s"') }}$$);
SELECT render($${{ after_commit('a "b"') }} {{ before_begin('c') }} {{ in_transaction('d') }} {{ local_md5('a') }}$$);

-- Relations and columns
SELECT render($${% for c in adapter.get_columns_in_relation(ref('orders')) %}
    {{ c.quoted }} {{ c.dtype }}/{{ c.data_type }} {{ c.is_string() }} {{ c.is_number() }};{% endfor %}$$);
SELECT render($${{ adapter.get_relation(target.database, 'lab', 'ORDERS') }} {{ load_relation(this) }}
    {{ load_relation(ref('orders')).is_table }} {{ adapter.get_columns_in_relation(this) }} {{ adapter.quote('a"b') }}
    {{ api.Relation.create(schema='lab', identifier='X') }} {{ this.include(schema=false) }}$$);
CALL fails($$SELECT render('{{ adapter.get_relation("elsewhere", "lab", "orders") }}')$$);
CALL fails($$SELECT render('{{ load_relation(1) }}')$$);

-- Queries
SELECT render($${% set r = run_query('SELECT id, "Kind" FROM orders ORDER BY id') %}
    {{ r.column_names }} {{ r.columns[0].values() }} {{ r.columns['Kind'].values() }} {{ r | length }} {{ r.rows[1]['Kind'] }}
    {{ r[-1].id }} {{ r.rows[0].dict() }} {% for id, kind in r %}{{ id }}{{ kind }}{% endfor %}
    {{ r.columns | map(attribute='name') | list }} {{ 'rows' if run_query('SELECT 1 WHERE false') else 'none' }}$$);
SELECT render($${{ run_query("SELECT NULL, true, 2::numeric, -0.25, 0.1::real, 100.00, 12345678901234567890, 0.12345678901234567,
    'NaN'::numeric, date '2024-03-01', timestamp '2024-03-01 01:02:03.5', timestamptz '2024-03-01 00:00+02',
    date 'infinity', ARRAY[1]")[0] | join(' | ') }}$$);
SELECT render($${% call statement('top', fetch_result=true) %}SELECT max(id) AS id FROM {{ ref('orders') }}{% endcall %}
    {{ load_result('top')['data'][0][0] + 1 }} {{ load_result('top').table.columns['id'][0] }} {{ load_result('other') }}$$);
-- A return() in the block ends only statement(), which then runs nothing.
SELECT render($${% macro lowest(skip) %}
    {% call statement('low' ~ skip) %}{{ return('SELECT 1 / 0') if skip }}SELECT min(id) FROM orders{% endcall %}
    {{ return(load_result('low' ~ skip)['data'] if load_result('low' ~ skip) else 'skipped') }}
    {% endmacro %}{{ lowest(true) }} {{ lowest(false) }}$$);
CREATE SEQUENCE counter;
CALL fails($$SELECT render('{% do run_query("DELETE FROM orders") %}')$$);
CALL fails($$SELECT render('{% do run_query("SELECT 1; SELECT 2") %}')$$);
CALL fails($$SELECT render('{% do run_query("SELECT nextval(''counter'')") %}')$$);
CALL fails($$SELECT render('{% do run_query("SELECT generate_series(1, 100001)") %}')$$);
CALL fails($$SELECT render('{% do run_query("SELECT repeat(''x'', 9000000) FROM orders") %}')$$);

-- Registration runs no query, and a run each one once, though it renders both branches
CREATE FUNCTION noisy() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'queried'; RETURN 1; END $$;
SELECT incmodel_register('once', $${% set n = run_query('SELECT noisy()').columns[0][0] %}
    {% do var('l').append(2) %}{% for i in [1, 1] %}{{ log(var('l'), info=true) }}{% endfor %}{{ log('hidden') }}{{ exceptions.warn('warned') }}
    SELECT {{ n }} AS id {% if is_incremental() %}WHERE true{% endif %}$$, unique_key => 'id');
SELECT rows_inserted FROM incmodel_run('once', vars => '{"l": [1]}');

-- dbt's macros
SELECT rows_of($$SELECT {{ dbt.dateadd('day', -1, "date '2024-03-01'") }} AS a, {{ dateadd('quarter', '1', "date '2024-01-31'") }} AS b,
    {{ dbt.date_trunc('month', "timestamp '2024-03-05'") }} AS c, {{ dbt.last_day("date '2024-02-05'", 'month') }} AS d,
    {{ dbt.last_day("date '2024-02-05'", 'quarter') }} AS e, {{ dbt.date(2024, 2, 29) }} AS f, {{ dbt.current_timestamp() }} = now() AS g$$);
SELECT rows_of($$SELECT {% for unit in ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'] %}
    {{ dbt.datediff("'2023-12-31 23:59:59.999999'", "'2024-01-01'", unit) }} AS {{ unit }}{{ ',' if not loop.last }}{% endfor %}$$);
SELECT rows_of($$SELECT array_agg({{ dbt.datediff("date '2024-01-03'", "date '2024-01-03' + n", 'week') }}) AS from_wednesday
    FROM unnest('{-11, -7, -4, -3, 0, 3, 4, 7, 11}'::int[]) n$$);
CALL fails($$SELECT render('{{ dbt.datediff("a", "b", "eon") }}')$$);
SELECT rows_of($$SELECT {{ dbt.concat(["'a'", "'b'"]) }} AS a, {{ dbt.split_part("'x.y.z'", "'.'", -1) }} AS b, {{ dbt.hash(1) }} AS c,
    {{ dbt.safe_cast(1.5, dbt.type_numeric()) }} AS d, {{ dbt.right("'abc'", 2) }} AS e, {{ dbt.position("'b'", "'abc'") }} AS f,
    {{ dbt.string_literal(dbt.escape_single_quotes("it's")) }} AS g, {{ dbt.array_append(dbt.array_construct(), 1) }} AS h,
    {{ dbt.listagg('id::text', "'-'", 'order by id desc') }} AS i, {{ dbt.listagg('id', order_by_clause='order by id', limit_num=2) }} AS j,
    {{ dbt.any_value('id') }} AS k, {{ dbt.cast_bool_to_text(dbt.bool_or('id > 2')) }} AS l FROM orders$$);
SELECT render($${{ [type_string(), type_int(), type_bigint(), type_float(), type_boolean(), type_timestamp(), api.Column.translate_type('string')] }}$$);

-- dbt_utils
SELECT rows_of(format($$SELECT {{ dbt_utils.generate_surrogate_key(['id', 'amount']) }} = md5(%L) AS same FROM orders WHERE id = 3$$, text), vars)
FROM (VALUES ('3-_dbt_utils_surrogate_key_null_', NULL::jsonb), ('3-', '{"surrogate_key_treat_nulls_as_empty_strings": true}')) v (text, vars);
SELECT rows_of($$SELECT {{ dbt_utils.surrogate_key(['1', 'NULL']) }} = md5('1-') AS same, {{ dbt_utils.split_part("'a.b'", "'.'", 1) }} AS a$$);
CALL fails($$SELECT render('{{ dbt_utils.generate_surrogate_key("id") }}')$$);
SELECT render($${{ dbt_utils.star(ref('orders'), except=['KIND', 'tags']) }} |
    {{ dbt_utils.star(ref('orders'), 'o', ['at', 'tags'], prefix='o_', rename={'ID': 'key'}) }} |
    {{ dbt_utils.star(ref('orders'), quote_identifiers=false) }} | {{ dbt_utils.get_filtered_columns_in_relation(ref('orders'), ['id']) }}$$);
CALL fails($$SELECT render('{{ dbt_utils.star(ref("nonesuch")) }}')$$);
SELECT rows_of($$SELECT id > 0 AS every, {{ dbt_utils.pivot('"Kind"', dbt_utils.get_column_values(ref('orders'), '"Kind"'), prefix='n_') }}
    FROM orders {{ dbt_utils.group_by(1) }}$$);
SELECT render($${{ dbt_utils.get_column_values(ref('orders'), 'id', 'id desc', 2, where='id < 9') }}
    {{ dbt_utils.get_column_values(ref('nonesuch'), 'id', default=[0]) }} {{ dbt_utils.get_single_value('SELECT 1 WHERE false', 2) }}
    {{ dbt_utils.get_query_results_as_dict('SELECT 1 AS a') }} {{ dbt_utils.slugify('1st - Class!') }} {{ dbt_utils.group_by(3) }}$$);
SELECT rows_of($$SELECT {{ dbt_utils.safe_divide('1', '1 - 1') }} AS a, {{ dbt_utils.safe_add(['1', 'NULL']) }} AS b,
    {{ dbt_utils.safe_subtract(['NULL', '1']) }} AS c, {{ dbt_utils.get_url_host("'https://a.test/b?c=d&e=f'") }} AS d,
    {{ dbt_utils.get_url_parameter("'https://a.test/b?c=d&e=f'", 'c') }} AS e$$);
SELECT rows_of($${{ dbt_utils.date_spine('month', "date '2024-01-31'", "date '2024-04-01'") }}$$);
SELECT rows_of($${{ dbt_utils.generate_series(2) }}$$);
SELECT rows_of($$SELECT id FROM ({{ dbt_utils.deduplicate(ref('orders'), '"Kind"', 'id desc') }}) d ORDER BY 1$$);
CREATE TABLE returns AS SELECT 1.5 AS id, 'voucher' AS "Kind", true AS late;
SELECT replace(r::text, current_database(), 'db') FROM rows_of($${{ dbt_utils.union_relations([ref('orders'), ref('returns')],
    exclude=['at', 'tags'], column_override={'amount': 'text'}, where='id < 2') }}$$) r;

-- A batch filters an input that a macro prints, but not what a query at render time reads
SELECT incmodel_register_source('shop', 'orders', 'orders', event_time => 'at');
SELECT incmodel_register('daily', $${% set input = source('shop', 'orders') %}
    SELECT max(at) AS at, count(*) AS in_batch, {{ dbt_utils.get_single_value('SELECT count(*) FROM ' ~ input, 0) }} AS in_all
    FROM (SELECT {{ dbt_utils.star(input) }} FROM ({{ dbt_utils.union_relations([input]) }}) u) o$$,
    strategy => 'microbatch', config => '{"event_time": "at", "batch_size": "day", "begin": "2024-03-01", "as_loaded": true}');
SELECT status FROM incmodel_run('daily', event_time_start => '2024-03-01', event_time_end => '2024-03-03');
SELECT * FROM daily ORDER BY at;
SELECT incmodel_register_source('shop', 'orders', NULL);

\set ECHO none
\i sql/include/teardown.psql
