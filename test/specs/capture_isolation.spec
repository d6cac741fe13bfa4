# Under REPEATABLE READ and SERIALIZABLE a run loses nothing, or raises 40001.

# A block cannot hold braces, so the template has them in octal.
setup
{
	SET client_min_messages = error;
	CREATE TABLE src (id int, v text);
	INSERT INTO src VALUES (1, 'a');
	DO $$ BEGIN
		PERFORM incmodel_register('audit', E'SELECT * FROM \173\173 stream("src") \175\175', strategy => 'append');
		PERFORM incmodel_register('tracked', 'SELECT * FROM src', config => jsonb_build_object('track_changes', true));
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
}

# The DO takes the transaction's snapshot.
session runner
step rr			{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step run		{ SELECT run('audit') AS audit, run('tracked') AS tracked; }
step run_audit	{ SELECT run('audit'); }
step refresh	{ SELECT run('audit', true) AS audit, run('tracked', true) AS tracked; }
step explain_new
{
	DO $$ BEGIN
		PERFORM incmodel_register('unbuilt', 'TABLE src', config => jsonb_build_object('track_changes', true));
		PERFORM incmodel_explain('unbuilt');
	END $$;
}
step own_write	{ INSERT INTO src VALUES (2, 'b'); }
step commit		{ COMMIT; }

session writer
step w_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step w_ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step w_read		{ SELECT count(*) FROM audit; }
step write		{ INSERT INTO src VALUES (2, 'b'); }
step w_commit	{ COMMIT; }

session other
step other_run	{ SELECT run('audit') AS audit, run('tracked') AS tracked; }
step unhook
{
	DO $$ BEGIN
		EXECUTE (SELECT format('DROP TRIGGER incmodel_capture_%s ON src', capture_id) FROM incmodel.capture);
	END $$;
}
step rows
{
	SELECT (SELECT string_agg(left(_change_type, 1) || id || v, ' ' ORDER BY _change_id) FROM audit) AS audit,
		   (SELECT string_agg(id || v, ' ' ORDER BY id) FROM tracked) AS tracked,
		   (SELECT string_agg(id || v, ' ' ORDER BY id) FROM src) AS src,
		   (SELECT count(*) FROM incmodel.change_log) AS logged;
}

# A first build with a snapshot from before a change that nothing has logged.
permutation rr write run commit run rows
permutation ser write run commit run rows

# The same transaction goes on to another run, which must not go back to that snapshot.
permutation rr write run own_write run commit run rows
permutation rr write run refresh commit run rows

# A change that the snapshot does not see is left for the next run.
permutation run rr write run commit rows run rows
permutation run ser write run commit rows run rows
permutation run rr write refresh commit run rows

# Another run has consumed it, and deleted it from the log.
permutation run rr write other_run run commit run rows
permutation run ser write other_run refresh commit run rows

# The run that puts a trigger back makes up for all that it has missed.
permutation run rr unhook write refresh commit run rows

# A writer's snapshot is older than the capture.
permutation w_rr run write w_commit run rows
permutation w_ser run write w_commit run rows

# The writer reads what the run writes. Were the run seen to read the log, one would have to fail.
permutation run own_write w_ser w_read ser run_audit write commit w_commit run rows
permutation run own_write w_ser w_read write ser run_audit commit w_commit run rows

# Explaining a model that has no capture yet leaves the transaction's runs their snapshot.
permutation run rr write explain_new run commit run rows
