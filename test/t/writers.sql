-- One scenario of 030_writers.pl, which sets the psql variables. Model by_direct is run with
-- incmodel.direct_write on, by_sql with it off, by_pushdown with incmodel.pushdown set to always,
-- and table "expected" is kept in plain SQL.
SET client_min_messages = error;
CREATE SCHEMA :"scenario";
SET search_path = :"scenario", public;

-- Rows are compared as text, which tells 1.0 from 1.00, and works for json.
CREATE TYPE item AS (a int, b text, ver int, gone boolean, n numeric, doc json, big text, ts int);
CREATE TABLE src (rid serial, r item);
CREATE TABLE expected OF item;
CREATE TABLE state AS SELECT 0 AS round, NULL::int AS mark;
CREATE TABLE report (round int, model text, writer text, result text, problem text);

-- The model reads ordinary columns, so that their values are toasted one by one.
CREATE TABLE feed OF item;

CREATE FUNCTION key_of(r item) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN :'unique_key' = 'a' THEN ROW(r.a)::text ELSE ROW(r.a, r.b)::text END;

CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql RETURN floor(random() * n);

-- Some rows tie with the mark, some are late, and some are too late for the lookback.
CREATE FUNCTION random_item() RETURNS item LANGUAGE sql RETURN (
    SELECT ROW(
        CASE WHEN pick(25) > 0 THEN pick(CASE WHEN :'unique_key' = 'a' THEN 400 ELSE 100 END) END,
        (ARRAY['x', 'X', '', NULL])[1 + pick(4)],
        nullif(pick(6), 0),
        (ARRAY[true, NULL, false, false, false, false])[1 + pick(6)],
        (ARRAY[1, 1.0, 1.00, 2, NULL])[1 + pick(5)],
        CASE WHEN pick(9) > 0 THEN format('{"p":%s"%s"}', repeat(' ', pick(2)), repeat('p', 400))::json END,
        CASE pick(40) WHEN 0 THEN noise WHEN 1 THEN repeat('compressible', 400) WHEN 2 THEN 'short' END,
        CASE WHEN pick(30) > 0 THEN round * 5 - pick(12) END)::item
    FROM state, (VALUES (:'noise')) v(noise));

CREATE PROCEDURE change_source() LANGUAGE sql BEGIN ATOMIC
    UPDATE state SET round = round + 1;
    DELETE FROM src WHERE pick(12) = 0;
    UPDATE src SET r.ts = (SELECT round * 5 FROM state) WHERE pick(15) = 0;
    UPDATE src SET r.n = (r).n * 1.0 WHERE pick(15) = 0;
    UPDATE src SET r.doc = ((r).doc || ' ')::json WHERE pick(15) = 0;
    UPDATE src SET r.big = (r).big || '!' WHERE pick(5) = 0;
    UPDATE src SET r = jsonb_populate_record(random_item(), jsonb_build_object('a', (r).a, 'b', (r).b))
    WHERE pick(8) = 0;
    INSERT INTO src (r) SELECT r FROM src WHERE pick(25) = 0;
    INSERT INTO src (r)
    SELECT random_item() FROM state, generate_series(1, CASE round WHEN 1 THEN 250 ELSE 40 END);
END;

/* The strategies, in plain SQL */

CREATE VIEW fresh AS
SELECT rid, r, key_of(r) AS k FROM src, state
WHERE NOT :has_watermark OR mark IS NULL OR (r).ts IS NULL OR (r).ts >= mark - :lookback;

CREATE VIEW candidate AS
SELECT * FROM fresh WHERE :'strategy' <> 'delete+insert'
UNION ALL
SELECT rid, r, key_of(r) FROM src WHERE :'strategy' = 'delete+insert' AND key_of(r) IN (SELECT k FROM fresh)
UNION ALL
SELECT rid, r, key_of(r) FROM src WHERE :has_latest_by AND :has_delete_when AND (r).gone AND key_of(r) IN (SELECT k FROM fresh);

CREATE VIEW winner AS
SELECT * FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY (r).ver DESC NULLS LAST) FROM candidate) c
WHERE rank = 1 OR NOT :has_latest_by;

CREATE FUNCTION removes(r item) RETURNS boolean LANGUAGE sql RETURN :has_delete_when AND r.gone IS TRUE;

CREATE FUNCTION satisfies(dbt_internal_dest item, dbt_internal_source item) RETURNS boolean
LANGUAGE sql RETURN (:predicate) IS TRUE;

CREATE FUNCTION overrules(new item, old item) RETURNS boolean LANGUAGE sql
RETURN NOT :has_latest_by OR coalesce(new.ver, -1) >= coalesce(old.ver, -1);

-- The keys for which a merge must fail.
CREATE VIEW offending AS
SELECT k FROM winner WHERE :'strategy' = 'merge' GROUP BY k
HAVING CASE WHEN :has_latest_by THEN count(DISTINCT CASE WHEN removes(r) THEN '' ELSE r::text END) ELSE count(*) END > 1
UNION ALL
SELECT k FROM winner JOIN expected e ON k = key_of(e) WHERE :'strategy' = 'merge' AND NOT satisfies(e, r);

CREATE PROCEDURE merge() LANGUAGE sql BEGIN ATOMIC
    DELETE FROM expected e USING winner WHERE k = key_of(e) AND overrules(r, e) AND removes(r);
    UPDATE expected e SET :assignments FROM winner WHERE k = key_of(e) AND overrules(r, e);
    INSERT INTO expected SELECT DISTINCT ON (k) (r).* FROM winner
    WHERE NOT removes(r) AND k NOT IN (SELECT key_of(e) FROM expected e);
