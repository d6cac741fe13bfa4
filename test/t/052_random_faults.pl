#!/usr/bin/perl
# Cancels, terminates and kills every kind of work in faults.sql at random moments, under busy
# writers. INCMODEL_FAULT_SEED gives other moments, and INCMODEL_FAULTS more of them.
use strict;
use warnings FATAL => 'all';

use IncmodelFaults qw(build_models fingerprints_query flaws_query);
use IncmodelTest qw(start_node);
use IPC::Run;
use List::Util qw(max shuffle sum);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $seed = $ENV{INCMODEL_FAULT_SEED} // 1;
my $fault_count = $ENV{INCMODEL_FAULTS} // 120;

# After so many faults that come too late, the run is held at its end for the next.
my $free_tries = 3;

# With so few buffers, half-done work reaches the disk.
my $node = start_node('faults');
$node->append_conf('postgresql.conf', <<'CONF');
restart_after_crash = on
wal_level = replica
shared_buffers = 4MB
work_mem = 256kB
maintenance_work_mem = 1MB
jit = off
log_statement = none
client_min_messages = error
CONF
$node->restart;
my @works = build_models($node);

my $script = PostgreSQL::Test::Utils::tempdir . '/writer.sql';
append_to_file($script, <<'SQL');
\set id 300 * :client_id + random(1, 300)
\set dice random(1, 6)
BEGIN;
SELECT pg_advisory_xact_lock_shared(2);
UPDATE orders SET amount = amount + 1, at = DEFAULT WHERE id = :id;
INSERT INTO events (label) VALUES (:id);
DELETE FROM accounts WHERE id = :id;
\if :dice > 2
INSERT INTO accounts VALUES (:id, :id % 100, :dice);
\else
INSERT INTO orders (customer, label) VALUES (:id, 'late');
\sleep 10 ms
\endif
UPDATE visits SET balance = balance + 1 WHERE id = :id;
\if :dice % 5 = 0
ROLLBACK;
\else
COMMIT;
\endif
SQL

my ($control, $writers, $report);
END { $writers->kill_kill if $writers }

sub start_clients
{
	my $connection = $node->connstr('postgres') . ' application_name=pgbench';

	$report = '';
	$writers = IPC::Run::start([ qw(pgbench -n -c 3 -R 40 -T 86400 -f), $script, $connection ], '&>', \$report);
	$control = $node->background_psql('postgres');
	ask(q{
		DO $$ BEGIN
			WHILE count(*) < 3 FROM pg_stat_activity WHERE application_name = 'pgbench' LOOP
				PERFORM pg_sleep(0.001), pg_stat_clear_snapshot();
			END LOOP;
		END $$});
	return;
}

sub stop_clients
{
	$writers->signal('KILL');
	$writers->finish;
	undef $writers;
	$control->quit;
	return;
}

sub ask
{
	my ($query) = @_;

	$control->set_query_timer_restart;
	return $control->query_safe($query);
}

# Not by poll_query_until(), which dies if a refused psql has gone before it is sent the query.
sub wait_for_recovery
{
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while (system('pg_isready', '--quiet', '--dbname', $node->connstr('postgres')) != 0)
	{
		die "the server has not recovered\n" if time > $deadline;
		sleep 0.02;
	}
	return;
}

# The server deals with a dead process as soon as it has reaped it, and takes no client until it has recovered.
sub kill_and_recover
{
	my ($pid) = @_;

	kill 'KILL', $pid;
	sleep 0.001 while kill 0, $pid;
	stop_clients();
	wait_for_recovery();
	start_clients();
	return;
}

my %faults = (
	cancel => {
		inject => sub { ask("SELECT pg_cancel_backend(pid) FROM pg_stat_get_activity($_[0])") },
		message => qr/canceling statement due to user request/
	},
	terminate => {
		inject => sub { ask("SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity($_[0])") },
		message => qr/terminating .* due to administrator command/
	},
	kill => { inject => \&kill_and_recover, message => qr/connection to server was lost/ },);

