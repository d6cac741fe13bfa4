# incmodel.activity shows a run while its transaction is open, to those who may see the model.

setup
{
	CREATE ROLE regress_stranger;
	CREATE FUNCTION gate(id bigint) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_xact_lock_shared(id) WHERE id IN (3, 1500);
		RETURN true;
	END $$;
	CREATE TABLE src AS SELECT id, date '2020-01-01' + id AS day FROM generate_series(1, 2000) id;
	DO $$ BEGIN
		PERFORM incmodel_register('m', 'SELECT id FROM src WHERE id = 3 OR gate(id)', 'id');
		PERFORM incmodel_register('batched', 'SELECT day, gate(id) FROM src', strategy => 'microbatch',
								  config => jsonb_build_object('event_time', 'day', 'batch_size', 'day'));
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM incmodel_drop(model, true) FROM incmodel.models; END $$;
	DROP FUNCTION gate;
	DROP TABLE src;
	DROP ROLE regress_stranger;
}

session runner
step begin		{ BEGIN; }
step run		{ SELECT status FROM incmodel_run('m'); }
step batches	{ SELECT status FROM incmodel_run('batched', event_time_start => '2020-01-02', event_time_end => '2020-01-07'); }
step commit		{ COMMIT; }
step rollback	{ ROLLBACK; }

session second
step run_too	{ SELECT status FROM incmodel_run('m'); }

session watcher
step stop		{ DO 'BEGIN PERFORM pg_advisory_lock(3), pg_advisory_lock(1500); END'; }
step go			{ DO 'BEGIN PERFORM pg_advisory_unlock_all(); END'; }
step look		{ SELECT model, phase, started_at <= now() AS started, rows_read, rows_written > 0 AS has_written, batches_done, batches_total,
						 CASE WHEN waiting_for = ARRAY[pg_backend_pid()] THEN 'watcher' WHEN waiting_for IS NOT NULL THEN 'runner' END AS waits_for
				  FROM incmodel.activity ORDER BY phase; }
step peek		{ SET ROLE regress_stranger;
				  SELECT (SELECT count(*) FROM incmodel.activity) + (SELECT count(*) FROM incmodel.runs_under_way()) AS shown;
				  RESET ROLE; }

permutation look stop begin run look peek go run_too look commit look
permutation stop batches look go look
permutation begin run rollback look
