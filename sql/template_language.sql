-- Variables, loops, macros, filters, tests and methods: what test/t/020_jinja_oracle.pl cannot
-- learn from Jinja, and one plain example of the rest.  This file is ASCII.
\set ECHO none
\i sql/include/render.psql

-- Scopes: each pass of a loop starts afresh, and only a namespace carries a value out
SELECT render($${% set n = 0 %}{% for i in [1, 2] %}{% set n = n + i %}{{ n }} {% endfor %}{{ n }}$$);
SELECT render($${% set ns = namespace(n=0) %}{% for i in [1, 2] %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}$$);
SELECT render($${% if true %}{% set a, (b, c) = 1, 'xy' %}{% endif %}{% with a = 2 %}{{ a }}{% endwith %}{{ a, b, c }}$$);
SELECT render($${% set s | trim %} a {% filter upper %}b{% endfilter %} {% endset %}[{{ s }}]$$);
SELECT render($${% with %}{{ var is defined }}{% endwith %}{% set var = 1 %}$$);

-- Loops
SELECT render($${% for k, v in {'a': 1, 'b': 0, 'c': 3}.items() if v %}{{ loop.index }}/{{ loop.length }}{{ k }}{{ ', ' if not loop.last }}{% endfor %}$$);
SELECT render($${% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}{% endif %}{{ i }}{% endfor %}{% for i in [] %}{% else %} none{% endfor %}$$);
SELECT render($${% set seen = [] %}{% for x in 'abab' if x not in seen %}{% do seen.append(x) %}{% endfor %}{{ seen }}$$);

-- Macros; a literal or default is new each time
SELECT render($${% macro m(a, b=a * 2) %}{{ a, b, varargs, kwargs }}{% endmacro %}{{ m(1) }} {{ m(*[1, 2, 3], **{'k': 4}) }}$$);
SELECT render($${% macro twice() %}{{ caller(1) }}{{ caller(2) }}{% endmacro %}{% call(n) twice() %}<{{ n }}>{% endcall %}$$);
SELECT render($${% macro f(n) %}lost{{ return(1) if n < 2 else return(n * f(n - 1)) }}{% endmacro %}{{ f(20) + 1 }}$$);
SELECT render($${% macro m(l) %}{% for x in l %}{% set s %}{{ return([x]) | trim }}{% endset %}{% endfor %}none{% endmacro %}{{ m([7, 8])[0] }} {{ m([]) }}$$);
SELECT render($${% macro m(l=[]) %}{% do l.append(1) %}{{ l }}{% endmacro %}{% for i in 'ab' %}{% set l = [] %}{% do l.append(i) %}{{ l }}{{ m() }}{% endfor %}$$);

-- Operands are read as late as Python reads them
SELECT render($${% set l = [1, 2] %}{{ l + [l.pop()] }} {{ l ~ l.pop() }}$$);

-- Filters, tests, methods and formatting
SELECT render($${{ ['b', 'A', 'a'] | unique | sort | map('upper') | join(', ') }} {{ 'abcdef'[::-2] }} {{ 2.675 | round(2) }} {{ '1.9' | int }} {{ 'x' | int(7) }}$$);
SELECT render($${{ [{'n': 1}, {}] | selectattr('n', 'defined') | list }} {{ {'b': none, 'a': "'"} | tojson }} {{ 'true' | as_bool }} {{ zip([1], 2, default='no') }}$$);
SELECT render($${{ 'a.b.c'.rsplit('.', 1) }} {{ '%03d %s' % (7, none) }} {{ '{:>6,} {x!r}'.format(1234, x='y') }} {{ ('stra\xdfe' | upper) }}$$);
SELECT render($${{ this | upper }} {{ this == this }} {{ this ~ '' }} {{ this is string }} {{ this.nonesuch | default('-') }}$$);

