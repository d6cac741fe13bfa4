-- Every on_schema_change mode, by every kind of change, by every strategy and writer.
\set ECHO none
\i sql/include/setup.psql

CREATE TYPE mood AS ENUM ('a', 'b');
CREATE TYPE more_moods AS ENUM ('c', 'b', 'a');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);

-- The model's columns besides id, for row 1 before the change and for rows 1 and 2 after it.
CREATE TABLE changes (n serial, change text, before text, after text);
INSERT INTO changes (change, before, after) VALUES
    ('added', '1 AS a', '1 AS a, id * 10 AS b'),
    ('removed', '1 AS a, 5 AS b', '1 AS a'),
    ('renamed', '5 AS a', '5 AS b'),
    ('reordered', '1 AS a, 2 AS b', '2 AS b, 1 AS a'),
    ('wider', '1 AS a', '1::bigint AS a'),
    ('wider, and needed', '1 AS a', '(id - 1) * 5000000000 + 1 AS a'),
    ('narrower', '1::bigint AS a', '1::smallint AS a'),
    ('finer', '1::numeric(4, 1) AS a', '(0.75 + id * 0.25)::numeric(5, 2) AS a'),
    ('number to integer', '1.75 AS a', '2 AS a'),
    ('history does not fit', '1.75::numeric(3, 2) AS a', '2 AS a'),
    ('longer varchar', $$'x'::varchar(1) AS a$$, $$repeat('x', id)::varchar(2) AS a$$),
    ('shorter varchar', $$'x'::varchar(2) AS a$$, $$'x'::varchar(1) AS a$$),
    ('text to number', $$'1' AS a$$, '1 AS a'),
    ('wider array', 'ARRAY[1] AS a', 'ARRAY[id::bigint] AS a'),
    ('another enum', $$'a'::mood AS a$$, $$(ARRAY['a', 'c'])[id]::more_moods AS a$$),
    ('to a domain', '1 AS a', '1::positive AS a'),
    ('from a domain', '1::positive AS a', '2 - id AS a'),
    ('collation', $$'x' AS a$$, $$'x' COLLATE "POSIX" AS a$$),
    ('odd names', '1 AS "A b"', format('1 AS "A b", id AS "x""%s"', repeat('y', 61)));

-- The outcome of one case: the target's columns and rows, and any error's SQLSTATE. It is undone.
CREATE FUNCTION outcome(c changes, mode text, strategy text, OUT result text) LANGUAGE plpgsql AS $$
DECLARE
    progress text;
BEGIN
    -- Every target starts out with a dropped column.
    PERFORM incmodel_register('m', format('SELECT 0 AS gone, id, %s FROM generate_series(1, 1) id', c.before),
                              'id', strategy, 'id');
    PERFORM incmodel_run('m');
    ALTER TABLE m DROP gone;
    PERFORM incmodel_register('m', format('SELECT id, %s FROM generate_series(1, 2) id', c.after),
                              'id', strategy, 'id', on_schema_change => mode, config => '{"on_query_change": "keep_rows"}');

    -- Row 1 is history: it is not read again.
    PERFORM incmodel_set_watermark('m', 2);
    BEGIN
        SELECT CASE WHEN r.mode = 'full_refresh' THEN 'rebuilt' END INTO result FROM incmodel_run('m') r;
    EXCEPTION WHEN OTHERS THEN
        result := SQLSTATE;
    END;
    SELECT concat_ws(' ', result,
                     string_agg(left(attname, 4) || ':' || format_type(atttypid, atttypmod) ||
                                CASE WHEN attcollation = '"POSIX"'::regcollation THEN '/POSIX' ELSE '' END,
                                ',' ORDER BY attnum))
    INTO result FROM pg_attribute WHERE attrelid = 'm'::text::regclass AND attnum > 2 AND NOT attisdropped;
    EXECUTE $q$SELECT $1 || ' ' || string_agg(m::text, '' ORDER BY id) FROM m$q$ INTO result USING result;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    result := replace(result, 'character varying', 'varchar');
END $$;

-- All strategies and writers must agree, so each change and mode has one line.
SET client_min_messages = error;
SELECT change, mode, string_agg(DISTINCT result, E'\n') AS result
FROM changes c,
     unnest('{ignore,fail,append_new_columns,sync_all_columns,backfill,full_refresh}'::text[]) WITH ORDINALITY m (mode, position),
     unnest('{append,merge,delete+insert}'::text[]) strategy,
     unnest('{on,off}'::text[]) direct,
     outcome(c, mode, strategy || left(set_config('incmodel.direct_write', direct, true), 0)) result
GROUP BY n, change, position, mode ORDER BY n, position;

\set ECHO none
\i sql/include/teardown.psql
