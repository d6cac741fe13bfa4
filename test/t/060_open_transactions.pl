#!/usr/bin/perl
# Watermarks lose no row to concurrent writers, and say what holds them back.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(start_node sql wait_for run_counts equals_query);
use Test::More;

my $node = start_node('open_transactions');
my %columns = (by_now => 'at_now', by_clock => 'at_clock', by_sequence => 'id');
my %lookbacks = (by_now => '0 s', by_clock => '0 s', by_sequence => 0);
my @models = sort keys %columns;
my $run_all = join '', map { "SELECT incmodel_run('$_');\n" } @models;

sql($node, <<'SQL');
CREATE TABLE src (id bigserial PRIMARY KEY, at_now timestamptz DEFAULT now(),
                  at_clock timestamptz DEFAULT clock_timestamp());
INSERT INTO src DEFAULT VALUES;
SQL
sql($node, "SELECT incmodel_register('$_', 'SELECT * FROM src', strategy => 'append', watermark => '$columns{$_}',
	config => jsonb_build_object('lookback', '$lookbacks{$_}'))") for @models;
sql($node, $run_all);

sub nothing_is_lost
{
	my ($name) = @_;

	# With nobody else connected, one run must take each mark all the way.
	wait_for($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'client backend'});
	sql($node, $run_all);
	for my $model (@models)
	{
		my $mark = sql($node, "SELECT watermark_value FROM incmodel.models WHERE model = '$model'");

		equals_query($node, $model, 'TABLE src', "$name: $model has every row once");
		is(sql($node, "SELECT max($columns{$model}) = '$mark' FROM src"), 't', "$name: $model catches up");
	}
	return;
}

# Client 0 runs the models. The others pause before and after writing, so they commit out of order.
$node->pgbench(
	'--no-vacuum --client=5 --transactions=80',
	0,
	[qr{processed: 400/400}],
	[qr/^$/],
	'runs among writers',
	{
		'060_writers' => <<"SCRIPT" });
\\if :client_id = 0
$run_all
\\sleep 15 ms
\\else
\\set before random(0, 15)
\\set after random(0, 35)
BEGIN;
\\sleep :before ms
INSERT INTO src DEFAULT VALUES;
\\sleep :after ms
COMMIT;
\\endif
SCRIPT
nothing_is_lost('pgbench');

sub warnings_of_run
{
	my ($model, $patience) = @_;
	my (undef, undef, $raised) = $node->psql(
		'postgres',
		"SET incmodel.hold_warning_after = '$patience'; SELECT incmodel_run('$model')",
		on_error_die => 1);
	my $stored = sql($node,
		"SELECT warnings FROM incmodel.runs WHERE model = '$model' ORDER BY run_id DESC LIMIT 1");
	return "$raised|$stored" =~ s/\n/ /gr;
}

# Leaves a transaction open with a row that a later one overtakes.
sub overtaken_writer
{
	my ($settings) = @_;
	my $session = $node->background_psql('postgres');
	my $pid = $session->query_safe("$settings; SELECT pg_backend_pid()");

	$session->query_safe('BEGIN; INSERT INTO src DEFAULT VALUES');
	sql($node, 'INSERT INTO src DEFAULT VALUES');
	return ($session, $pid);
}

my ($writer, $pid) = overtaken_writer('SET track_activities = on');
for my $model (@models)
{
	like(warnings_of_run($model, '1h'), qr/^\|(\{\})?$/, "$model: a short hold is no cause for a warning");
	like(warnings_of_run($model, '0'), qr/WARNING: .*\b$pid\b.*\|.*\b$pid\b/, "$model: a long hold names the pid");
}
$writer->query_safe('COMMIT');
$writer->quit;
nothing_is_lost('a long transaction');

($writer, $pid) = overtaken_writer('SET track_activities = off');
like(warnings_of_run($_, '0'), qr/WARNING: .*\b$pid\b.*track_activities/, "$_: a hidden transaction is named")
  for @models, @models;
$writer->query_safe('COMMIT');
$writer->quit;
nothing_is_lost('track_activities off in the writer');

# The slow transaction is in another database, which the model reads through a foreign table.
sql($node, 'CREATE DATABASE remote');
$node->safe_psql('remote', q{
	CREATE TABLE events (who text, at timestamptz DEFAULT now());
	INSERT INTO events VALUES ('first', '2020-01-01')});
my ($host, $port) = ($node->host, $node->port);
sql($node, <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'remote');
CREATE USER MAPPING FOR CURRENT_USER SERVER remote;
CREATE FOREIGN TABLE events (who text, at timestamptz) SERVER remote;
SELECT incmodel_register('by_fdw', 'SELECT * FROM events', watermark => 'at');
SELECT incmodel_run('by_fdw');
SQL
$writer = $node->background_psql('remote');
$writer->query_safe(q{BEGIN; INSERT INTO events VALUES ('slow')});
$node->safe_psql('remote', q{INSERT INTO events VALUES ('quick')});
is(run_counts($node, 'by_fdw'), 'incremental +1 ~0 -0', 'foreign table: the quick row is loaded');
$writer->query_safe('COMMIT');
$writer->quit;
is(run_counts($node, 'by_fdw'), 'incremental +1 ~0 -0', 'foreign table: the slow row follows');
equals_query($node, 'by_fdw', 'TABLE events', 'foreign table: every row once');

$node->append_conf('postgresql.conf', 'track_activities = off');
$node->restart;
($writer) = overtaken_writer('RESET track_activities');
sql($node, $run_all x 2);
$writer->query_safe('COMMIT');
$writer->quit;
nothing_is_lost('track_activities off everywhere');

$node->stop;
done_testing();