-- What is undefined can be tested; any other use names it, and points at it
SELECT render($${{ nonesuch | default(1) }} {% if other is defined %}{{ other }}{% endif %}{{ not {}.a }} {{ [][0] is none }}$$);
SELECT render(template)
FROM unnest(ARRAY[
    $${% set x = {'a': 1}.b %}{{ x }}$$, $${{ {}.a.b is defined }}$$, $${{ {}.a == 1 }}$$,
    $${% for x in {}.a %}{% endfor %}$$, $${{ {}.a | length }}$$, $${{ var('x', [{}.a]) }}$$,
    $${{ [] | first }}$$, $${{ (1 if false) + 1 }}$$, $${% if false %}{% set x = 1 %}{% endif %}{{ x }}$$,
    $${% macro m(a) %}{{ a }}{% endmacro %}{{ m() }}$$,
    $${% macro m(a) %}{% for b in a %}{{ a ~ b ~ loop.index ~ c }}{% endfor %}{% endmacro %}$$,
    $${% if false %}{% for x in [] %}{% endfor %}{{ x }}{% endif %}$$
]) AS template;

-- Mistakes
SELECT render(template)
FROM unnest(ARRAY[
    $${% for x in [] %}$$, $${% for x in [] %}{% endif %}$$, $${% break %}$$, $${% set true = 1 %}$$,
    $${% set d = {} %}{% set d.a = 1 %}$$, $${% set d = {} %}{% set d['a'] = 1 %}$$,
    $${% for a, b in ['xyz'] %}{% endfor %}$$, $${% for x in 1 %}{% endfor %}$$,
    $${% set d = {1: 1} %}{% for k in d %}{% do d.update({2: d.pop(k)}) %}{% endfor %}$$,
    $${% macro m(a) %}{% endmacro %}{{ m(1, 2) }}$$, $${% macro m(a) %}{% endmacro %}{{ m(b=1) }}$$,
    $${% macro m(a, a) %}{% endmacro %}$$, $${% macro m() %}{{ 1 + return(2) }}{% endmacro %}$$,
    $${% macro w() %}{{ caller() }}{% endmacro %}{% macro m() %}{% call w() %}{{ return(1) }}{% endcall %}{% endmacro %}{{ m() }}$$,
    $${% macro w() %}{{ caller() }}{% endmacro %}{% call w() %}{{ return(1) if false }}{% endcall %}$$,
    $${% filter length %}{% endfilter %}$$, $${{ 'a' | replace('a') }}$$, $${{ 'a'.split(1) }}$$,
    $${{ [1] | select }}$$, $${{ [1] | select | length }}$$, $${{ [1] | map('nonesuch') | list }}$$,
    $${{ [1, 'a'] | sort }}$$, $${{ '%d' % 'a' }}$$, $${{ 'a'.casefold() }}$$,
    $${{ '\u0130' | lower }}$$, $${{ 1 | tojson + "'" }}$$,
    $${% set l = [] %}{% do l.append([l]) %}$$, $${% set d = {} %}{% do d.update(v=d.values()) %}$$
]) AS template;

-- An error shows the calls that led to it
DO $do$
DECLARE
    context text;
BEGIN
    PERFORM incmodel_register('t', $${% macro a() %}{{ 1 / 0 }}{% endmacro %}
{% macro b() %}{{ a() }}{% endmacro %}
SELECT {{ b() }}$$);
    PERFORM incmodel_compile('t');
EXCEPTION WHEN division_by_zero THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    RAISE WARNING E'%\n%', SQLERRM, substring(context FROM '(?:macro [^\n]*\n)+');
END $do$;

-- config() gets what earlier statements made, and the others, which would fail, do not run for it
CREATE FUNCTION key_of(template text) RETURNS jsonb LANGUAGE plpgsql AS $f$
DECLARE
    key jsonb;
BEGIN
    PERFORM incmodel_register('t', template || ' SELECT 1 AS a, 2 AS b');
    SELECT config -> 'unique_key' INTO key FROM incmodel.models WHERE model = 't';
    PERFORM incmodel_drop('t');
    RETURN key;
