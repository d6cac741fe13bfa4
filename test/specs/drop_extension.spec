# DROP EXTENSION waits for a captured source's writers, and fails none of them.

setup
{
	CREATE TABLE first (id int);
	CREATE TABLE second (id int);
	CREATE PROCEDURE track(model text, source text) LANGUAGE plpgsql AS $$ BEGIN
		PERFORM incmodel_register(model, 'TABLE ' || source, config => jsonb_build_object('track_changes', true)),
				incmodel_run(model);
	END $$;
	CALL track('firsts', 'first');
	CALL track('seconds', 'second');
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model) FROM incmodel.models; END $$;
	DROP TABLE IF EXISTS first, second, firsts, seconds, again;
	DROP PROCEDURE track;
}

session writer
step begin			{ BEGIN; }
step touch_first	{ DELETE FROM first WHERE id < 0; }
step touch_second	{ DELETE FROM second WHERE id < 0; }
step write			{ INSERT INTO first VALUES (1); INSERT INTO second VALUES (2); }
step commit			{ COMMIT; }

session admin
step a_begin	{ BEGIN; }
step drop		{ DROP EXTENSION incmodel; }
step a_commit	{ COMMIT; }
step triggers	{ SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('first'::regclass, 'second'::regclass); }
step create		{ CREATE EXTENSION incmodel; CALL track('again', 'second'); }
step run		{ SELECT mode, rows_inserted FROM incmodel_run('again'); }

# The writer has a source, but not yet the log or the other source. It may have to wait until
# the DROP lets go of that to try again.
permutation begin touch_first drop write commit triggers create
permutation begin touch_second drop write(*) commit triggers create

# A session that has logged for the old installation logs for the new.
permutation write a_begin drop write a_commit triggers create write run
