-- Append finds the rows that it reads again through a BRIN index.
\set ECHO none
\i sql/include/setup.psql
\pset format unaligned
\pset tuples_only on

CREATE TABLE src (id int, at timestamp, filler text DEFAULT repeat('x', 200));
CREATE INDEX ON src (at);
CREATE PROCEDURE arrive(first int, last int) LANGUAGE sql AS $$
    INSERT INTO src SELECT g, timestamp '2024-01-01' + g * interval '1 second' FROM generate_series(first, last) g $$;
CALL arrive(1, 10000);
SELECT incmodel_register('marked', 'SELECT * FROM src', strategy => 'append', watermark => 'at', lookback => '10 seconds'),
       incmodel_register('pasted', $$SELECT * FROM src {% if is_incremental() %}
                         WHERE at >= (SELECT max(at) FROM {{ this }}) {% endif %}$$);
SELECT * FROM run('marked', 'pasted');
SELECT indexes('marked') UNION ALL SELECT indexes('pasted');

-- A run summarizes the pages that it adds, so the next reads few of the 20,000 rows.
CALL arrive(10001, 20000);
SELECT * FROM run('marked', 'pasted');
SELECT brin_summarize_new_values('marked_at_incmodel_brin'), brin_summarize_new_values('pasted_at_incmodel_brin');
CALL arrive(20001, 20005);
BEGIN;
CREATE VIEW rows_read AS SELECT relname, seq_tup_read + idx_tup_fetch AS n FROM pg_stat_xact_user_tables
WHERE relname IN ('marked', 'pasted');
CREATE TABLE earlier AS TABLE rows_read;
SELECT * FROM run('marked', 'pasted');
SELECT relname, r.n - e.n < 5000 FROM rows_read r JOIN earlier e USING (relname) ORDER BY 1;
COMMIT;

-- Held rows are found wherever they lie: in space that VACUUM has freed, after an update, after a rewrite.
DELETE FROM src WHERE id BETWEEN 100 AND 3000;
DELETE FROM marked WHERE id BETWEEN 100 AND 3000;
VACUUM marked;
INSERT INTO src SELECT g, CASE WHEN g % 50 > 0 THEN timestamp '2024-01-02' + (g * 37 % 500) * interval '10 ms' END
FROM generate_series(30001, 30500) g;
SELECT * FROM run('marked', 'marked');
SELECT max((ctid::text::point)[0]) < 100 FROM marked WHERE id > 30000;
UPDATE marked SET id = id WHERE id > 30400;
SELECT * FROM run('marked');
VACUUM FULL marked;
SELECT * FROM run('marked');
SELECT incmodel_set_watermark('marked', timestamp '2024-01-01 01:00');
SELECT * FROM run('marked');
SELECT count(*) FROM ((TABLE src EXCEPT ALL TABLE marked) UNION ALL (TABLE marked EXCEPT ALL TABLE src)) d;

-- With a mark beyond all stored rows, a row that is held is still known.
SELECT incmodel_set_watermark('marked', timestamp '2024-01-02 00:00:09');
SELECT * FROM run('marked');

-- A B-tree that is there serves too.  One that the model made goes at a full refresh.
DROP INDEX marked_at_incmodel_brin;
CREATE INDEX marked_at_incmodel_idx ON marked (at);
SELECT * FROM run('marked');
SELECT indexes('marked');
CALL incmodel_full_refresh('marked');
SELECT indexes('marked');

-- The branches of a UNION arrive in no order, and a partitioned table is summarized by VACUUM alone.
CREATE TABLE other (LIKE src);
SELECT incmodel_register('united', 'SELECT * FROM src UNION ALL SELECT * FROM other', strategy => 'append', watermark => 'at'),
       incmodel_register('parted', 'SELECT * FROM src WHERE at IS NOT NULL', strategy => 'append', watermark => 'at',
                         config => '{"partition_by": {"field": "at", "granularity": "month"}}');
SELECT mode FROM run('united', 'parted');
SELECT indexes('united') UNION ALL SELECT indexes('parted');

\set ECHO none
\i sql/include/teardown.psql
