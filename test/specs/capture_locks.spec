# A source is locked only where its capture must change, and the application never pays with an error.

setup
{
	SET client_min_messages = error;
	CREATE TABLE a AS SELECT 1 AS id, 1 AS k, 1 AS v;
	CREATE TABLE b AS TABLE a;
	CREATE FUNCTION track(model text, query text) RETURNS void LANGUAGE sql
	RETURN incmodel_register(model, query, config => jsonb_build_object('track_changes', true));
	SELECT track('joined', 'SELECT k, sum(a.v + b.v) FROM a JOIN b USING (k) GROUP BY k'),
		   track('narrow', 'SELECT sum(v) FROM a'), track('wide', 'TABLE a');
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model, drop_table => true) FROM incmodel.models; END $$;
	DROP FUNCTION track;
	DROP TABLE a, b;
}

session application
step begin		{ BEGIN; }
step write_a	{ UPDATE a SET v = v + 1; }
step write_b	{ UPDATE b SET v = v + 1; }
step commit		{ COMMIT; }

session runner
step run		{ SELECT mode FROM incmodel_run('joined'); }
step run_narrow	{ SELECT mode FROM incmodel_run('narrow'); }
step run_wide	{ SELECT mode FROM incmodel_run('wide'); }
step drop		{ SELECT incmodel_drop('joined'); DROP TABLE joined; }
step drop_wide	{ SELECT incmodel_drop('wide', true); }
step add_key	{ ALTER TABLE a ADD PRIMARY KEY (id); }
step impatient	{ SET lock_timeout = '10ms'; }
step patient	{ RESET lock_timeout; }
step rows		{ SELECT joined.sum, a.v + b.v AS expected FROM joined, a, b; }

# A better key has appeared, which the log does not have.
permutation run add_key begin write_a run commit run rows

# A model that reads no other columns joins, and one that is not the last leaves.
permutation run_wide begin write_a run_narrow drop_wide commit

# One that needs more columns waits, but no longer than lock_timeout.
permutation run_narrow begin write_a run_wide commit
permutation run_narrow begin write_a impatient run_wide(*) patient commit run_wide

# The runner holds a, and waits for b. It lets go before the application would look for a deadlock.
permutation begin write_b run write_a(*) commit rows
permutation run begin write_b drop write_a(*) commit
