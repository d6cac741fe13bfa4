-- Random changes under each kind of snapshot, against a reference that goes key by key.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/draw.psql
\set ECHO all

CREATE TABLE src (a int, b text, v int, noise int, at timestamp, UNIQUE NULLS NOT DISTINCT (a, b));
CREATE TABLE kinds AS
SELECT strategy || '_' || deletes AS name, * FROM unnest('{timestamp,check}'::text[]) strategy,
    unnest('{ignore,invalidate,new_record}'::text[]) deletes;
SELECT count(incmodel_register(name || suffix, 'TABLE src', config => jsonb_build_object(
    'materialized', 'snapshot', 'unique_key', '["a", "b"]'::jsonb, 'strategy', strategy, 'hard_deletes', deletes,
    'track_changes', suffix <> '', 'dbt_valid_to_current', CASE deletes WHEN 'invalidate' THEN $$date '9999-01-01'$$ END)
    || CASE strategy WHEN 'check' THEN '{"check_cols": ["v"]}' ELSE '{"updated_at": "at"}' END::jsonb))
FROM kinds, unnest('{"",_tracked}'::text[]) suffix;

-- Stamps also stand still, go back and are NULL.
CREATE PROCEDURE change(round int) LANGUAGE plpgsql AS $$
DECLARE
    x int := nullif(draw(5), 0);
    y text := one_of('{p,q,NULL}');
    stamp timestamp := CASE WHEN draw(8) > 0 THEN date '2020-01-01' + round - draw(6) END;
BEGIN
    CASE draw(10)
    WHEN 0, 1 THEN
        DELETE FROM src WHERE (a, b) IS NOT DISTINCT FROM (x, y);
    WHEN 2 THEN
        UPDATE src SET a = x, b = y WHERE ctid = (SELECT ctid FROM src ORDER BY noise, a, b LIMIT 1)
            AND NOT EXISTS (SELECT FROM src WHERE (a, b) IS NOT DISTINCT FROM (x, y));
    WHEN 3 THEN
        IF draw(4) = 0 THEN
            CREATE TABLE copy AS SELECT * FROM src WHERE a IS DISTINCT FROM x;
            TRUNCATE src;
            INSERT INTO src TABLE copy;
            DROP TABLE copy;
        END IF;
    ELSE
        INSERT INTO src VALUES (x, y, nullif(draw(3), 0), draw(100), stamp)
        ON CONFLICT (a, b) DO UPDATE SET v = excluded.v, noise = excluded.noise, at = excluded.at;
    END CASE;
END $$;

CREATE TABLE wanted (name text, key text, n int, state text, v int, at timestamp, is_open boolean, is_marker boolean);
CREATE PROCEDURE follow(kind kinds) LANGUAGE plpgsql AS $$
DECLARE
    r record;
    last wanted;
BEGIN
    FOR r IN SELECT key, s.state, s.v, s.at FROM (SELECT (a, b)::text AS key, (v, noise, at)::text AS state, v, at FROM src) s
        FULL JOIN (SELECT DISTINCT key FROM wanted WHERE name = kind.name) w USING (key)
    LOOP
        SELECT * INTO last FROM wanted WHERE name = kind.name AND key = r.key ORDER BY n DESC LIMIT 1;
        IF last.is_open AND NOT last.is_marker THEN
            CONTINUE WHEN CASE WHEN r.state IS NULL THEN kind.deletes = 'ignore'
                WHEN kind.strategy = 'check' THEN r.v IS NOT DISTINCT FROM last.v
                ELSE r.at IS NULL OR (r.at <= last.at) IS TRUE END;
        ELSE
            CONTINUE WHEN r.state IS NULL;
        END IF;
        UPDATE wanted SET is_open = false WHERE name = kind.name AND key = r.key;
        IF r.state IS NOT NULL OR kind.deletes = 'new_record' THEN
            INSERT INTO wanted VALUES (kind.name, r.key, coalesce(last.n, 0) + 1, coalesce(r.state, last.state),
                r.v, r.at, true, r.state IS NULL);
        END IF;
    END LOOP;
END $$;

CREATE PROCEDURE examine(kind kinds, model text, round int) LANGUAGE plpgsql AS $$
DECLARE
    versions text := format($q$
        SELECT (a, b)::text AS key, row_number() OVER w AS n, (v, noise, at)::text AS state, e IS NULL AS is_open,
            to_jsonb(s) @> '{"dbt_is_deleted": "True"}' AS is_marker, e < dbt_valid_from
            OR coalesce(e, 'infinity') > lead(dbt_valid_from) OVER w OR count(*) OVER (PARTITION BY dbt_scd_id) > 1 AS is_wrong
        FROM %I s, nullif(dbt_valid_to, '9999-01-01') e WINDOW w AS (PARTITION BY a, b ORDER BY dbt_valid_from, e)$q$, model);
    result text := compare(format('SELECT key, n, state, is_open, is_marker, is_wrong IS TRUE FROM (%s) v', versions),
        format('SELECT key, n, state, is_open, is_marker, false FROM wanted WHERE name = %L', kind.name));
BEGIN
    IF result <> 'same' THEN
        RAISE 'round %, %: %', round, model, result;
    END IF;
END $$;

DO $$
DECLARE
    kind kinds;
BEGIN
    FOR round IN 1..40 LOOP
        FOR i IN 1..draw(7) LOOP
            CALL change(round);
        END LOOP;
        COMMIT;
        FOR kind IN TABLE kinds LOOP
            PERFORM run(kind.name, kind.name || '_tracked');
            CALL follow(kind);
            CALL examine(kind, kind.name, round);
            CALL examine(kind, kind.name || '_tracked', round);
        END LOOP;
        COMMIT;
    END LOOP;
END $$;

-- Each kind has had its share of events.
SELECT name, count(*) > 30 AS has_versions, bool_or(is_marker) AS has_markers FROM wanted GROUP BY 1 ORDER BY 1;

\set ECHO none
\i sql/include/teardown.psql
