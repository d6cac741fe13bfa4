# A drop holds nothing while it waits for its target, so whoever uses the target can go on to want
# more: the model, the rows that say who follows it, or an index's last reader.

setup
{
	CREATE TABLE src AS SELECT 1 AS id;
	DO $$ BEGIN
		PERFORM incmodel_register('m', 'TABLE src', 'id', watermark => 'id'), incmodel_run('m');
		PERFORM incmodel_register('reader', 'TABLE m', 'id', watermark => 'id'), incmodel_run('reader');
		PERFORM incmodel_register('tracked', 'TABLE src', config => jsonb_build_object('track_changes', true)), incmodel_run('tracked');
	END $$;
	CREATE INDEX extra ON m (id);
	INSERT INTO src VALUES (2);
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model, true) FROM incmodel.models; END $$;
	DROP TABLE src;
}

session user
setup				{ SET client_min_messages = error; }
step begin			{ BEGIN; }
step verify			{ SELECT missing_rows FROM incmodel_verify('m'); }
step run			{ SELECT status FROM incmodel_run('m'); }
step run_reader		{ SELECT status FROM incmodel_run('reader'); }
step read			{ SELECT count(*) FROM m, tracked; }
step verify_tracked	{ SELECT missing_rows FROM incmodel_verify('tracked'); }
step commit			{ COMMIT; }

session dropper
step drop			{ SELECT incmodel_drop('m', true); }
step drop_tracked	{ SELECT incmodel_drop('tracked', true); }

session indexer
step reindex		{ REINDEX INDEX CONCURRENTLY extra; }

permutation run begin verify drop run(*) commit
permutation run begin read drop run_reader commit
permutation begin read drop_tracked verify_tracked commit

# The reindexing ends by waiting for all who hold a lock on the table.
permutation begin read reindex drop(reindex) commit
