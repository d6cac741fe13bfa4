# DDL on a source works around runs, and a model either follows it or says that it cannot.

# A block cannot hold braces, so the template has them in octal.
setup
{
	SET client_min_messages = error;
	CREATE TABLE src (id int, v text) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF src FOR VALUES FROM (0) TO (10);
	CREATE TABLE high PARTITION OF src FOR VALUES FROM (10) TO (20);
	CREATE TABLE loose AS SELECT 21 AS id, 'a' AS v;
	INSERT INTO src VALUES (1, 'a'), (11, 'a');
	DO $$ BEGIN
		PERFORM incmodel_register('audit', E'SELECT * FROM \173\173 stream("src") \175\175', strategy => 'append');
		PERFORM incmodel_register('tracked', 'SELECT * FROM src', config => jsonb_build_object('track_changes', true));
		PERFORM incmodel_run('audit');
		PERFORM incmodel_run('tracked');
	END $$;

	CREATE FUNCTION run(model text, full_refresh boolean DEFAULT false) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		IF full_refresh THEN
			CALL incmodel_full_refresh(model, discard_history => true);
		ELSE
			PERFORM incmodel_run(model);
		END IF;
		RETURN (SELECT format('%s +%s -%s', mode, rows_inserted, rows_deleted)
				FROM incmodel.runs r WHERE r.model = run.model ORDER BY run_id DESC LIMIT 1);
	EXCEPTION WHEN serialization_failure OR object_not_in_prerequisite_state THEN
		RETURN SQLSTATE;
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model, drop_table => true) FROM incmodel.models; END $$;
	DROP FUNCTION run;
	DROP TABLE src;
	DROP TABLE IF EXISTS high, loose;
}

session runner
step begin		{ BEGIN; }
step run		{ SELECT run('audit') AS audit, run('tracked') AS tracked; }
step refresh	{ SELECT run('audit', true); }
step commit		{ COMMIT; }
step rows
{
	SELECT (SELECT string_agg(left(_change_type, 1) || id || v, ' ' ORDER BY _change_id) FROM audit) AS audit,
		   (SELECT string_agg(id || v, ' ' ORDER BY id) FROM tracked) AS tracked,
		   (SELECT string_agg(id || v, ' ' ORDER BY id) FROM src) AS src,
		   (SELECT count(*) FROM incmodel.change_log) AS logged;
}

session admin
step d_begin	{ BEGIN; }
step index		{ CREATE INDEX ON src (id); }
step add_drop	{ ALTER TABLE src ADD extra int; ALTER TABLE src DROP extra; }
step truncate	{ TRUNCATE high; }
step attach		{ ALTER TABLE src ATTACH PARTITION loose FOR VALUES FROM (20) TO (30); }
step detach		{ ALTER TABLE src DETACH PARTITION high CONCURRENTLY; }
step detached	{ SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'high'::regclass; }
step d_commit	{ COMMIT; }
step d_rollback	{ ROLLBACK; }

session writer
step write		{ INSERT INTO low VALUES (2, 'b'); }

session reader
step r_begin	{ BEGIN; SELECT count(*) FROM src; }
step r_commit	{ COMMIT; }

# DDL waits for a run only where it would for any reader.
permutation write begin run index write add_drop commit write run rows
permutation write begin run truncate commit run rows
permutation write d_begin truncate run d_commit rows

# A partition with rows is attached during a run.
permutation write begin run attach commit run refresh rows

# A run comes during the attaching, which is no gap until it commits.
permutation write d_begin attach run d_commit run refresh rows
permutation write d_begin attach run d_rollback run rows

# A partition is detached during a run.
permutation write begin run detach commit detached run refresh rows

# A run comes while it is half detached, and holds no writer up.
permutation r_begin detach begin run write commit rows r_commit detached run refresh rows