END $f$;
SELECT key_of(replace(template, 'UNRELATED', $$(var('given_later') + 1)$$))
FROM unnest(ARRAY[
    $${% set k = ['a'] %}{% set other = UNRELATED %}{% for c in 'b' %}{% do k.append(c) %}{% endfor %}{{ config(unique_key=k) }}$$,
    $${% set k = ['a', 'b'] %}{% for c in k %}{{ c ~ UNRELATED }}{% endfor %}{{ config(unique_key=k) }}{% do k.append(UNRELATED) %}$$,
    $${% set k = ['a'] %}{% set same = k %}{% do same.append('b') %}{{ config(unique_key=k) }}$$,
    $${% set k = ['a'] %}{% set d = {'k': k} %}{% do k.append('b') %}{{ config(unique_key=d.k) }}$$,
    $${% set k = ['a'] %}{% set d = {} %}{% do d.update(k=k) %}{% do d.k.append('b') %}{{ config(unique_key=k) }}$$,
    $${% set k = ['a'] %}{% set d = {} %}{% do d.update(k=k) %}{% do k.append('b') %}{{ config(unique_key=d.k) }}$$,
    $${% macro add(l) %}{% do l.append('b') %}{% endmacro %}{% set k = ['a'] %}{{ add(k) }}{{ config(unique_key=k) }}$$,
    $${% macro add() %}{% do k.append('b') %}{% endmacro %}{% set k = ['a'] %}{{ add() }}{{ config(unique_key=k) }}$$,
    $${% macro setup() %}{{ config(unique_key=k) }}{% endmacro %}{% set k = ['a', 'b'] %}{{ UNRELATED }}{{ setup() }}$$,
    $${% set ns = namespace(k='a') %}{% for c in 'b' %}{% set ns.k = [ns.k, c] %}{% endfor %}{{ config(unique_key=ns.k) }}$$,
    $${% set k = ['a'] %}{% macro get() %}{{ return(k) }}{% endmacro %}{% do get().append('b') %}{{ config(unique_key=k) }}$$,
    $${% set k = ['a'] %}{% macro m() %}{% set z = k %}{% do z.append('b') %}{% endmacro %}{{ m() }}{{ config(unique_key=k) }}$$,
    $${% set k = ['a', 'b'] %}{% set l = [] %}{% for c in k %}{% do l.append([c, UNRELATED]) %}{% endfor %}{{ config(unique_key=k) }}$$,
    $${% set a = 'a' %}{{ var(a, UNRELATED) }}{% set c = config %}{{ c(unique_key=[a, 'b']) }}$$
]) AS template;
DROP FUNCTION key_of(text);

-- Limits
SELECT render($${% set ns = namespace(n=0) %}{% for i in range(1000) %}{% for j in range(999) %}{% set ns.n = ns.n + 1 %}{% endfor %}{% endfor %}{{ ns.n }}$$);
-- The column at which memory runs out depends on the allocator.
SELECT regexp_replace(render(template), '(in all \(line 2, column) \d+', '\1 N')
FROM unnest(ARRAY[
    $${% macro m() %}{% for j in range(1000) %}{% endfor %}{% endmacro %}{% for i in range(1000) %}{{ m() }}{% endfor %}$$,
    $${% set l = [1] %}{% set add = l.append %}{% for x in l %}{% do add(x) %}{% endfor %}$$,
    $${{ range(10 ** 18) }}$$,
    $${% macro m(n) %}{{ m(n - 1) if n > 1 else 'deep' }}{% endmacro %}{{ m(100) }}$$,
    $${% macro m(n) %}{{ m(n - 1) if n > 1 else 'deep' }}{% endmacro %}{{ m(101) }}$$,
    $${% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(90) }}$$,
    $${% set ns = namespace(s='x') %}{% for i in range(99) %}{% set ns.s = ns.s ~ ns.s %}{% endfor %}$$,
    $${% set ns = namespace(l=[]) %}{% for i in range(99) %}{% set ns.l = [ns.l, ns.l] %}{% endfor %}{{ ns.l }}$$,
    $${{ 'x'.ljust(10 ** 12) }}$$, $${{ '%999999999s' % 1 }}$$, $${{ [1] | batch(10 ** 12, 0) | list }}$$,
    $${{ [] | slice(10 ** 12) | join }}$$, $${{ ('x' * 10 ** 7) | list }}$$
]) AS template;

-- Values and iterators can be nested deeper than the stack allows
SELECT left(render('{% set ns = namespace(v=[1]) %}{% for i in range(200000) %}{% set ns.v = ' || wrapped
                   || ' %}{% endfor %}{{ ns.v | list }}'), 5)
FROM unnest(ARRAY['[ns.v]', 'ns.v | select']) AS wrapped;

DROP FUNCTION render(text);
