# While a model's columns change, a reader sees the whole old or the whole new rows, by either kind
# of scan and with their toasted values. It never sees a row that fails a test.

setup
{
	CREATE FUNCTION note(v text) RETURNS text LANGUAGE sql
	RETURN (SELECT string_agg(md5(v || i), '') FROM generate_series(1, 300) i);
	CREATE TABLE src AS SELECT id, id * 10 AS n, 'x' AS code, 'old' AS v FROM generate_series(1, 3) id;

	-- Lets a session stop a run in the middle of its SELECT, or of its tests.
	CREATE FUNCTION gate(id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_xact_lock_shared(id);
		RETURN true;
	END $$;
	-- A test with any other function might read the target, and so would run after the swap.
	CREATE FUNCTION test_gate(id bigint) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN gate(id); END';
	CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

	CREATE PROCEDURE define(columns text, mode text DEFAULT NULL, config jsonb DEFAULT NULL)
	LANGUAGE sql AS $$
		SELECT incmodel_register('m', format('SELECT %s, v, note(v) FROM src WHERE gate(id)', columns),
								 'id', on_schema_change => mode, config => config)
	$$;
	CREATE PROCEDURE run() LANGUAGE sql AS $$ SELECT incmodel_run('m') $$;
	CALL define('id, n, code');
	CALL run();

	-- Row 1 goes, which only a full refresh follows, 2 changes, 3 stays and 4 comes.
	UPDATE src SET id = 4, n = 40, v = 'new' WHERE id = 1;
	UPDATE src SET v = 'new' WHERE id = 2;

	CREATE FUNCTION test(expression text) RETURNS jsonb LANGUAGE sql
	RETURN jsonb_build_object('tests', jsonb_build_array(
		jsonb_build_object('expression_is_true', jsonb_build_object('expression', expression))));
	CREATE FUNCTION fails_test(call text) RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE call;
		RETURN false;
	EXCEPTION WHEN OTHERS THEN
		RETURN SQLERRM ~ 'expression_is_true';
	END $$;

	-- A note that is intact shows as "ok".
	CREATE FUNCTION scan(node text) RETURNS text LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
	DECLARE
		query text := $q$SELECT string_agg(replace(m::text, note(v), 'ok'), ' ' ORDER BY id)
						 FROM m WHERE id > 0$q$;
		result text;
	BEGIN
		PERFORM set_config('enable_seqscan', (node = 'Seq Scan')::text, true),
				set_config('enable_indexscan', (node = 'Index Scan')::text, true);
		EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO result;
		ASSERT result ~ node, result;
		EXECUTE query INTO result;
		RETURN result;
	END $$;

	CREATE FUNCTION contents() RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		rows text := scan('Seq Scan');
	BEGIN
		ASSERT rows = scan('Index Scan'), format('%s, but by index %s', rows, scan('Index Scan'));
		RETURN rows;
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop('m', drop_table => true); END $$;
	DROP ROUTINE define, run, test, fails_test, contents, scan, pass, test_gate, gate, note;
	DROP TABLE src;
}

# The DO takes the transaction's snapshot, without locking the target.
session reader
step rc		{ BEGIN ISOLATION LEVEL READ COMMITTED; DO 'BEGIN END'; }
step rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step ser	{ BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step read	{ SELECT contents(); }
step done	{ COMMIT; }
step types	{ SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum) AS columns
			  FROM pg_attribute WHERE attrelid = 'm'::regclass AND attnum > 0 AND NOT attisdropped; }

session runner
setup				{ SET client_min_messages = error; }
step to_bigint		{ CALL define('id::bigint, n::bigint, code', 'sync_all_columns'); }
step to_text		{ CALL define('id, n::text, code', 'sync_all_columns'); }
step reshape		{ CALL define('id::bigint, n::text, -id AS added'); }
step to_misfit		{ CALL define('id, n, -id AS code'); }
step to_backfill	{ CALL define('id, n, code, -id AS added', 'backfill'); }
step add_test		{ CALL define('id, n, code', config => test('test_gate(id + 100) AND id < 4')); }
step add_trigger	{ CREATE TRIGGER pass AFTER INSERT ON m FOR EACH ROW EXECUTE FUNCTION pass(); }
step begin			{ BEGIN; }
step run			{ CALL run(); }
step refresh		{ CALL incmodel_full_refresh('m'); }
step concurrently	{ CALL incmodel_full_refresh('m', concurrently => true); }
step bad_run		{ SELECT fails_test($$CALL run()$$); }
step bad_refresh	{ SELECT fails_test($$CALL incmodel_full_refresh('m')$$); }
step bad_concurrently	{ SELECT fails_test($$CALL incmodel_full_refresh('m', concurrently => true)$$); }
step commit			{ COMMIT; }

session keeper
step stop_load	{ DO 'BEGIN PERFORM pg_advisory_lock(2); END'; }
step stop_test	{ DO 'BEGIN PERFORM pg_advisory_lock(104); END'; }
step go			{ DO 'BEGIN PERFORM pg_advisory_unlock_all(); END'; }

# An incremental run changes types, which rewrites the table. An older snapshot keeps the old rows.
permutation to_bigint rc run read done read types
permutation to_bigint rr run read done read types
permutation to_bigint ser run read done read types
permutation to_text rc run read done read types
permutation to_text rr run read done read types
permutation to_text ser run read done read types

# A swap adds, drops and retypes columns. An older snapshot sees the new rows.
permutation reshape rc refresh read done read types
permutation reshape rr refresh read done read types
permutation reshape ser refresh read done read types

# In place, an older snapshot keeps the old rows if they fit the new types, or else sees the new.
permutation add_trigger to_bigint rc refresh read done read types
permutation add_trigger to_bigint rr refresh read done read types
permutation add_trigger to_bigint ser refresh read done read types
permutation add_trigger to_misfit rc refresh read done read types
permutation add_trigger to_misfit rr refresh read done read types
permutation add_trigger to_misfit ser refresh read done read types

# A backfill shows in all the rows or in none. Row 1 has left the query, so nothing can fill it.
permutation to_backfill rc run read done read
permutation to_backfill rr run read done read
permutation to_backfill ser run read done read

# A reader that waits for a change of type fares no worse.
permutation to_text rc begin run read commit done
permutation to_text rr begin run read commit done
permutation to_text ser begin run read commit done
permutation add_trigger to_misfit rc begin refresh read commit done
permutation add_trigger to_misfit rr begin refresh read commit done
permutation add_trigger to_misfit ser begin refresh read commit done

# Readers go on during the load. A swap or a change of columns then waits for them.
permutation stop_load refresh rc read go read done read
permutation stop_load refresh rr read go read done read
permutation stop_load refresh ser read go read done read
permutation reshape stop_load refresh rc read go read done read
permutation reshape stop_load refresh rr read go read done read
permutation reshape stop_load refresh ser read go read done read
permutation stop_load concurrently rc read go read done read
permutation stop_load concurrently rr read go read done read
permutation stop_load concurrently ser read go read done read
permutation to_text stop_load run rc read go read done read
permutation to_text stop_load run rr read go read done read
permutation to_text stop_load run ser read go read done read

# Row 4 fails a test. No change shows while the test runs, or afterwards.
permutation add_test stop_test bad_run rc read go read done read
permutation add_test stop_test bad_run rr read go read done read
permutation add_test stop_test bad_run ser read go read done read
permutation add_test stop_test bad_refresh rc read go read done read
permutation add_test stop_test bad_refresh rr read go read done read
permutation add_test stop_test bad_refresh ser read go read done read
permutation add_test stop_test bad_concurrently rc read go read done read
permutation add_test stop_test bad_concurrently rr read go read done read
permutation add_test stop_test bad_concurrently ser read go read done read
