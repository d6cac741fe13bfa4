# A row that commits after a run has passed its value is loaded by the next run, and only once.
# Needs max_prepared_transactions above zero.
#
# Each way to stamp a row has a merge and an append model; "down" models read other models.
# The slow writer's zone is 26 hours behind the others', so its local times and dates are lower.

setup
{
	CREATE TABLE src (
		who text,
		at_now timestamptz DEFAULT now(),
		at_clock timestamptz DEFAULT clock_timestamp(),
		at_second timestamptz(0) DEFAULT now(),
		at_local timestamp DEFAULT now(),
		at_date date DEFAULT now(),
		seq bigserial);
	INSERT INTO src VALUES
		('first', '2020-01-01', '2020-01-01', '2020-01-01', '2020-01-01', '2020-01-01', DEFAULT);

	CREATE TABLE spec AS
	SELECT format('up_%s_%s', strategy, col) AS name, 'src' AS source, strategy, col
	FROM unnest(ARRAY['merge', 'append']) strategy,
		 unnest(ARRAY['at_now', 'at_clock', 'at_second', 'at_local', 'at_date', 'seq']) col
	UNION ALL VALUES
		('up_table', 'src', NULL, NULL),
		('down_mark_at_now', 'up_merge_at_now', 'append', 'at_now'),
		('down_mark_seq', 'up_merge_seq', 'append', 'seq'),
		('down_other_mark', 'up_merge_seq', 'append', 'at_clock'),
		('down_table_at_now', 'up_table', 'append', 'at_now'),
		('down_table_seq', 'up_table', 'append', 'seq');

	DO $$ BEGIN
		PERFORM incmodel_register(
			name, 'SELECT * FROM ' || source, CASE strategy WHEN 'merge' THEN 'who' END, strategy, col,
			config => jsonb_build_object('timezone', 'Etc/GMT-14',
										 'lookback', CASE WHEN col LIKE 'at%' THEN '0 seconds' END, 'materialized',
										 CASE WHEN col IS NULL THEN 'table' ELSE 'incremental' END))
		FROM spec;
	END $$;

	CREATE PROCEDURE run(prefix text DEFAULT '') LANGUAGE plpgsql AS $$
	DECLARE
		model text;
	BEGIN
		FOR model IN SELECT name FROM spec WHERE name ^@ prefix ORDER BY source <> 'src', name LOOP
			PERFORM incmodel_run(model);
		END LOOP;
	END $$;
	CALL run();

	CREATE FUNCTION value_of(query text) RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		result text;
	BEGIN
		EXECUTE query INTO result;
		RETURN result;
	END $$;

	-- One row, if all the models agree.
	CREATE VIEW contents AS
	SELECT value_of('SELECT array_agg(who ORDER BY who) FROM ' || name) AS rows, count(*) AS models
	FROM spec GROUP BY 1 ORDER BY 1;

	CREATE VIEW behind AS
	SELECT name FROM spec JOIN incmodel.models ON model = name
	WHERE CASE WHEN col IS NOT NULL THEN
		value_of(format('SELECT max(%I) IS DISTINCT FROM %L FROM src', col, watermark_value))::boolean END;

	-- The tester's own lock checks are transactions too, and any of them can hold a mark for a run.
	CREATE PROCEDURE catch_up() LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep_until(max(at_second)) FROM src;
		FOR round IN 1..10 LOOP
			COMMIT;
			CALL run();
			EXIT WHEN NOT EXISTS (SELECT FROM behind);
		END LOOP;
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(name, drop_table => true) FROM spec; END $$;
	DROP VIEW contents, behind;
	DROP ROUTINE run, catch_up, value_of;
	DROP TABLE src, spec;
}

session slow
setup				{ SET timezone = 'Etc/GMT+12'; }
step slow_begin		{ BEGIN; }
step slow_write		{ INSERT INTO src VALUES ('slow'); }
step slow_commit	{ COMMIT; }
step prepare		{ PREPARE TRANSACTION 'slow'; }
step commit_prepared	{ COMMIT PREPARED 'slow'; }

session quick
setup				{ SET timezone = 'Etc/GMT-14'; }
step next_second	{ DO $$ BEGIN PERFORM pg_sleep_until(now()::timestamptz(0) + '0.5 s'); END $$; }
step quick_write	{ INSERT INTO src VALUES ('quick'); }
step rounded_passes	{ DO $$ BEGIN PERFORM pg_sleep_until(max(at_second)) FROM src; END $$; }

# The DO takes the transaction's snapshot. Warnings about a held mark would name a pid.
session runner
setup				{ SET client_min_messages = error; }
step rc	{ BEGIN ISOLATION LEVEL READ COMMITTED; DO 'BEGIN END'; }
step rr	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step ser	{ BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step run			{ CALL run(); }
step run_up			{ CALL run('up'); }
step run_down		{ CALL run('down'); }
step commit			{ COMMIT; }
step rows			{ TABLE contents; }
step catch_up		{ CALL catch_up(); }
step behind			{ TABLE behind; }

# The slow row is overtaken, by a whole second at that, and two runs pass it.
permutation slow_begin slow_write next_second quick_write rounded_passes rc run commit run rows slow_commit run rows catch_up behind rows
permutation slow_begin slow_write next_second quick_write rounded_passes rr run commit run rows slow_commit run rows catch_up behind rows
permutation slow_begin slow_write next_second quick_write rounded_passes ser run commit run rows slow_commit run rows catch_up behind rows

# The slow transaction has not written yet, but its now() is fixed.
permutation slow_begin quick_write rc run commit slow_write slow_commit run rows
permutation slow_begin quick_write rr run commit slow_write slow_commit run rows
permutation slow_begin quick_write ser run commit slow_write slow_commit run rows

# It commits after the runner's transaction began, and before the run.
permutation slow_begin slow_write quick_write rc slow_commit run commit run rows
permutation slow_begin slow_write quick_write rr slow_commit run commit run rows
permutation slow_begin slow_write quick_write ser slow_commit run commit run rows

# It is prepared, and so belongs to no session.
permutation slow_begin slow_write prepare quick_write rc run commit run commit_prepared run rows
permutation slow_begin slow_write prepare quick_write rr run commit run commit_prepared run rows
permutation slow_begin slow_write prepare quick_write ser run commit run commit_prepared run rows

# It has committed when the downstream models run, but the upstream ones lack its row.
permutation slow_begin slow_write quick_write run_up slow_commit rc run_down commit run_down run rows
permutation slow_begin slow_write quick_write run_up slow_commit rr run_down commit run_down run rows
permutation slow_begin slow_write quick_write run_up slow_commit ser run_down commit run_down run rows
