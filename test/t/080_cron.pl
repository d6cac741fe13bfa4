#!/usr/bin/perl
# refresh_interval against the real pg_cron, in both of its modes.
#
# Its jobs fire on the minute. So that one such tick is enough, the two servers run at the same
# time, each case has a role of its own, and all cases are committed together.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(new_node sql messages_of wait_for equals_query);
use PostgreSQL::Test::Cluster;
use Test::More;

plan skip_all => 'this PostgreSQL has no pg_cron'
  if !-f PostgreSQL::Test::Cluster->new('probe')->config_data('--sharedir') . '/extension/pg_cron.control';

my $HOURLY = q{config => '{"refresh_interval": "1 hour"}'};

sub job_for
{
	my ($role) = @_;
	return "incmodel $role|* * * * *|CALL incmodel.build_due_as('$role')|t";
}

sub start_cron_node
{
	my ($name, $uses_workers) = @_;
	my $node = new_node($name);
	my $host = $node->host;

	$node->append_conf('postgresql.conf', <<"CONF");
shared_preload_libraries = 'pg_cron'
cron.host = '$host'
cron.use_background_workers = $uses_workers
cron.max_running_jobs = 20
max_worker_processes = 40
max_connections = 40
CONF
	$node->start;
	sql($node, <<'SQL');
CREATE EXTENSION pg_cron;
CREATE EXTENSION incmodel;
CREATE TABLE src AS SELECT generate_series(1, 100) AS id;
GRANT SELECT ON src TO PUBLIC;
GRANT CREATE ON SCHEMA public TO PUBLIC;
CREATE FUNCTION gate(key int, id int) RETURNS int LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(key);
    RETURN id;
END $$;

CREATE ROLE schedulers;
GRANT USAGE ON SCHEMA cron TO schedulers;
CREATE ROLE punctual LOGIN IN ROLE schedulers;
CREATE ROLE failing LOGIN IN ROLE schedulers;
CREATE ROLE overlapping LOGIN IN ROLE schedulers;
CREATE ROLE pooled LOGIN IN ROLE schedulers;
CREATE ROLE retired LOGIN IN ROLE schedulers;
CREATE ROLE heir LOGIN IN ROLE schedulers;
CREATE ROLE maiden LOGIN IN ROLE schedulers;
ALTER ROLE punctual SET work_mem = '1234kB';
CREATE ROLE "Far Away" LOGIN;
CREATE DATABASE "it's elsewhere" OWNER "Far Away";
SQL
	return $node;
}

sub elsewhere
{
	my ($node, $statements) = @_;
	my ($output, $messages);

	$node->psql("it's elsewhere", $statements, stdout => \$output, stderr => \$messages, on_error_die => 1);
	return $output . $messages;
}

sub statement_in
{
	my ($messages) = @_;
	return $messages =~ /(SELECT cron\.schedule.*;)/ ? $1 : die "no statement in: $messages\n";
}

sub schedule_cases
{
	my ($node) = @_;
	my $advised = statement_in(elsewhere($node, <<"SQL"));
CREATE SCHEMA "Ext";
CREATE EXTENSION incmodel SCHEMA "Ext";
GRANT USAGE ON SCHEMA "Ext" TO PUBLIC;
SET ROLE "Far Away";
SELECT "Ext".incmodel_register('far', 'SELECT 7 AS id', 'id', $HOURLY);
RESET ROLE;
SET client_min_messages = warning;
SELECT "Ext".incmodel_register('foreign_model', 'SELECT 9 AS id', 'id', $HOURLY);
SQL

	sql($node, <<"SQL");
BEGIN;
$advised

SET ROLE punctual;
SELECT incmodel_register('due', 'TABLE src', 'id', $HOURLY);
SELECT incmodel_register('due_after', 'SELECT -id AS id FROM due', 'id', $HOURLY);
SELECT incmodel_register('fresh', 'TABLE src', 'id', $HOURLY);
SELECT incmodel_register('by_hand', 'TABLE src', 'id');
SELECT incmodel_run('fresh');
SELECT incmodel_register('session', \$\$ {{ config(materialized='table', pre_hook='CREATE TEMP TABLE scratch ()') }}
    SELECT session_user::text AS who, current_setting('work_mem') AS work_mem \$\$, $HOURLY);

-- No event trigger fires for what happens to these two.
SET ROLE retired;
SELECT incmodel_register('inherited', 'TABLE src', 'id');
SELECT incmodel_run('inherited');
SELECT incmodel_register('inherited', 'TABLE src', 'id', $HOURLY);
SET ROLE maiden;
SELECT incmodel_register('kept', 'TABLE src', 'id', $HOURLY);
RESET ROLE;
REASSIGN OWNED BY retired TO heir;
DROP ROLE retired;
ALTER ROLE maiden RENAME TO married;

SET ROLE failing;
SELECT incmodel_register('broken', 'SELECT id / 0 AS id FROM src', 'id', $HOURLY);
SELECT incmodel_register('sound', 'TABLE src', 'id', $HOURLY);

-- Nothing filters the rows of "slow", so a second run would add them all again.
SET ROLE overlapping;
SELECT incmodel_register('slow', 'SELECT gate(1, id) AS id FROM src', strategy => 'append', $HOURLY);
SELECT incmodel_register('after_slow', 'TABLE slow', strategy => 'append', $HOURLY);
SELECT incmodel_register('spare', 'TABLE src', 'id', $HOURLY);
SELECT cron.schedule('again', '* * * * *', 'CALL incmodel_build_due()');

SET ROLE pooled;
SELECT incmodel_register(name, 'SELECT gate(2, id) AS id FROM src', 'id') FROM unnest('{one,other}'::text[]) name;
SELECT cron.schedule('pool', '* * * * *', 'CALL incmodel_build(workers => 2)');
COMMIT;
SQL
	return;
}

