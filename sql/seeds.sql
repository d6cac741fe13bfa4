-- Seeds: their types, the ways in which people save them, and what a run writes.
\set ECHO none
\i sql/include/setup.psql

-- The columns and rows of a new seed.
CREATE FUNCTION loaded(csv text, config jsonb DEFAULT NULL) RETURNS text LANGUAGE plpgsql
SET client_min_messages = warning AS $$ BEGIN
    PERFORM incmodel_drop('seed', drop_table => true, if_exists => true);
    PERFORM incmodel_register_seed('seed', csv, config), run('seed');
    RETURN (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = to_regclass('seed') AND attnum > 0)
        || ': ' || (SELECT coalesce(string_agg(r::text, ' ' ORDER BY r::text), '') FROM seed r);
END $$;
\pset format unaligned
\pset tuples_only

-- No type changes a value.
SELECT loaded(E'x\n' || replace(v, '|', E'\n')) FROM unnest(ARRAY[
    '1|-2', '1|3000000000', '1|2.5', '0.1234567890123456789', '12345678901234567890', '007|1', 'true|FALSE',
    '2024-02-29', '2023-02-29', '01/02/2024', '2024-01-01|2024-01-01T10:00:00', '2024-01-01 10:00:00+02',
    '2024-01-01 10:00-1559|2024-01-01 10:00Z', '2024-01-01 10:00+16', '2024-01-01 10:00+02:60',
    '1.50E+00|2e-05|3', '1.2345678901234567e+20', '1E5', '1e+999',
    '1|null||2', 'NaN']) v;
SELECT loaded(E'zip,Price\n1,2.5', '{"column_types": {"zip": "varchar(5)", "price": "numeric(4,2)"}}');
SELECT loaded(E'Id,Full Name\n1,a'), loaded(E'Id\n1', '{"quote_columns": false}');
SELECT loaded('a,b');

-- These are all the same file.
SELECT count(*), loaded(csv) FROM unnest(ARRAY[
    E'a,b\n1,x\n2,\n', E'a,b\n1,x\n2', U&'\FEFF' || E'a,b\r\n1,x\r\n2,\r\n', E'a,b\r1,x\r2,\r', E'a,b\r\n1,x\n2,\r\n',
    E'\na,b\n\n1,x\n2,\n  \n,\n,\n', E'"a","b"\n"1" ,"x"\n"2",\n', E'a, b\n 1 ,x\n2,']) csv GROUP BY 2;
SELECT loaded(E'a;b\n1;x,y', '{"delimiter": ";"}'), loaded(E'a\tb\n1\t"x"', '{"delimiter": "\t"}');

-- A quote means something only at the start of a value, and nothing else means anything.
SELECT loaded(E'a,b\n1,5" pipe\n2,6" pipe\n3,say "hi"\n4,"a ""b"", c\nd"\n5,""');
SELECT loaded(E'a\n\\.\n{{ 1 / 0 }}\nit''s\\n');

-- Errors name the line.
CALL fails($$SELECT loaded(E'a;b\n1;2')$$);
CALL fails($$SELECT loaded(E'"a";"b"\n1;2')$$);
CALL fails($$SELECT loaded(E'Prices\na,b\n1,2')$$);
CALL fails($$SELECT loaded(E'Prices,\na,b\n1,2')$$);
CALL fails($$SELECT loaded(E'a,b\r\n1,"x\r\ny"\r\n2,3,4')$$);
CALL fails($$SELECT loaded(E'a,b\n1,"x\n2,y\n')$$);
CALL fails($$SELECT loaded(E'a,b\n1,"x\n2,"y"\n')$$);
CALL fails($$SELECT loaded(E'a,a\n1,2')$$);
CALL fails($$SELECT loaded(E'a,b,\n1,2,')$$);
CALL fails($$SELECT loaded(E'# Prices\n# 2024\na,b\n1,2')$$);
CALL fails($$SELECT loaded('')$$);
CALL fails($$SELECT loaded(E'a\n1\nx', '{"column_types": {"a": "int"}}')$$);
CALL fails($$SELECT loaded(E'a\n1', '{"delimiter": "||"}')$$);

-- A run writes only the difference, follows the columns, and mends an edit by hand.
SELECT loaded(E'a,b\n1,x\n1,x\n2,y');
SELECT incmodel_register('reader', $$SELECT count(*) FROM {{ ref('seed') }}$$, config => '{"materialized": "table"}');
SELECT incmodel_register_seed('seed', E'a,b\n1,x\n2,y\n3,z');
SELECT * FROM run('seed', 'seed');
UPDATE seed SET b = 'edited' WHERE a = 1;
SELECT * FROM run('seed');
SELECT incmodel_register_seed('seed', E'c,a\nnew,007');
SET client_min_messages = warning;
CALL incmodel_build('+reader');
SELECT * FROM seed, reader;

-- An edit of its rows is no change of the query of an incremental model that reads it.
CREATE TABLE orders AS SELECT 1 AS id, 'a' AS code;
SELECT incmodel_register_seed('codes', E'code,name\na,Ash');
SELECT incmodel_register('named', $$SELECT id, name FROM orders JOIN {{ ref('codes') }} USING (code)
    {% if is_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}$$, 'id');
CALL incmodel_build('+named');
SELECT incmodel_register_seed('codes', E'code,name\na,Ash\nb,Beech');
INSERT INTO orders VALUES (2, 'b');
CALL incmodel_build('+named');
SELECT * FROM named ORDER BY id;

-- Once a query has taken the seed's place, each change of that query counts.
SELECT incmodel_register('codes', $$SELECT 'a' AS code, 'Ash' AS name$$, config => '{"materialized": "table"}');
CALL incmodel_build('codes');
SELECT incmodel_keep_rows('named');
SELECT incmodel_register('codes', $$SELECT 'a' AS code, 'Alder' AS name$$, config => '{"materialized": "table"}');
CALL incmodel_build('codes');
SELECT incmodel_run('named');

\set ECHO none
\i sql/include/teardown.psql
