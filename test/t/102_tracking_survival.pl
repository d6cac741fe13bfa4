#!/usr/bin/perl
# Pending changes and hidden state come through a crash, a failover, a dump and pg_upgrade with no manual step.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(start_node older_release upgraded sql equals_query register_followers followers_follow);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my @sources = qw(plain parted);
my $directory = PostgreSQL::Test::Utils::tempdir;
my $old = start_node('old', older_release(), allows_streaming => 1);
$old->append_conf('postgresql.conf', "max_prepared_transactions = 2\nwal_level = replica");
$old->restart;

# An id that is given out twice would cost this stream a change, or fail its writer.
sql($old, q{
	CREATE TABLE counted (id int);
	SELECT incmodel_register('counter', 'SELECT id FROM {{ stream("counted") }}', strategy => 'append');
	SELECT incmodel_run('counter')});
my $total = 0;

sub count_on
{
	my ($node, $rows) = @_;

	sql($node, "INSERT INTO counted SELECT generate_series($total + 1, $total + $rows)");
	$total += $rows;
	return;
}

sub ids_rise
{
	my ($node, $name) = @_;

	# A writer would move the counter past the log, so look before there is one.
	is( sql($node, q{
			SELECT last_value >= max(change_id) FROM incmodel.change_counter, incmodel.change_log GROUP BY last_value}),
		't',
		"$name: the counter has not gone back");
	count_on($node, 1);
	is( sql($node, q{SELECT FROM incmodel_run('counter'); SELECT count(*), count(DISTINCT id) FROM counter}) =~ s/^\n//r,
		"$total|$total", "$name: each change comes once");
	return;
}

# So many changes before a checkpoint, and so many after it. The WAL is written 256 ids ahead.
for my $counts ([ 3, 0 ], [ 3, 1 ], [ 100, 257 ], [ 1, 258 ])
{
	count_on($old, $counts->[0]);
	sql($old, 'CHECKPOINT');
	count_on($old, $counts->[1]);
	$old->stop('immediate');
	$old->start;
	ids_rise($old, "crash, with @$counts around a checkpoint");
}

# A restore gives the columns other numbers, and the enum's labels other OIDs.
sql($old, <<'SQL');
CREATE TYPE mood AS ENUM ('calm', 'glad');
ALTER TYPE mood ADD VALUE 'sad' BEFORE 'calm';
CREATE TABLE plain (early int, id int PRIMARY KEY, late int, kind mood, v text);
CREATE TABLE parted (LIKE plain INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100);
CREATE TABLE high PARTITION OF parted DEFAULT PARTITION BY HASH (id);
CREATE TABLE leaf PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SQL

sub change
{
	my ($node, $statements) = @_;
	return sql($node, join ';', map { $statements =~ s/\bsrc\b/$_/gr } @sources);
}

change($old, q{ALTER TABLE src DROP early; INSERT INTO src VALUES (1, 0, 'calm', 'a'), (101, 0, 'glad', 'a')});
register_followers($old, $_) for @sources;

# No DDL comes to this source, so nothing but the event itself can keep a run from trusting its hidden state.
my $totals = 'SELECT kind, sum(v), max(v), count(DISTINCT v) FROM steady GROUP BY 1';
sql($old, qq{
	CREATE TABLE steady AS SELECT g AS id, ('{sad,calm,glad}'::mood[])[1 + g % 3] AS kind, g * 0.5 AS v FROM generate_series(1, 30) g;
	SELECT incmodel_register('totals', '$totals', config => '{"track_changes": true}'), incmodel_run('totals')});
my $steady_change = 'UPDATE steady SET v = v + 0.25 WHERE id IN (1, 30)';

sub state_is_right
{
	my ($node, $how) = @_;

	sql($node, "SELECT incmodel_run('totals'); $steady_change");
	like(sql($node, q{SELECT incmodel_explain('totals')}), qr/^Recomputes: only the slices and totals/m,
		"$how: after one run, there is hidden state to adjust");
	sql($node, q{SELECT incmodel_run('totals')});
	equals_query($node, 'totals', $totals, "$how: it is right");
	sql($node, $steady_change);
	return;
}

sql($old, $steady_change);
$old->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby', older_release());
$standby->init_from_backup($old, 'base', has_streaming => 1);
$standby->start;

