-- Tracked models of many shapes under random changes: after every run the target equals the query.
-- "psql -v seed=N" plays other changes.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/tracking_lab.psql
CALL fill_tables();

CREATE VIEW totals AS SELECT k, sum(v) AS total FROM b GROUP BY k;
CREATE VIEW guarded WITH (security_barrier) AS SELECT a.id, k, total FROM a LEFT JOIN totals USING (k) WHERE v > 1;
CREATE FUNCTION half(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1 / 2; END';
CREATE FUNCTION size_of_c() RETURNS bigint LANGUAGE sql STABLE RETURN (SELECT count(*) FROM c);
CREATE FUNCTION add_size(bigint, int) RETURNS bigint LANGUAGE sql STABLE RETURN $1 + size_of_c();
CREATE AGGREGATE sizes(int) (sfunc = add_size, stype = bigint, initcond = 0);

DO $do$ BEGIN
PERFORM incmodel_register('merged', 'SELECT id, k, v FROM a', 'id'),
        incmodel_register('rebuilt', 'SELECT k, j, v FROM b', config => '{"materialized": "table"}'),
        incmodel_register('viewed', 'SELECT k, v FROM c WHERE v > 1', config => '{"materialized": "view"}');
PERFORM run('merged', 'rebuilt', 'viewed');

PERFORM shape(name, query) FROM (VALUES
    ('copy', 'TABLE a'),
    ('copy_duplicates', 'TABLE b'),
    ('filter', 'SELECT k, v FROM a WHERE v > 2 OR t IS NULL'),
    ('expressions', $$SELECT k + j AS s, CASE v WHEN 1 THEN 'one' ELSE upper(t) END AS u FROM b$$),
    ('whole_row', 'SELECT to_jsonb(a) AS doc FROM a'),
    ('ordered', 'SELECT k, v FROM a ORDER BY j'),

    ('join_using', 'SELECT k, a.v, c.v AS w FROM a JOIN c USING (k)'),
    ('join_on', 'SELECT a.id, c.id AS other FROM a JOIN c ON a.k = c.j'),
    ('join_comma', 'SELECT a.k, a.v + b.v AS w FROM a, b WHERE b.k = a.k'),
    ('join_small_int', 'SELECT b.j, a.v + b.v AS w FROM a JOIN b ON a.k = b.j'),
    ('join_wider_function', 'SELECT b.k * 3000000000 AS big, a.v + b.v AS w FROM a JOIN b ON a.k = b.k'),
    ('join_narrower_function', 'SELECT -a.k AS minus, a.v + b.v AS w FROM a JOIN b ON a.k = b.k'),
    ('join_varchar', 'SELECT t, a.v + b.v AS w FROM b JOIN a USING (t)'),
    ('join_two_columns', 'SELECT k, j, a.v + b.v AS w FROM a JOIN b USING (k, j)'),
    ('join_expression', 'SELECT a.k, a.v + c.v AS w FROM a JOIN c ON a.k = c.k + 1'),
    ('join_unequal', 'SELECT a.k, a.v + c.v AS w FROM a JOIN c ON a.k < c.k'),
    ('join_or', 'SELECT a.k, a.v + c.v AS w FROM a JOIN c ON a.k = c.k OR a.j = c.j'),
    ('join_not_distinct', 'SELECT a.k, a.v + c.v AS w FROM a JOIN c ON a.k IS NOT DISTINCT FROM c.k'),
    ('join_self', 'SELECT l.id, r.id AS other FROM a l JOIN a r ON l.k = r.j'),
    ('join_three', 'SELECT a.k, a.v + b.v + c.v AS w FROM a JOIN b ON a.k = b.k JOIN c ON c.k = b.k'),
    ('join_chain', 'SELECT a.k, a.v + b.v + c.v AS w FROM a JOIN b ON a.k = b.k JOIN c ON c.j = b.j'),
    ('join_cross', 'SELECT k FROM (SELECT a.k FROM a, c) s'),
    ('join_aggregate', 'SELECT id, k, total FROM a JOIN (SELECT k, sum(v) AS total FROM b GROUP BY k) s USING (k)'),
    ('join_own_aggregate', 'SELECT id, k, total FROM a JOIN (SELECT k, sum(v) AS total FROM a GROUP BY k) s USING (k)'),

    ('left_using', 'SELECT a.id, k, b.v FROM a LEFT JOIN b USING (k)'),
    ('left_nullable_key', 'SELECT a.id, b.k, b.v FROM a LEFT JOIN b ON a.k = b.k'),
    ('left_coalesce', 'SELECT a.v, coalesce(c.k, 0) AS k FROM a LEFT JOIN c ON a.k = c.k'),
    ('left_constant', 'SELECT a.v, one FROM a LEFT JOIN (SELECT k, 1 AS one FROM c) s USING (k)'),
    ('left_extra_on', 'SELECT a.k, a.j, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.v > 3 AND a.j = 1'),
    ('left_on_is_no_filter', 'SELECT a.j, c.k, a.v + c.v AS w FROM a LEFT JOIN c ON a.k = c.k AND a.j = a.v'),
    ('left_other_side', 'SELECT c.k, count(*) FROM a LEFT JOIN c ON a.k = c.k GROUP BY c.k'),
    ('left_anti', 'SELECT a.id, a.k FROM a LEFT JOIN c ON a.k = c.k AND c.v > 4 WHERE c.id IS NULL'),
    ('left_self', 'SELECT l.k, r.v FROM b l LEFT JOIN b r ON r.j = l.k'),
    ('left_star', 'SELECT a.k, a.j, b.v, c.t FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON a.j = c.j'),
    ('left_chain', 'SELECT a.k, b.j, c.v FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON b.j = c.j'),
    ('left_nested', 'SELECT a.k, b.v, c.t FROM a LEFT JOIN (b LEFT JOIN c ON b.k = c.k) ON a.k = b.k'),
    ('left_of_inner', 'SELECT a.k, s.t FROM a LEFT JOIN (c JOIN (SELECT k FROM b) r USING (k)) s ON a.k = s.k'),
    ('left_row_of_join', 'SELECT a.k, s::text AS r FROM a LEFT JOIN (b JOIN c USING (k, j)) s ON a.k = s.k'),
    ('left_of_joined', 'SELECT a.k, c.v FROM a JOIN b ON a.k = b.k LEFT JOIN c ON c.k = b.k'),
    ('left_is_no_equality', 'SELECT c.k, a.v + b.v AS w FROM a LEFT JOIN c ON a.k = c.k AND c.v > 4 JOIN b ON a.k = b.k'),
    ('left_then_inner', 'SELECT b.j, a.v + c.v AS w FROM a LEFT JOIN b ON a.k = b.k JOIN c ON b.j = c.j'),
    ('right_using', 'SELECT k, a.v, b.j FROM a RIGHT JOIN b USING (k)'),
    ('right_nested', 'SELECT c.k, a.v, b.j FROM a LEFT JOIN b ON a.k = b.k RIGHT JOIN c ON a.k = c.k'),
    ('full_using', 'SELECT k, a.v, b.j FROM a FULL JOIN b USING (k)'),
    ('full_coalesced', 'SELECT coalesce(c.j, a.k) AS k, a.v, c.t FROM a FULL JOIN c ON a.k = c.j AND a.v > 2'),
    ('full_three', 'SELECT k, a.v, b.j, c.t FROM a FULL JOIN b USING (k) FULL JOIN c USING (k)'),
    ('full_never_null', 'SELECT coalesce(coalesce(a.k, 0), c.k) AS k, c.v FROM a FULL JOIN c ON coalesce(a.k, 0) = c.k'),
    ('full_on', 'SELECT a.k, c.v FROM a FULL JOIN c ON a.k = c.k'),
    ('full_then_inner', 'SELECT k, a.v + c.v AS w FROM a FULL JOIN b USING (k) JOIN c USING (k)'),

    ('group_column', 'SELECT k, count(*), sum(v), min(t) FROM a GROUP BY k'),
    ('group_two', 'SELECT j, t, array_agg(v ORDER BY v) FROM b GROUP BY j, t'),
    ('group_expression', 'SELECT half(k) AS h, count(DISTINCT j) FROM a GROUP BY 1'),
    ('group_function_above', 'SELECT k % 3 AS m, sum(v) FROM a GROUP BY k'),
    ('group_hidden', 'SELECT sum(v) FROM a GROUP BY k'),
    ('group_having', 'SELECT k, max(v) FROM b GROUP BY k HAVING count(*) > 1'),
    ('group_dependent', 'SELECT a.id, a.k, sum(b.v) FROM a LEFT JOIN b ON a.k = b.k GROUP BY a.id'),
    ('group_join', 'SELECT k, sum(a.v * b.v) FROM a JOIN b USING (k) GROUP BY k'),
    ('group_by_dimension', 'SELECT c.t, sum(a.v) FROM a JOIN c USING (k) GROUP BY c.t'),
    ('group_twice', 'SELECT k, max(n) FROM (SELECT k, j, count(*) AS n FROM b GROUP BY k, j) s GROUP BY k'),
    ('group_by_count', 'SELECT n, count(*) FROM (SELECT count(*) AS n FROM b GROUP BY k) s GROUP BY n'),
    ('group_rollup', 'SELECT k, j, sum(v) FROM a GROUP BY ROLLUP (k, j)'),
    ('group_none', 'SELECT 1 AS one, count(*), sum(v) FROM a'),
    ('distinct_rows', 'SELECT DISTINCT k, j FROM b'),
    ('distinct_on', 'SELECT DISTINCT ON (k) id, k, v FROM a ORDER BY k, v, id'),
    ('distinct_on_hidden', 'SELECT DISTINCT ON (k) id, v FROM a ORDER BY k, v, id'),

    ('window_one', 'SELECT id, k, sum(v) OVER (PARTITION BY k ORDER BY id) FROM a'),
    ('window_shared', 'SELECT k, j, count(*) OVER (PARTITION BY k, j), sum(v) OVER (PARTITION BY j) FROM b'),
    ('window_apart', 'SELECT k, j, count(*) OVER (PARTITION BY k), sum(v) OVER (PARTITION BY j) FROM b'),
    ('window_all', 'SELECT id, k, rank() OVER (ORDER BY v) FROM a'),
    ('window_latest', 'SELECT id, k FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v, id) FROM a) s WHERE row_number = 1'),
    ('window_of_groups', 'SELECT k, j, sum(sum(v)) OVER (PARTITION BY j) FROM a GROUP BY k, j'),

    ('union_all', 'SELECT k, v FROM a UNION ALL SELECT k, j FROM b'),
    ('union_constants', $$SELECT 'a' AS source, id FROM a UNION ALL SELECT 'b', NULL FROM b UNION ALL SELECT 'none', 0$$),
    ('union_coerced', 'SELECT k FROM a UNION SELECT n FROM x WHERE scale(n) = 0'),
    ('union_distinct', 'SELECT k, t FROM a UNION SELECT j, t FROM b'),
    ('union_grouped', 'SELECT k, sum(v) FROM (SELECT k, v FROM a UNION ALL SELECT j, -v FROM b) s GROUP BY k'),
    ('union_limited', '(SELECT id, v FROM a ORDER BY v, id LIMIT 3) UNION ALL SELECT id, v FROM c'),
    ('intersect_all', 'SELECT k FROM a INTERSECT ALL SELECT k FROM b'),
    ('except_distinct', 'SELECT k, j FROM a EXCEPT SELECT k, j FROM b'),
    ('except_nested', 'SELECT k FROM b EXCEPT ALL (SELECT k FROM a EXCEPT ALL SELECT j FROM c)'),

    ('view_of_view', 'TABLE guarded'),
    ('cte_twice', 'WITH s (g, n) AS (SELECT k, count(*) FROM a GROUP BY k) SELECT l.g, l.n, r.n AS next FROM s l LEFT JOIN s r ON l.g = r.g - 1'),
    ('cte_materialized', 'WITH s AS MATERIALIZED (TABLE b), r AS (SELECT k, sum(v) FROM s GROUP BY k) TABLE r'),
    ('cte_shadowed', 'WITH s AS (TABLE a) SELECT k, w FROM s JOIN (WITH s AS (SELECT j AS k, v AS w FROM s) TABLE s) r USING (k)'),
    ('cte_in_sublink', 'WITH s AS (TABLE b) SELECT id, (WITH r AS (SELECT v FROM s WHERE k = a.k) SELECT sum(v) FROM r) FROM a'),
    ('cte_recursive', 'WITH RECURSIVE r AS (SELECT 0 AS k UNION SELECT c.j FROM c JOIN r USING (k)) SELECT id, k FROM a JOIN r USING (k)'),
    ('lateral_rows', 'SELECT a.id, s.* FROM a, LATERAL (SELECT b.j, b.v + a.v AS w FROM b WHERE b.k = a.k) s'),
    ('lateral_top', 'SELECT a.k, s.v FROM a LEFT JOIN LATERAL (SELECT v FROM b WHERE b.k = a.k ORDER BY v LIMIT 1) s ON true'),
    ('lateral_outer_column', 'SELECT s.k, s.w FROM a, LATERAL (SELECT a.k, a.v + c.v AS w FROM c WHERE c.j = a.j) s'),
    ('sublink_exists', 'SELECT id, k FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k AND b.v > 4)'),
    ('sublink_own', 'SELECT id, k FROM a WHERE v > (SELECT avg(v) FROM a)'),
    ('sublink_grouped', 'SELECT j, k IN (SELECT v FROM c) AS is_in, count(*) FROM a GROUP BY 1, 2'),
    ('set_in_output', 'SELECT generate_series(1, j) AS g, k FROM b'),
    ('set_grouped', 'SELECT g, count(*) FROM a, generate_series(1, j) g GROUP BY g'),
    ('limited', 'SELECT id, k FROM a ORDER BY v, id LIMIT 5'),
    ('offset_inside', 'SELECT k, c.id FROM (SELECT k FROM a ORDER BY id OFFSET 4) s JOIN c USING (k)'),
    ('clock_filter', $$SELECT id, at FROM x WHERE at < now()$$),
    ('clock_spelled', $$SELECT id FROM x WHERE day < 'today'::text::date$$),
    ('reading_function', 'SELECT id, size_of_c() FROM a'),
    ('reading_aggregate', 'SELECT k, sizes(v) FROM a GROUP BY k'),
    ('key_raises', 'SELECT 12 / j AS share, array_agg(v ORDER BY v) FROM b WHERE EXISTS (SELECT FROM generate_series(1, j)) GROUP BY 1'),
    ('key_guarded', 'SELECT 12 / j AS share, count(*) FROM b WHERE j <> 0 GROUP BY 1'),

    ('total_numeric', 'SELECT e, count(m), sum(m), avg(m), min(m), max(m) FROM x GROUP BY e'),
    ('total_sparse', 'SELECT v, ok, count(*), sum(m), avg(m), max(m) FROM y GROUP BY v, ok'),
    ('total_scales', 'SELECT ok, sum(n), avg(n), sum(n * m) AS product FROM x GROUP BY ok'),
    ('total_finite', $$SELECT sum(m), avg(m), min(m) FROM y WHERE abs(m) < 'Infinity'$$),
    ('total_emptied', 'SELECT count(*), sum(m), avg(v), max(day) FROM x WHERE v = 3'),
    ('total_integers', 'SELECT sum(k) AS a, avg(k) AS b, sum(j) AS c, avg(j) AS d, sum(v) AS e, avg(v) AS f FROM b GROUP BY t'),
    ('total_big', 'SELECT d, sum(big), avg(big), sum(d) AS digits FROM y GROUP BY d'),
    ('total_extremes', 'SELECT d, min(at), max(day), min(list) AS a, max(e) AS b, bool_and(ok), bool_or(ok) FROM x GROUP BY d'),
    ('total_text', 'SELECT j, min(t), max(t) FROM b GROUP BY j'),
    ('total_filter', 'SELECT e, count(*) FILTER (WHERE ok), sum(m) FILTER (WHERE v > 3), min(v) FILTER (WHERE NOT ok) FROM y GROUP BY e'),
    ('total_distinct', 'SELECT j, count(DISTINCT k), sum(DISTINCT v), avg(DISTINCT v), count(*) AS n FROM b GROUP BY j'),
    ('total_distinct_all', 'SELECT count(DISTINCT n), count(DISTINCT ci) FILTER (WHERE ok) AS c, sum(DISTINCT m) FROM x'),
    ('total_float', 'SELECT e, sum(v::float8), count(*) FROM x GROUP BY e'),
    ('total_interval', $$SELECT e, sum(v * interval '1 hour') FROM x GROUP BY e$$),
    ('total_mixed', $$SELECT k, sum(v), string_agg(t, ',' ORDER BY id) FROM a GROUP BY k$$),
    ('total_of_union', 'SELECT ok, sum(m), max(m) FROM (SELECT ok, m FROM x UNION ALL SELECT ok, -m FROM y) s GROUP BY ok'),

    ('star_total', 'SELECT c.t, p.j, count(*), sum(a.v), max(a.v) FROM a JOIN c ON a.k = c.k JOIN p ON p.k = a.j GROUP BY 1, 2'),
    ('chain_total', 'SELECT c.t, avg(a.v) FROM a JOIN b ON a.k = b.k JOIN c ON c.j = b.j GROUP BY 1'),
    ('left_total', 'SELECT y.e, count(*), count(y.v) AS matched, sum(x.m) FROM x LEFT JOIN y ON x.v = y.v GROUP BY 1'),
    ('full_total', 'SELECT a.t, count(*), sum(c.v), min(a.v) FROM a FULL JOIN c USING (k) GROUP BY 1'),
    ('left_facts', 'SELECT b.t, count(*), count(a.id) AS matched, sum(coalesce(a.v, 9)), max(a.v), count(DISTINCT a.j) AS js FROM b LEFT JOIN a ON a.k = b.k AND a.v > b.j GROUP BY 1'),
    ('right_facts', 'WITH s AS (SELECT k, c.t, f.v, one FROM (SELECT *, 1 AS one FROM a) f RIGHT JOIN c USING (k)) SELECT t, count(one), avg(v), min(k) FROM s WHERE v IS DISTINCT FROM 3 GROUP BY 1'),
    ('left_facts_chain', 'SELECT b.t, count(*), sum(c.v), count(a.id) AS matched FROM b LEFT JOIN a ON a.k = b.k LEFT JOIN c ON c.j = a.j GROUP BY 1'),
    ('full_facts', 'SELECT k, count(*), sum(s.w), count(a.id) AS matched FROM a FULL JOIN (c JOIN (SELECT j, v AS w FROM b) r USING (j)) s USING (k) GROUP BY 1'),
    ('self_total', 'SELECT l.t, sum(l.v * r.v), count(DISTINCT r.j) FROM a l JOIN a r ON l.k = r.j GROUP BY 1'),
    ('joined_grand_total', 'SELECT count(*), sum(x.m * b.v) FROM x JOIN b ON x.v = b.k'),
    ('joined_totals', 'SELECT k, l.n, r.n AS m FROM (SELECT k, sum(v) AS n FROM a GROUP BY k) l FULL JOIN (SELECT k, max(v) AS n FROM c GROUP BY k) r USING (k)'),

    ('exists_rows', 'SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.v > a.v)'),
    ('exists_total', 'SELECT t, count(*) FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.v > 4) GROUP BY t'),
    ('exists_or', 'SELECT id FROM a WHERE v = 1 OR NOT EXISTS (SELECT FROM p WHERE p.k = a.k AND p.j = a.j)'),
    ('exists_nested', 'SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND NOT EXISTS (SELECT FROM c WHERE c.j = b.j AND c.v > 5))'),
    ('exists_self', 'SELECT id FROM a WHERE NOT EXISTS (SELECT FROM a later WHERE later.k = a.k AND later.id > a.id)'),
    ('exists_uncorrelated', 'SELECT id FROM a WHERE EXISTS (SELECT FROM c WHERE v = 3)'),
    ('in_rows', 'SELECT id FROM a WHERE k IN (SELECT j FROM b WHERE v > 4)'),
    ('in_shown', 'SELECT id, k IN (SELECT j FROM b WHERE v > 5) AS is_in FROM a'),
    ('in_groups', 'SELECT id FROM a WHERE k IN (SELECT k FROM b GROUP BY k HAVING sum(v) > 6)'),
    ('not_in', 'SELECT id FROM a WHERE k NOT IN (SELECT j FROM c WHERE v > 5)'),
    ('not_in_pair', 'SELECT id FROM a WHERE (k, j) NOT IN (SELECT k, j FROM b WHERE v > 4)'),
    ('not_in_correlated', 'SELECT id FROM a WHERE v NOT IN (SELECT v FROM b WHERE b.k = a.k)'),
    ('not_in_total', 'SELECT j, count(*) FROM a WHERE v NOT IN (SELECT v FROM p WHERE j = 1) GROUP BY j'),
    ('all_of', 'SELECT id FROM a WHERE v > ALL (SELECT v FROM c WHERE c.k = a.k)'),
    ('scalar_shown', 'SELECT id, (SELECT sum(m) FROM y WHERE y.v = a.v), (SELECT count(*) FROM b WHERE b.k = a.k) FROM a'),
    ('scalar_filter', 'SELECT sum(v) FROM a WHERE v < (SELECT avg(v) FROM b WHERE b.k = a.k)'),
    ('scalar_share', 'SELECT k, sum(v) / (SELECT nullif(sum(v), 0)::numeric FROM a) AS share FROM a GROUP BY k'),

    ('having_hidden', 'SELECT e FROM x GROUP BY e HAVING sum(m) > 0 OR min(v) = 0'),
    ('having_none', 'SELECT sum(v) FROM a HAVING count(*) % 2 = 0'),
    ('having_subquery', 'SELECT k, sum(v) FROM a GROUP BY k HAVING sum(v) > (SELECT avg(v) FROM c WHERE c.k = a.k)'),
    ('top_groups', 'SELECT v, sum(m) FROM x GROUP BY v ORDER BY 2 DESC, 1 LIMIT 3'),
    ('top_with_ties', 'SELECT k FROM b GROUP BY k ORDER BY count(*) DESC FETCH FIRST 2 ROWS WITH TIES'),
    ('top_joined', 'SELECT a.id, c.id AS other FROM a JOIN c USING (k) ORDER BY a.v + c.v, 1, 2 LIMIT 4 OFFSET 1'),
    ('groups_ranked', 'SELECT k, rank() OVER (ORDER BY sum(v)), sum(count(*)) OVER (ORDER BY k) FROM a GROUP BY k'),
    ('groups_share', 'SELECT c.t, sum(a.v) / nullif(sum(sum(a.v)) OVER (), 0) AS share FROM a JOIN c USING (j) GROUP BY 1'),

    ('numeric_joined', 'SELECT y.n, y.n::text AS shown, x.v + y.v AS w FROM x JOIN y ON x.n = y.n'),
    ('numeric_shown', 'SELECT y.n::text AS shown, x.v + y.v AS w FROM x JOIN y ON x.n = y.n'),
    ('numeric_window', 'SELECT scale(n), sum(v) OVER (PARTITION BY n) FROM x'),
    ('numeric_scale', 'SELECT scale(n), sum(v) FROM x GROUP BY 1'),
    ('float_window', 'SELECT f, sum(v) OVER (PARTITION BY f) FROM x'),
    ('citext_joined', 'SELECT x.ci, x.v + y.v AS w FROM x LEFT JOIN y USING (ci)'),
    ('citext_as_text', 'SELECT ci::text, sum(v) OVER (PARTITION BY ci) FROM x'),
    ('char_joined', 'SELECT a.t, a.v + x.v AS w FROM a JOIN x ON a.t = x.ch'),
    ('char_group', 'SELECT ch, sum(v) FROM x GROUP BY ch'),
    ('enum_joined', 'SELECT e, x.v + y.v AS w FROM x JOIN y USING (e)'),
    ('enum_shown', 'SELECT id, e::text FROM y'),
    ('enum_domain', 'SELECT de, sum(v) FROM x GROUP BY de'),
    ('domain_joined', 'SELECT x.d, x.v + b.v AS w FROM x LEFT JOIN b ON x.d = b.k'),
    ('uuid_group', 'SELECT u, sum(v) FROM y GROUP BY u'),
    ('date_month', $$SELECT date_trunc('month', day)::date AS month, sum(v) FROM x GROUP BY 1$$),
    ('period_date', 'SELECT at::date, sum(v) FROM x GROUP BY 1'),
    ('period_week', $$SELECT date_trunc('WEEK', day::timestamp) AS week, sum(v) FROM y GROUP BY 1$$),
    ('period_year', $$SELECT date_trunc('year', at) AS year, sum(v) FROM y GROUP BY 1$$),
    ('date_with_instant', 'SELECT x.day, x.v + y.v AS w FROM x JOIN y ON x.day = y.at'),
    ('instant_day', 'SELECT at::date AS day, at, sum(v) FROM y GROUP BY at'),
    ('interval_window', 'SELECT span, sum(v) OVER (PARTITION BY span) FROM y'),
    ('array_group', 'SELECT list, sum(v) FROM x GROUP BY list'),

    ('partitioned_group', 'SELECT k, sum(v) FROM p GROUP BY k'),
    ('partitioned_join', 'SELECT a.j, p.t FROM a LEFT JOIN p USING (j)'),
    ('one_partition', 'SELECT j, sum(v) FROM p_rest GROUP BY j'),

    ('of_tracked', 'SELECT k, sum(v) FROM left_using GROUP BY k'),
    ('of_tracked_twice', 'SELECT k, o.sum, g.count FROM of_tracked o JOIN group_column g USING (k)'),
    ('of_recomputed', 'SELECT k, count(*) FROM limited GROUP BY k'),
    ('of_merge', 'SELECT k, sum(v) FROM merged GROUP BY k'),
    ('of_table', 'SELECT j, sum(v) FROM rebuilt GROUP BY j'),
    ('of_view', 'SELECT k, sum(v) FROM viewed GROUP BY k')) s (name, query);

PERFORM shape(name, query, is_loose => true) FROM (VALUES
    ('numeric_group', 'SELECT n * 2 AS twice, n, sum(v) FROM x GROUP BY n'),
    ('numeric_union', 'SELECT n, n + 1 AS next FROM (SELECT n FROM x UNION SELECT n FROM y) s'),
    ('numeric_extremes', 'SELECT e, min(n), max(n), min(f) AS a, max(span) AS b, sum(DISTINCT n) FROM x GROUP BY e'),
    ('citext_group', 'SELECT ci, sum(v) FROM y GROUP BY ci')) s (name, query);

PERFORM shape('stamped', 'SELECT k, sum(v), now() AS loaded_at FROM a GROUP BY k', columns => 'k, sum'),
        shape('keyed_copy', 'TABLE a', '{"unique_key": "id"}'),
        shape('keyed_group', 'SELECT k, j, sum(v) FROM b GROUP BY k, j', '{"unique_key": ["k", "j"]}'),
        shape('keyed_moving', 'SELECT id, k, sum(v) OVER (PARTITION BY k) FROM a', '{"unique_key": "id"}'),
        shape('keyed_join', 'SELECT a.id, a.k, total FROM a LEFT JOIN totals USING (k)', '{"unique_key": "id"}'),
        shape('into_partitions', 'SELECT day, e, sum(v) FROM x GROUP BY day, e',
              '{"partition_by": {"field": "day", "granularity": "month"}}'),
        shape('into_partitions_keyed', $$SELECT id, date '2024-01-01' + 20 * j AS day, v FROM a$$,
              '{"unique_key": "id", "partition_by": {"field": "day", "granularity": "month"}}');
END $do$;

CALL check_runs(0);
SELECT format('CALL change_tables(%s)', round), $$DO 'BEGIN PERFORM run(''merged'', ''rebuilt''); END'$$,
       format('SET incmodel.direct_write = %s', round % 3 > 0), format('CALL check_runs(%s)', round)
FROM generate_series(1, 14) round \gexec
\set ECHO all

SELECT * FROM problems ORDER BY round, shape LIMIT 20;

-- Only a key that raises an error may make a run give up on its slices.
SELECT DISTINCT shape, recomputes FROM steps WHERE recomputes LIKE '%could not be computed%';

-- Nor does a run give up the hidden state that it was to adjust.
SELECT shape, round FROM steps WHERE recomputes LIKE '%and totals%' AND NOT has_state;

-- No change, no work.
SELECT shape, round FROM steps WHERE recomputes LIKE 'nothing%' AND has_written;

-- How each source is followed; in how many rounds slices were planned, and how many of those left rows unread.
\pset format unaligned
\pset tuples_only on
SELECT format(E'%s: %s sliced, %s narrow\n%s', name, sliced, narrow, sources)
FROM shapes,
     LATERAL (SELECT count(*) AS sliced, count(*) FILTER (WHERE is_narrow) AS narrow
              FROM steps WHERE shape = name AND recomputes LIKE 'only the slices%') counts,
     LATERAL (SELECT string_agg('    ' || regexp_replace(line, '^Source lab\.|a change recomputes ', '', 'g'), E'\n') AS sources
              FROM incmodel_explain(name) line WHERE line ~ '^(Stage|Last stage|Source|Recomputes: everything)') explanation
ORDER BY n;
\pset format aligned
\pset tuples_only off

-- A key that rounds a time is found by the column's index, also where a whole day was skipped or came twice.
CREATE TABLE moments AS
SELECT g AS id, start + (g % 1000) * interval '3 hours' AS at
FROM generate_series(0, 1999) g, LATERAL (SELECT ('{2011-11-01,1892-05-01}'::timestamptz[])[1 + g / 1000]) s (start);
CREATE TABLE calendar AS SELECT DISTINCT at::date AS day FROM moments;
CREATE INDEX ON calendar (day);
SET timezone = 'Pacific/Apia';
DO $do$ BEGIN
PERFORM shape(name, format('SELECT %s AS period, array_agg(id ORDER BY id) FROM moments GROUP BY 1', period)) FROM (VALUES
    ('by_date', 'at::date'), ('by_day', $$date_trunc('day', at)$$),
    ('by_hour', $$date_trunc('hour', at)::timestamp$$), ('by_month', $$date_trunc('month', at)::date$$)) s (name, period);
PERFORM shape('by_calendar', 'SELECT day, array_agg(id ORDER BY id) FROM calendar LEFT JOIN moments ON day = at::date GROUP BY day');
END $do$;
SELECT name, inserted FROM shapes, run(name) WHERE name LIKE 'by\_%' ORDER BY 1;
SELECT line FROM incmodel_explain('by_date') line WHERE line LIKE 'Missing%';
CREATE INDEX ON moments (at);
SET enable_seqscan = off;
UPDATE moments SET id = id + 1 WHERE id = 480;
SELECT name, bool_or(line ~ 'Index Cond: .*at >=') AS uses_index, bool_or(line LIKE 'Missing%') AS wants_one
FROM shapes, incmodel_explain(name) line WHERE name LIKE 'by\_%' GROUP BY 1 ORDER BY 1;
RESET enable_seqscan;
DO $$
DECLARE
    s shapes;
    change text;
BEGIN
    FOREACH change IN ARRAY ARRAY['id = 473', 'id = 476', 'id = 1505', 'id = 1517', 'id % 50 = 0'] LOOP
        EXECUTE 'UPDATE moments SET id = id + 2000 WHERE ' || change;
        FOR s IN SELECT * FROM shapes WHERE name LIKE 'by\_%' LOOP
            CALL check_run(s, 50);
        END LOOP;
    END LOOP;
END $$;
SET timezone = 'UTC';
SELECT * FROM problems WHERE round = 50;
SELECT shape, count(*) FILTER (WHERE is_narrow) AS narrow FROM steps WHERE round = 50 GROUP BY 1 ORDER BY 1;

-- The last instant of the longest period of each kind is in its slice.
CREATE TABLE ends (at timestamp, v int);
INSERT INTO ends VALUES ('2024-12-31 23:59:59.999999', 1), ('2024-12-29 23:59:59.999999', 2), ('2020-01-01', 0);
DO $$
DECLARE
    s shapes;
BEGIN
    PERFORM shape('end_of_' || unit, format('SELECT date_trunc(%L, at), array_agg(v ORDER BY v) FROM ends GROUP BY 1', unit))
    FROM unnest('{minute,hour,day,week,month,quarter,year}'::text[]) unit;
    FOR s IN SELECT * FROM shapes WHERE name LIKE 'end\_of\_%' LOOP
        CALL check_run(s, 0);
        UPDATE ends SET v = v + 1 WHERE v > 0;
        CALL check_run(s, 51);
    END LOOP;
END $$;
SELECT shape, is_narrow, has_written, problem FROM steps LEFT JOIN problems USING (shape, round) WHERE round = 51 ORDER BY 1;

-- The same rows can give another result.
CREATE FUNCTION after(statement text, model text) RETURNS SETOF problems LANGUAGE plpgsql AS $$
DECLARE
    s shapes := (SELECT shapes FROM shapes WHERE name = model);
BEGIN
    CALL check_run(s, 99);
    EXECUTE statement;
    CALL check_run(s, 99);
    RETURN QUERY DELETE FROM problems WHERE round = 99 RETURNING *;
END $$;
SELECT problem.* FROM (VALUES
    ($$ALTER TYPE mood RENAME VALUE 'calm' TO 'still'$$, 'enum_shown'),
    ('ALTER TABLE a ADD extra int DEFAULT 1', 'whole_row'),
    ('ALTER TABLE a RENAME extra TO other', 'whole_row'),
    ('ALTER TABLE a DROP other', 'whole_row'),
    ('CREATE OR REPLACE FUNCTION half(int) RETURNS int IMMUTABLE RETURN ($1 + 1) / 2', 'group_expression')
) changes (statement, model), after(statement, model) problem;

\set ECHO none
\i sql/include/teardown.psql
