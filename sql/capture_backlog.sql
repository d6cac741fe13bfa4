-- The log is bounded for tracked models, and watched for streams. No value and no open transaction makes it costly.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/capture_lab.psql
\set ECHO all

CREATE TABLE src AS SELECT g AS id, 0 AS v FROM generate_series(1, 1000) g;
ANALYZE src;
SELECT track('idle', 'SELECT sum(v) FROM src'), track('busy', 'SELECT id, v FROM src WHERE id <= 3');
SELECT count(*) FROM run('idle', 'busy');

-- The source's size is estimated from its pages, so its dead rows count until it is analyzed.
CREATE PROCEDURE churn(times int) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..times LOOP
        UPDATE src SET v = v + 1;
    END LOOP;
    ANALYZE src;
END $$;
CREATE VIEW packed AS SELECT coalesce(sum(packed_rows), 0) FROM logged;

-- A backlog is kept up to 10,000 changes, or the source's rows if those are more. Then a writer drops it.
CALL churn(9);
TABLE packed;
CALL churn(3);
TABLE packed;
SELECT model, pending_changes FROM incmodel.models ORDER BY 1;
SELECT follow('idle');
SELECT follow('busy');
SELECT count(*) FROM logged;

-- A model that has kept up shares the log, so it recomputes once too.
CALL churn(9);
SELECT count(*) FROM run('busy');
CALL churn(3);
TABLE packed;
SELECT follow('busy');
UPDATE src SET v = 0 WHERE id = 1;
SELECT follow('busy');
SELECT follow('idle');

-- A stream's backlog stays, and every build warns of it.
SELECT incmodel_register('audit', $$SELECT id, v FROM {{ stream('src') }}$$, strategy => 'append'), run('audit');
CALL churn(9);
CALL incmodel_build('busy');
CALL churn(3);
CALL incmodel_build('busy');
SELECT pending_changes FROM incmodel.models WHERE model = 'audit';
CALL incmodel_build();
SELECT count(*) FROM audit;
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

-- A backlog that has outgrown a source which shrank is dropped by another model's run.
CREATE TABLE shrinking AS SELECT g AS id, 0 AS v FROM generate_series(1, 20000) g;
ANALYZE shrinking;
SELECT track('idle', 'SELECT sum(v) FROM shrinking'), track('busy', 'SELECT max(v) FROM shrinking');
SELECT count(*) FROM run('idle', 'busy');
UPDATE shrinking SET v = 1 WHERE id <= 12000;
TRUNCATE shrinking;
TABLE packed;
SELECT follow('busy');
TABLE packed;
SELECT follow('idle');
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

-- The text of this array would take over 1 GB. A stream has a gap, and the writer goes on.
CREATE TABLE huge (id int, numbers numeric[]);
SELECT track('sizes', 'SELECT id, cardinality(numbers) FROM huge'),
       incmodel_register('copies', $$SELECT * FROM {{ stream('huge') }}$$, strategy => 'append');
SELECT count(*) FROM run('sizes', 'copies');
INSERT INTO huge VALUES (1, array_fill(1e131000, '{9000}'));
SELECT follow('sizes');
CALL fails($$SELECT run('copies')$$);
SELECT count(incmodel_drop(model, true)) FROM incmodel.models;

-- Behind an open transaction, an idle run reads none of the changes that it has consumed.
CREATE TABLE events (id int);
SELECT track('counted', 'SELECT count(*) FROM events'),
       incmodel_register('listed', $$SELECT id FROM {{ stream('events') }}$$, strategy => 'append');
SELECT count(*) FROM run('counted', 'listed');
CREATE FUNCTION log_pages_read(model text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    parts oid[] := ARRAY(SELECT unnest(ARRAY[indrelid, indexrelid]) FROM pg_index WHERE indrelid = 'incmodel.change_log'::regclass);
    before bigint := (SELECT sum(pg_stat_get_xact_blocks_fetched(part)) FROM unnest(parts) part);
BEGIN
    PERFORM run(model);
    RETURN (SELECT sum(pg_stat_get_xact_blocks_fetched(part)) FROM unnest(parts) part) - before;
END $$;
BEGIN;
INSERT INTO events VALUES (0);
PREPARE TRANSACTION 'regress_slow';
INSERT INTO events SELECT generate_series(1, 30000);
SELECT count(*) FROM run('counted', 'listed', 'counted', 'listed');
SELECT model, log_pages_read(model) BETWEEN 1 AND 30 AS reads_few FROM unnest('{counted, listed}'::text[]) model;
COMMIT PREPARED 'regress_slow';
SELECT * FROM run('counted', 'listed');
TABLE counted;

\set ECHO none
\i sql/include/teardown.psql