# The prepared change is a hole below one that is consumed.
change($old, q{BEGIN; UPDATE src SET kind = 'sad' WHERE id = 1; PREPARE TRANSACTION 'src'});
change($old, q{INSERT INTO src VALUES (2, 0, 'glad', 'b')});
followers_follow($old, $_, 3, 'with a prepared change') for @sources;
$old->stop('immediate');
$old->start;
followers_follow($old, $_, 3, 'with a prepared change, after a crash') for @sources;
state_is_right($old, 'a crash');
change($old, q{COMMIT PREPARED 'src'; ALTER TABLE src DROP late; UPDATE src SET id = 103 WHERE id = 101});
count_on($old, 5);

my $triggers = q{
	SELECT tgrelid::regclass::text COLLATE "C", tgname, tgenabled FROM pg_trigger
	WHERE tgfoid = 'incmodel.log_change'::regproc ORDER BY 1, 2};
my $pending = 'SELECT model, pending_changes FROM incmodel.models ORDER BY 1';
my %before = map { $_ => sql($old, $_) } $triggers, $pending;
my $total_before = $total;

is(sql($old, 'SELECT count(holes) FROM incmodel.consumer'), 6, 'each consumer of those sources has a hole');
is(sql($old, "SELECT tgenabled, count(*) FROM ($triggers) t GROUP BY 1"), 'A|12', 'the triggers always fire');

sub carries_on
{
	my ($node, $how) = @_;

	is(sql($node, $triggers), $before{$triggers}, "$how: the triggers are the same");
	is(sql($node, $pending), $before{$pending}, "$how: the same changes are pending");
	$total = $total_before;
	ids_rise($node, $how);
	change($node, q{INSERT INTO src VALUES (102, 'sad', 'c')});
	followers_follow($node, $_, 8, $how) for @sources;

	state_is_right($node, $how);

	sql($node, q{SELECT incmodel_run('totals'); TRUNCATE leaf});
	followers_follow($node, 'parted', 10, "$how, TRUNCATE of a partition");
	is(sql($node, 'SELECT count(*) FROM incmodel.change_log'), 0, "$how: the log is empty");

	is( sql($node, q{
			DROP EXTENSION incmodel;
			INSERT INTO parted VALUES (3);
			SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'incmodel%';
			SELECT count(*) FROM pg_class WHERE relname ~ '^state_';
			SELECT count(*) FROM plain_mirror UNION ALL SELECT sum(n) FROM plain_tracked}),
		"0\n0\n4\n4",
		"$how: DROP EXTENSION takes the triggers and the hidden state, and leaves the targets");
	return;
}

$old->wait_for_catchup($standby);
is(sql($standby, $pending), $before{$pending}, 'a standby shows the pending changes');
$standby->promote;
carries_on($standby, 'promotion');
$standby->stop;

my @database = ('--dbname', $old->connstr('postgres'));
command_ok([ 'pg_dump', @database, '--no-sync', '--file', "$directory/plain.sql" ], 'plain dump');
command_ok([ 'pg_dump', @database, '--no-sync', '-Fd', '-j2', '--file', "$directory/parallel" ], 'parallel dump');
unlike(slurp_file("$directory/plain.sql"), qr/\bstate_\d/, 'a dump has no hidden state');

my $new = upgraded($old);
carries_on($new, 'pg_upgrade');

# A parallel restore is free to load a partition after its parent's trigger is made.
my @items = split /^/, (run_command([ 'pg_restore', '--list', "$directory/parallel" ]))[0] . "\n";
my $is_late = qr/TABLE DATA public leaf |TRIGGER public leaf /;
append_to_file("$directory/late", join '', (grep { !/$is_late/ } @items), grep { /$is_late/ } @items);

@database = ('--dbname', $new->connstr('postgres'));
for my $restore (
	[ 'plain restore', 'psql', @database, '-X', '-v', 'ON_ERROR_STOP=1', '-f', "$directory/plain.sql" ],
	[ 'parallel restore', 'pg_restore', @database, '--exit-on-error', '-j4', "$directory/parallel" ],
	[ 'reordered restore', 'pg_restore', @database, '--exit-on-error', '-L', "$directory/late", "$directory/parallel" ])
{
	my ($how, @command) = @$restore;

	$new->safe_psql('template1', 'DROP DATABASE postgres; CREATE DATABASE postgres');
	command_ok(\@command, $how);
	carries_on($new, $how);
}

$new->stop;
done_testing();
