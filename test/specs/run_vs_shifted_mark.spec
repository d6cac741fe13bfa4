# A downstream watermark that is the upstream one in another time zone cannot be compared with the
# upstream mark as it stands. A slow transaction's row must reach it all the same, and only once.

setup
{
	CREATE TABLE src (who text, ts timestamptz DEFAULT now());
	INSERT INTO src VALUES ('first', '2020-01-01');
	DO $$ BEGIN
		PERFORM incmodel_register('up', 'SELECT * FROM src', 'who', watermark => 'ts', lookback => '0 seconds');
		PERFORM incmodel_register(name, format('SELECT who, ts AT TIME ZONE %L AS ts FROM up', zone),
								  strategy => 'append', watermark => 'ts', lookback => '0 seconds',
								  config => jsonb_build_object('timezone', 'UTC'))
		FROM (VALUES ('west', 'America/New_York'), ('east', 'Asia/Tokyo')) v (name, zone);
		PERFORM incmodel_run('up'), incmodel_run('west'), incmodel_run('east');
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model, drop_table => true) FROM incmodel.models; END $$;
	DROP TABLE src;
}

session slow
step slow_write		{ BEGIN; INSERT INTO src VALUES ('slow'); }
step slow_commit	{ COMMIT; }

# Warnings about a held mark would name a pid.
session runner
setup				{ SET client_min_messages = error; }
step quick_write	{ INSERT INTO src VALUES ('quick'); }
step run_up			{ DO $$ BEGIN PERFORM incmodel_run('up'); END $$; }
step run_down		{ DO $$ BEGIN PERFORM incmodel_run('west'), incmodel_run('east'); END $$; }
step rows			{ SELECT ARRAY(SELECT who FROM west ORDER BY 1) AS west,
							 ARRAY(SELECT who FROM east ORDER BY 1) AS east; }

permutation slow_write quick_write run_up slow_commit run_down rows run_up run_down rows