END;

CREATE PROCEDURE "delete+insert"() LANGUAGE sql BEGIN ATOMIC
    DELETE FROM expected e USING candidate WHERE k = key_of(e) AND satisfies(e, r);
    INSERT INTO expected SELECT (r::item).* FROM (
        SELECT r::text FROM candidate WHERE k NOT IN (SELECT k FROM candidate WHERE removes(r))
        EXCEPT ALL SELECT e::text FROM expected e) missing;
END;

CREATE PROCEDURE append() LANGUAGE sql BEGIN ATOMIC
    INSERT INTO expected SELECT (r::item).* FROM (
        SELECT r::text FROM candidate EXCEPT ALL SELECT e::text FROM expected e WHERE :has_watermark) missing;
END;

-- Brings "expected" up to date, and returns the counts of the fewest writes that do so.
CREATE FUNCTION expect(strategy text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before text[] := ARRAY(SELECT e::text FROM expected e);
BEGIN
    IF EXISTS (TABLE offending) THEN
        RETURN 'error';
    END IF;
    EXECUTE format('CALL %I()', strategy);
    UPDATE state SET mark = greatest(mark, (SELECT max((r).ts) FROM candidate));
    RETURN (
        WITH added AS (SELECT e::text AS r FROM expected e EXCEPT ALL SELECT unnest(before)),
             removed AS (SELECT unnest(before) AS r EXCEPT ALL SELECT e::text FROM expected e)
        SELECT format('+%s ~%s -%s', (SELECT count(*) FROM added) - count(*), count(*),
                      (SELECT count(*) FROM removed) - count(*))
        FROM (SELECT key_of(r::item) FROM added INTERSECT SELECT key_of(r::item) FROM removed) updated
        WHERE strategy = 'merge');
END $$;

/* The models */

CREATE FUNCTION rows_of(model text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass(model) IS NOT NULL THEN
        RETURN QUERY EXECUTE format('SELECT ROW(a, b, ver, gone, n, doc, big, ts)::text FROM %I', model);
    END IF;
END $$;

-- Runs a model, and reports the first way in which it strays from what is expected.
CREATE FUNCTION run(model text, wanted text) RETURNS report LANGUAGE plpgsql AS $$
DECLARE
    name text := current_schema || '.' || model;
    size_before bigint := (SELECT count(*) FROM rows_of(model));
    counts incmodel.run_result;
    failure text;
    line report;
BEGIN
    PERFORM set_config('incmodel.direct_write', (model = 'by_direct')::text, true);
    PERFORM set_config('incmodel.pushdown', CASE model WHEN 'by_pushdown' THEN 'always' ELSE 'on' END, true);
    line.round := (SELECT round FROM state);
    line.model := model;
    line.writer := (SELECT substring(e FROM '^Writer: (\w+)') FROM incmodel_explain(name) e WHERE e ^@ 'Writer');
    BEGIN
        counts := incmodel_run(name);
        line.result := format('+%s ~%s -%s =%s', counts.rows_inserted, counts.rows_updated,
                              counts.rows_deleted, counts.rows_unchanged);
    EXCEPTION WHEN integrity_constraint_violation OR cardinality_violation THEN
        line.result := 'error ' || SQLSTATE;
        failure := SQLERRM;
    END;
    RESET work_mem;

    line.problem := coalesce(
        (SELECT 'lacks ' || left(r, 60) FROM (TABLE expected_rows EXCEPT ALL SELECT rows_of(model)) d(r) LIMIT 1),
        (SELECT 'has extra ' || left(r, 60) FROM (SELECT rows_of(model) EXCEPT ALL TABLE expected_rows) d(r) LIMIT 1),
        (SELECT concat('gave ', line.result, ' for ', wanted, ' ', failure) WHERE NOT line.result ^@ (wanted || ' ')),
        (SELECT 'miscounts its change in size' FROM rows_of(model)
         HAVING count(*) - size_before <> counts.rows_inserted - counts.rows_deleted));
    RETURN line;
END $$;

CREATE VIEW expected_rows AS SELECT e::text FROM expected e;

CREATE PROCEDURE play(strategy text, rounds int) LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
    model text;
BEGIN
    FOR round IN 1..rounds LOOP
        CALL change_source();

        -- Of eight rounds, one keeps its duplicates, and one the keys that a predicate hides.
        IF round % 8 <> 3 THEN
            DELETE FROM src WHERE rid IN (SELECT rid FROM winner WHERE k IN (TABLE offending)
                                          EXCEPT SELECT max(rid) FROM winner GROUP BY k);
        END IF;
        IF round % 4 <> 3 THEN
            DELETE FROM src WHERE key_of(r) IN (TABLE offending);
        END IF;
        TRUNCATE feed;
        INSERT INTO feed SELECT (r).* FROM src;
        wanted := expect(strategy);
        COMMIT;

        FOREACH model IN ARRAY '{by_direct,by_sql,by_pushdown}'::text[] LOOP
            PERFORM set_config('work_mem', CASE round % 3 WHEN 0 THEN '64kB' ELSE '4MB' END, true);
            INSERT INTO report SELECT * FROM run(model, wanted);
            COMMIT;
        END LOOP;
    END LOOP;
END $$;

SELECT setseed(:seed), count(incmodel_register(:'scenario' || '.' || model, :'query', config => :'config'))
FROM unnest('{by_direct,by_sql,by_pushdown}'::text[]) model \gset ignored_
CALL play(:'strategy', :rounds);
SELECT * FROM report ORDER BY round;
