-- The benchmark's source tables, their changes, and the check of a target.
CREATE EXTENSION incmodel;
CREATE SCHEMA bench;

-- A number below n that looks random, and is the same for the same key and salt.
CREATE FUNCTION bench.pick(key bigint, salt int, n int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(key, salt) & 2147483647) % n;

-- One order every 5 seconds, long enough ago that none is dated in the future.
CREATE FUNCTION bench.placed_at(id bigint) RETURNS timestamp LANGUAGE sql IMMUTABLE
RETURN timestamp '2000-01-01' + id * interval '5 seconds';

-- "delay" dates each order's last update that many orders after it was placed.
CREATE FUNCTION bench.orders(first_id bigint, last_id bigint, delay bigint)
RETURNS TABLE (id bigint, customer_id int, status text, amount numeric(12, 2),
               created_at timestamp, updated_at timestamp)
LANGUAGE sql IMMUTABLE AS $$
    SELECT id, (hashint8(id) & 131071), (ARRAY['placed', 'paid', 'shipped'])[1 + id % 3],
           (hashint8(-id) & 65535) * 0.01, bench.placed_at(id), bench.placed_at(id + delay)
    FROM (SELECT generate_series(first_id, last_id)) ids (id)
$$;

CREATE PROCEDURE bench.create_source(source text, row_count bigint, delay bigint DEFAULT 0)
LANGUAGE plpgsql SET maintenance_work_mem = '1GB' AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS %I', source);
    EXECUTE format('CREATE TABLE %I AS SELECT * FROM bench.orders(1, %s, %s)', source, row_count, delay);
    EXECUTE format('ALTER TABLE %I ADD PRIMARY KEY (id)', source);
    EXECUTE format('CREATE INDEX ON %I (updated_at)', source);
END $$;

-- Updates one in four of the latest orders, scattered, during the time that the new ones span.
CREATE PROCEDURE bench.change(source text, updates bigint, inserts bigint) LANGUAGE plpgsql AS $$
DECLARE
    last_id bigint;
BEGIN
    EXECUTE format('SELECT max(id) FROM %I', source) INTO last_id;
    EXECUTE format(
        'UPDATE %I SET status = ''amended'', amount = amount + 1, updated_at = bench.placed_at($1 + n)
         FROM (SELECT id, row_number() OVER (ORDER BY hashint8extended(id, $1))
               FROM generate_series($1 - 4 * $2 + 1, $1) id
               ORDER BY 2 LIMIT $2) chosen (chosen_id, n)
         WHERE id = chosen_id AND id > $1 - 4 * $2', source) USING last_id, updates;
    EXECUTE format('INSERT INTO %I SELECT * FROM bench.orders($1 + 1, $1 + $2, 0)', source)
        USING last_id, inserts;
END $$;

CREATE PROCEDURE bench.create_customers(count int DEFAULT 131072) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE customers AS SELECT id, 'Customer ' || id AS name FROM generate_series(0, count - 1) id;
    ALTER TABLE customers ADD PRIMARY KEY (id);
END $$;

-- Changes orders of any age: half move to another customer, a quarter go, and as many are new.
CREATE PROCEDURE bench.scatter(changes int) LANGUAGE plpgsql AS $$
DECLARE
    last_id bigint := (SELECT max(id) FROM orders);
    chosen bigint[] := ARRAY(SELECT id FROM orders ORDER BY hashint8extended(id, last_id) LIMIT changes * 3 / 4);
BEGIN
    UPDATE orders SET customer_id = hashint8(id + last_id) & 131071, amount = amount + 1
    WHERE id = ANY (chosen[:changes / 2]);
    DELETE FROM orders WHERE id = ANY (chosen[changes / 2 + 1:]);
    INSERT INTO orders SELECT * FROM bench.orders(last_id + 1, last_id + changes / 4, 0);
END $$;

CREATE PROCEDURE bench.add_missing_indexes(model text) LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
BEGIN
    FOREACH wanted IN ARRAY ARRAY(SELECT (regexp_matches(line, 'Missing index: on (.*), without'))[1]
                                  FROM incmodel_explain(model) line) LOOP
        EXECUTE 'CREATE INDEX ON ' || wanted;
    END LOOP;
END $$;

-- Equal for tables with the same rows, counting duplicates, at a tenth of the cost of EXCEPT ALL.
-- A record's hash is linear in its columns, so it is hashed again before it is summed.
CREATE FUNCTION bench.fingerprint(relation regclass, as_text boolean, OUT fingerprint text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$SELECT format('%%s rows with checksum %%s', count(*),
                                    sum(hashint8extended(%s, 0)))
                      FROM %s t$q$,
                   CASE WHEN as_text THEN 'hashtextextended(t::text, 0)' ELSE 'hash_record_extended(t, 0)' END,
                   relation) INTO fingerprint;
END $$;

-- One CREATE INDEX a line, with "<table>" for the table, and no index names.
CREATE FUNCTION bench.indexes(relation regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(definition, E'\n' ORDER BY definition)
        FROM pg_index,
             regexp_replace(pg_get_indexdef(indexrelid), 'INDEX .* USING', 'INDEX ON <table> USING') definition
        WHERE indrelid = relation);
