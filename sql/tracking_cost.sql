-- How much of its sources and of its hidden state a tracked model reads for a few changes.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE regions (id int PRIMARY KEY, zone int);
INSERT INTO regions SELECT g, g % 3 FROM generate_series(0, 20) g;
CREATE TABLE sales (id int PRIMARY KEY, region int, amount int, score int) WITH (autovacuum_enabled = off);
INSERT INTO sales SELECT g, g % 20, g % 7, nullif(g, 5) FROM generate_series(1, 20000) g;
CREATE INDEX ON sales (region);
CREATE INDEX ON sales (score);
ANALYZE regions, sales;

CREATE VIEW rows_read AS
SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables WHERE relname ~ '^(sales$|state_)';
CREATE FUNCTION cost(model text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before bigint := (TABLE rows_read);
    few boolean;
BEGIN
    PERFORM run(model);
    few := (TABLE rows_read) - before < 500;
    RETURN format('reads %s; %s', CASE WHEN few THEN 'few' ELSE 'many' END, compare('TABLE ' || model, incmodel_compile(model)));
END $$;

-- An outer join to the facts does not read all facts of a region.
SELECT track('by_zone', 'SELECT zone, count(*), sum(amount) FROM regions r LEFT JOIN sales ON region = r.id GROUP BY 1'),
       track('full_zone', 'SELECT zone, count(*), sum(amount) FROM regions r FULL JOIN sales ON region = r.id GROUP BY 1');
SELECT count(*) FROM run('by_zone', 'full_zone');
UPDATE sales SET amount = amount + 1 WHERE id <= 3;
INSERT INTO sales VALUES (20001, 20, 1), (20002, 99, 1);
SELECT cost('by_zone'), cost('full_zone');
DELETE FROM sales WHERE id > 20000;
SELECT cost('by_zone'), cost('full_zone');

-- Facts without a key are sliced by their region. Many of those cost more than the query, so the state goes.
CREATE TABLE keyless AS SELECT region, amount, score FROM sales, generate_series(1, 3);
CREATE INDEX ON keyless (region);
ANALYZE keyless;
SELECT track('coarse', 'SELECT zone, sum(amount) FROM regions r LEFT JOIN keyless ON region = r.id GROUP BY 1'), run('coarse');
UPDATE keyless SET amount = amount + 1 WHERE score <= 4;
SELECT follow('coarse');
SELECT state_bytes FROM incmodel.models WHERE model = 'coarse';

-- An extreme that many rows have is looked for until its ties are counted, and then no more.
INSERT INTO sales VALUES (0, 1, 100);
SELECT track('highest', 'SELECT region % 2 AS side, max(amount), sum(amount) FROM sales GROUP BY 1'), run('highest');
DELETE FROM sales WHERE id = 0;
SELECT cost('highest');
DELETE FROM sales WHERE id = 13;
SELECT cost('highest');
DELETE FROM sales WHERE id IN (27, 41);
SELECT cost('highest');
DELETE FROM sales WHERE amount = 6 AND id < 5000;
SELECT run('highest');
DELETE FROM sales WHERE amount = 6 AND id < 10000;
SELECT run('highest');
DELETE FROM sales WHERE amount = 6 AND id < 15000;
SELECT run('highest');
DELETE FROM sales WHERE amount = 6;
SELECT cost('highest');

-- The first rows are found by an index that has the NULLs on the right side: the source's, or a stage's.
SELECT track('top', 'SELECT id FROM sales ORDER BY score DESC, id LIMIT 3'),
       track('top_known', 'SELECT id FROM sales ORDER BY score DESC NULLS LAST, id LIMIT 3');
SELECT count(*) FROM run('top', 'top_known');
UPDATE sales SET score = 30000 WHERE id = 1;
SELECT model, state_bytes > 0 AS has_state, cost(model) FROM incmodel.models WHERE model LIKE 'top%' ORDER BY 1;

-- No index is advised for a small table.
SELECT track('zones', 'SELECT zone, array_agg(id ORDER BY id) FROM regions GROUP BY 1'), run('zones');
SELECT count(*) FROM incmodel_explain('zones') line WHERE line LIKE 'Missing index%';

-- A column that prints the run's id or time rewrites no row, unless that goes into another value or a filter.
CREATE TABLE audited (id int PRIMARY KEY, k int, v int);
INSERT INTO audited SELECT g, g % 50, g FROM generate_series(1, 500) g;
CREATE TABLE audits (name, query) AS VALUES
    ('audit_rows', $$WITH final AS (SELECT *, '{{ invocation_id }}' AS run FROM audited) SELECT * FROM final$$),
    ('audit_totals', $$SELECT k, sum(v), '{{ run_started_at }}'::timestamptz AS run FROM audited GROUP BY k$$),
    ('audit_text', $$SELECT id, '{{ run_started_at }}' AS at, '{{ invocation_id }}'::uuid AS run FROM audited$$),
    ('audit_top', $$SELECT *, '{{ invocation_id }}' AS run FROM (SELECT k, sum(v) AS v FROM audited GROUP BY k) t ORDER BY v DESC LIMIT 9$$),
    ('audit_all', $$SELECT count(*), '{{ invocation_id }}' AS run FROM audited$$),
    ('audit_mixed', $$SELECT id, id || '{{ invocation_id }}' AS run FROM audited$$),
    ('audit_filter', $$SELECT id, '{{ invocation_id }}' AS run FROM audited WHERE '{{ invocation_id }}' <> id::text$$);
SELECT count(incmodel_register(name, query, config => '{"track_changes": true}')) FROM audits;
SELECT count(*) FROM audits, incmodel_run(name);
SELECT name, rows_inserted FROM audits, incmodel_run(name);
DELETE FROM audited WHERE id = 499;
SELECT name, rows_inserted, rows_deleted FROM audits, incmodel_run(name);
SELECT sum(missing_rows + extra_rows) FROM audits, incmodel_verify(name);

-- A value that is derived from the run's time is the same in all rows.
CREATE FUNCTION period(timestamptz) RETURNS text STABLE RETURN (SELECT max(v)::text FROM audited);
CREATE TABLE derived (name, query) AS VALUES
    ('as_of_text', $$SELECT id, '{{ run_started_at.strftime("%S %f") }}' AS as_of FROM audited$$),
    ('as_of_time', $$SELECT id, '{{ run_started_at }}'::timestamp + interval '30 days' AS as_of FROM audited$$),
    ('as_of_named', $$SELECT id, '{{ run_started_at.strftime("%S %f") }}' AS {{ 'as_of' if run_started_at.year > 2000 else 'old' }} FROM audited$$),
    ('as_of_period', $$SELECT id, period('{{ run_started_at }}') AS as_of FROM audited$$);
SELECT count(incmodel_register(name, query, config => '{"track_changes": true}')) FROM derived;
SELECT count(*) FROM derived, incmodel_run(name);
INSERT INTO audited VALUES (501, 1, 501);
SELECT count(*) FROM derived, incmodel_run(name);
SELECT (SELECT count(DISTINCT as_of) FROM as_of_text) AS texts, (SELECT count(DISTINCT as_of) FROM as_of_time) AS times,
       (SELECT count(DISTINCT as_of) FROM as_of_named) AS named, (SELECT array_agg(DISTINCT as_of) FROM as_of_period) AS periods;

\set ECHO none
\i sql/include/teardown.psql