# Returns the client's process on the server, and a function that waits for its messages.
sub start_work
{
	my ($work) = @_;
	my ($output, $messages) = ('', '');
	my $client = IPC::Run::start(
		[ 'psql', '-XqAt', '-d', $node->connstr('postgres'), '-c', 'SELECT pg_backend_pid()', '-c', $work->{call} ],
		'>', \$output, '2>', \$messages, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$client->pump until $output =~ /\n/;
	return ($output =~ /(\d+)/, sub { $client->finish; return $messages });
}

sub prepare
{
	my ($work) = @_;

	ask("$work->{preparation}; VACUUM orders");
	return;
}

# Returns whether the fault cut a run short. Either way, the next run must leave the targets right.
sub try_fault
{
	my ($work, $fault, $moment, $at_gate) = @_;
	my $name = sprintf '%s of %s at %s', $fault, $work->{name}, $at_gate ? 'its end' : sprintf '%d%%', 100 * $moment;

	prepare($work);
	ask('SELECT pg_advisory_lock(1)') if $at_gate;
	my $before = ask(fingerprints_query($work));
	my $start = ask('SELECT now()');
	my ($client, $finish) = start_work($work);
	my $delay = $at_gate ? 0 : $moment * $work->{seconds};
	my $victim = ask("SELECT find_victim($client, '$work->{models}', $delay, '$at_gate')");

	$faults{$fault}{inject}->($work->{name} =~ /leader/ ? $client : $victim) if $victim;
	ask('SELECT pg_advisory_unlock_all()');
	my $messages = $finish->();
	my $is_stopped = $messages =~ $faults{$fault}{message};
	my $is_hit = $is_stopped && ask(qq{
		SELECT true FROM activity WHERE model = ANY (string_to_array('$work->{models}', ' '))
		AND (last_success_at > '$start') IS NOT TRUE});

	is($messages, '', "$name: no other error") if !$is_stopped;
	is(ask(fingerprints_query($work)), $before, "$name: nothing has changed")
	  if $is_hit && $work->{call} !~ /incmodel_build/;
	is(ask(flaws_query($work)), '', "$name: right and sound after the next run" . ($is_hit ? '' : ' (too late)'));
	return $is_hit;
}

start_clients();
for my $work (@works)
{
	prepare($work);
	my $start = ask('SELECT now()');
	my (undef, $finish) = start_work($work);
	is($finish->(), '', "$work->{name} works when left alone");
	$work->{seconds} = ask(qq{
		SELECT extract(epoch FROM max(started_at + duration) - min(started_at))
		FROM timings WHERE started_at > '$start'});
}

# The whole schedule is drawn first, so that a fault that comes too late does not change the others.
note "seed $seed";
srand $seed;
my (@pairs, @schedule, %hits);
for my $work (@works)
{
	push @pairs, map { [ $work, $_ ] } sort keys %faults;
}
push @schedule, map { [ @$_, rand ] } shuffle @pairs while @schedule < $fault_count;
splice @schedule, max($fault_count, scalar @pairs);

for (@schedule)
{
	my ($work, $fault, $moment) = @$_;

	for my $try (0 .. $free_tries)
	{
		if (try_fault($work, $fault, $moment, int($try == $free_tries)))
		{
			$hits{$fault}{ $work->{name} }++;
			last;
		}
		$work->{seconds} *= 0.7;
	}
}

is_deeply([ sort keys %{ $hits{$_} } ], [ sort map { $_->{name} } @works ], "$_ has hit every kind of work")
  for sort keys %faults;
is(sum(map { values %$_ } values %hits), scalar @schedule, @schedule . ' faults have hit a run');

ok($writers->pumpable && $writers->pump_nb, 'the writers are still at work');
is($report =~ s/^pgbench \(.*\n//r, '', 'no writer has failed');
cmp_ok(ask('SELECT sum(amount) FROM orders'), '>', 0, 'the writers have written');
ask('CALL reopen_windows()');
is(ask(flaws_query()), '', 'all targets are right and sound at the end');

stop_clients();
$node->stop;
is_deeply([ grep { !/signal 9\b/ } slurp_file($node->logfile) =~ /(was terminated by signal.*|PANIC:.*|TRAP:.*)/g ],
	[], 'nothing else has crashed the server');
done_testing();
