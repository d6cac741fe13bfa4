# What commits during a first build is either in that build or in the next run, never in both.
# The models wait at a gate while they read.

# A block cannot hold braces, so the template has them in octal.
setup
{
	SET client_min_messages = error;
	CREATE TABLE src (id int, v text);
	INSERT INTO src VALUES (1, 'a');
	CREATE FUNCTION gate(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
	AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
	DO $$ BEGIN
		PERFORM incmodel_register('audit', E'SELECT * FROM \173\173 stream("src") \175\175 WHERE gate(id)',
								  strategy => 'append');
		PERFORM incmodel_register('tracked', 'SELECT * FROM src WHERE gate(id)',
								  config => jsonb_build_object('track_changes', true));
	END $$;

	CREATE FUNCTION run(model text, full_refresh boolean DEFAULT false) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		RETURN (SELECT format('%s +%s -%s', mode, rows_inserted, rows_deleted)
				FROM incmodel_run(model, full_refresh));
	EXCEPTION WHEN serialization_failure OR object_not_in_prerequisite_state THEN
		RETURN SQLSTATE;
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model, drop_table => true) FROM incmodel.models; END $$;
	DROP FUNCTION run;
	DROP TABLE src;
	DROP FUNCTION gate;
}

session writer
step begin		{ BEGIN; }
step write		{ UPDATE src SET v = 'b'; INSERT INTO src VALUES (2, 'b'); }
step commit		{ COMMIT; }

session runner
setup					{ SET client_min_messages = warning; }
step run_audit			{ SELECT run('audit'); }
step run_tracked		{ SELECT run('tracked'); }
step build_audit		{ CALL incmodel_build('audit'); }
step build_tracked		{ CALL incmodel_build('tracked'); }
step refresh_audit		{ CALL incmodel_full_refresh('audit', discard_history => true); }
step refresh_tracked	{ CALL incmodel_full_refresh('tracked'); }

session observer
step close	{ DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step open	{ DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step audit
{
	SELECT (SELECT string_agg(left(_change_type, 1) || id || v, ' ' ORDER BY _change_id) FROM audit) AS audit,
		   (SELECT count(*) FROM incmodel.change_log) AS logged;
}
step tracked
{
	SELECT (SELECT string_agg(id || v, ' ' ORDER BY id) FROM tracked) AS tracked,
		   (SELECT count(*) FROM incmodel.change_log) AS logged;
}

# The build waits for a writer that no trigger has seen, and then reads its rows.
permutation begin write run_audit commit audit run_audit audit
permutation begin write run_tracked commit tracked run_tracked tracked
permutation begin write build_audit commit audit run_audit audit
permutation begin write build_tracked commit tracked run_tracked tracked

# A function cannot commit the capture, so a writer waits for the build.
permutation close run_audit write(run_audit) open audit run_audit audit
permutation close run_tracked write(run_tracked) open tracked run_tracked tracked

# The procedures have committed it by the time they read.
permutation close build_audit write open audit run_audit audit
permutation close build_tracked write open tracked run_tracked tracked
permutation close refresh_audit write open audit run_audit audit
permutation close refresh_tracked write open tracked run_tracked tracked

# With the capture in place, neither a later run nor a rebuild holds a writer up.
permutation run_audit write close run_audit write open audit run_audit audit
permutation run_tracked write close run_tracked write open tracked run_tracked tracked
permutation run_audit begin write close refresh_audit commit open audit run_audit audit
permutation run_tracked begin write close refresh_tracked commit open tracked run_tracked tracked