sub jobs_of
{
	my ($node, $role) = @_;
	return sql($node,
		"SELECT jobname, schedule, command, active FROM cron.job WHERE jobname = 'incmodel $role' OR username = '$role'");
}

sub keeps_one_job
{
	my ($node) = @_;
	my $as_owner = sub { messages_of($node, 'SET ROLE keeper', @_) };
	my $register = sub { $as_owner->("SELECT incmodel_register('$_[0]', 'TABLE src', 'id', $_[1])") };
	my $job_id = q{SELECT jobid FROM cron.job WHERE jobname = 'incmodel keeper'};

	sql($node, 'CREATE ROLE keeper LOGIN IN ROLE schedulers');
	$register->('a', 'config => NULL');
	is(jobs_of($node, 'keeper'), '', 'a model without refresh_interval needs no job');
	$as_owner->('BEGIN', "SELECT incmodel_register('a', 'TABLE src', 'id', $HOURLY)", 'ROLLBACK');
	is(jobs_of($node, 'keeper'), '', 'nor does a registration that is rolled back');

	is($register->('a', $HOURLY), '', 'registration is quiet');
	is(jobs_of($node, 'keeper'), job_for('keeper'), 'and makes a job for the owner');
	my $first = sql($node, $job_id);
	$register->($_, $HOURLY) for qw(a b);
	is(sql($node, $job_id), $first, 'registering again, or another model, keeps that job');

	sql($node, "SELECT cron.alter_job($first, schedule => '0 3 * * *', active => false)");
	$register->('a', $HOURLY);
	is( jobs_of($node, 'keeper'),
		q{incmodel keeper|0 3 * * *|CALL incmodel.build_due_as('keeper')|f},
		'a job that was given another schedule and paused stays so');

	$as_owner->(q{SELECT incmodel_drop('a')});
	is(sql($node, $job_id), $first, 'the job stays while a model needs it');
	sql($node, q{SELECT incmodel_drop('b')});
	is(jobs_of($node, 'keeper'), '', 'it goes with the last one, whoever drops that');

	sql($node, qq{SET ROLE keeper; SELECT incmodel_register('c', 'TABLE src', 'id')});
	sql($node, "SELECT incmodel_register('c', 'TABLE src', 'id', $HOURLY)");
	is(jobs_of($node, 'keeper'), job_for('keeper'), q{the job is the owner's, whoever registers});
	$register->('c', 'config => NULL');
	is(jobs_of($node, 'keeper'), '', 'it goes with the option');
	$register->('c', $HOURLY);
	$register->('c', q{config => '{"refresh_interval": "1 hour", "enabled": false}'});
	is(jobs_of($node, 'keeper'), '', 'and when the model is disabled');

	$register->('c', 'config => NULL');
	$as_owner->(q{SELECT incmodel_set_defaults('{"refresh_interval": "1 hour"}')});
	is(jobs_of($node, 'keeper'), job_for('keeper'), 'a default makes a job too');
	$as_owner->(q{SELECT incmodel_set_defaults('{}')});
	is(jobs_of($node, 'keeper'), '', 'which goes with that default');

	$register->('c', $HOURLY);
	sql($node, "SELECT cron.alter_job(($job_id), command => 'SELECT 1')");
	$register->('c', $HOURLY);
	$as_owner->(q{SELECT incmodel_drop('c')});
	is(jobs_of($node, 'keeper'), 'incmodel keeper|* * * * *|SELECT 1|t',
		'a job with another command is neither changed nor removed');
	return;
}

sub warns
{
	my ($node, $role, $attributes, $cause) = @_;

	sql($node, "CREATE ROLE $role $attributes");
	my $messages = messages_of($node, "SET ROLE $role", "SELECT incmodel_register('$role', 'TABLE src', 'id', $HOURLY)");
	like($messages, qr/\AWARNING: .* could not be scheduled: .*$cause/, "$role: a warning names the cause");
	is(sql($node, "SELECT owner FROM incmodel.models WHERE model = '$role'"), $role, "$role: the model is registered");
	is(jobs_of($node, $role), '', "$role: there is no job");
	is(messages_of($node, 'BEGIN', "SET ROLE $role", "SELECT incmodel_drop('$role')", 'ROLLBACK'),
		'', "$role: it can drop the model");

	my ($remedy) = $messages =~ /^HINT: +Run (.*?)\./m;
	sql($node, "$remedy; SET ROLE $role; SELECT incmodel_register('$role', 'TABLE src', 'id', $HOURLY)");
	is(jobs_of($node, $role), job_for($role), "$role: the warning's hint makes the job");
	return;
}

# How the role's jobs ended, the first time that each of them ran. A mere notice can set "succeeded".
sub outcomes
{
	my ($node, $role, $count) = @_;
	my $ended = qq{
		FROM (SELECT DISTINCT ON (jobid) * FROM cron.job_run_details
		      WHERE username = '$role' OR command LIKE '%(''$role'')' ORDER BY jobid, runid) r
		WHERE status = 'failed' OR return_message LIKE 'CALL%'};

	wait_for($node, "SELECT count(*) = $count $ended");
	return sql($node, "SELECT CASE status WHEN 'failed' THEN 'failed: ' || return_message ELSE status END $ended");
}

sub runs_of
{
	my ($node, @models) = @_;
	my $names = join ',', @models;
	return sql(
		$node, qq{
		SELECT string_agg(model || ' ' || status, ', ' ORDER BY run_id) FROM incmodel.runs WHERE model = ANY ('{$names}')});
}

sub waiting_at
{
	my ($gate) = @_;
	return qq{FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND objid = $gate AND NOT granted};
}

sub check_cases
{
	my ($node, $blocker) = @_;
	my $mode = $node->name;

	# One job is held at the gate, so it is the other that gets as far as "spare". With background
	# workers, pg_cron may record no job's end until then.
	wait_for($node, 'SELECT count(*) = 1 ' . waiting_at(1));
	wait_for($node, q{SELECT last_status IS NOT NULL FROM incmodel.models WHERE model = 'spare'});
	is(runs_of($node, qw(slow after_slow spare)), 'spare success', "$mode: a job passes a busy model and what reads it");
	wait_for($node, 'SELECT count(*) = 2 ' . waiting_at(2) . q{ AND backend_type = 'incmodel worker'});
	is( sql($node, q{SELECT backend_type FROM pg_stat_activity WHERE query LIKE 'CALL%workers%' AND usename = 'pooled'}),
		$mode eq 'libpq' ? 'client backend' : 'pg_cron',
		"$mode: pg_cron is in this mode");
	$blocker->quit;

	is(outcomes($node, 'overlapping', 2), "succeeded\nsucceeded", "$mode: both overlapping jobs succeed");
	is( runs_of($node, qw(slow after_slow spare)),
		'spare success, slow success, after_slow success',
		"$mode: each model ran once");
	equals_query($node, $_, 'TABLE src', "$mode: $_ has each row once") for qw(slow after_slow);

	is(outcomes($node, 'pooled', 1), 'succeeded', "$mode: a job can use workers");
	equals_query($node, $_, 'TABLE src', "$mode: rows of $_") for qw(one other);

	is(outcomes($node, 'punctual', 1), 'succeeded', "$mode: the job of a registration succeeds");
	is( runs_of($node, qw(due due_after fresh by_hand)),
		'fresh success, due success, due_after success',
		"$mode: it builds what is due, in order, and nothing else");
	equals_query($node, 'due_after', 'SELECT -id FROM src', "$mode: rows of a due model");

	is(sql($node, 'TABLE session'), 'punctual|1234kB', "$mode: in a session of the owner's, with its settings");

	wait_for($node, q{SELECT count(*) = 0 FROM cron.job WHERE jobname ~ 'retired|maiden'});
	is(jobs_of($node, $_), job_for($_), "$mode: the job of a role that is gone gives way to one for $_") for qw(heir married);

	like(
		outcomes($node, 'failing', 1),
		qr/\Afailed: ERROR: +1 of 2 models failed: model "broken": division by zero/,
		"$mode: a failing model turns the job red, with its name and the cause");
	like(runs_of($node, qw(broken sound)), qr/\Abroken error, sound success/, "$mode: the log has both models");
	equals_query($node, 'sound', 'TABLE src', "$mode: the other model is committed");

	is(outcomes($node, 'Far Away', 1), 'succeeded', "$mode: the statement for another database works");
	is(elsewhere($node, 'SELECT model, status FROM incmodel.runs; TABLE far'),
		"far|success\n7", "$mode: and builds the due models of their owner alone");
	return;
}

my @nodes = (start_cron_node('libpq', 'off'), start_cron_node('background', 'on'));
my @blockers = map { $_->background_psql('postgres') } @nodes;

$_->query_safe('SELECT pg_advisory_lock(1), pg_advisory_lock(2)') for @blockers;
schedule_cases($_) for @nodes;

# These need no tick, and do not depend on the mode.
keeps_one_job($nodes[0]);
warns($nodes[0], 'no_usage', 'LOGIN', qr/permission denied for schema cron/);
warns($nodes[0], 'no_login', 'IN ROLE schedulers', qr/role no_login is not permitted to log in/);

check_cases($nodes[$_], $blockers[$_]) for keys @nodes;

sql($nodes[0], q{SELECT cron.schedule('unrelated', '0 3 * * *', 'SELECT 2'); DROP OWNED BY punctual});
is(jobs_of($nodes[0], 'punctual'), '', 'DROP OWNED removes the job of that role');
is(jobs_of($nodes[0], 'failing'), job_for('failing'), 'and of no other');
sql($nodes[0], 'CREATE ROLE successor LOGIN IN ROLE schedulers; REASSIGN OWNED BY heir TO successor; DROP OWNED BY heir');
is(jobs_of($nodes[0], 'heir') . jobs_of($nodes[0], 'successor'), job_for('successor'), 'after REASSIGN OWNED it hands the job on');
like(messages_of($nodes[0], 'SET ROLE failing', q{CALL incmodel.build_due_as('successor')}), qr/ERROR:  42501/,
	'only a superuser builds as another role');

sql($nodes[0], <<"SQL");
CREATE ROLE veteran LOGIN IN ROLE schedulers;
SET ROLE veteran;
SELECT cron.schedule('incmodel_build_due', '0 3 * * *', 'CALL public.incmodel_build_due()');
CALL incmodel_build_due();
SQL
is(jobs_of($nodes[0], 'veteran'), q{incmodel veteran|0 3 * * *|CALL incmodel.build_due_as('veteran')|t},
	'a job of 0.1.0 is taken over, with its schedule');
sql($nodes[0], <<"SQL");
SET ROLE veteran;
SELECT incmodel_register('old', 'TABLE src', 'id', $HOURLY);
RESET ROLE;
SELECT cron.alter_job(jobid, active => false) FROM cron.job WHERE jobname = 'incmodel veteran';
ALTER ROLE veteran RENAME TO emeritus;
CALL incmodel.build_due_as('successor');
SQL
is(jobs_of($nodes[0], 'emeritus'), q{incmodel emeritus|0 3 * * *|CALL incmodel.build_due_as('emeritus')|f},
	'a renamed role keeps its schedule, and stays paused');

sql($nodes[0], 'DROP EXTENSION incmodel');
is(sql($nodes[0], q{SELECT database FROM cron.job WHERE jobname ~ '^incmodel' AND command ~ '^CALL'}),
	"it's elsewhere", 'DROP EXTENSION removes the jobs that were made for its database');
is(sql($nodes[0], q{SELECT command FROM cron.job WHERE jobname = 'unrelated'}), 'SELECT 2', 'and no others');

$_->stop for @nodes;
done_testing();
