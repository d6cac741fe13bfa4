#!/usr/bin/perl
# Every kind of work in faults.sql runs out of temporary space, and of disk, at several points.
use strict;
use warnings FATAL => 'all';

use IncmodelFaults qw(build_models fingerprints_query flaws_query);
use IncmodelTest qw(start_node sql messages_of);
use IPC::Run;
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('full');
$node->append_conf('postgresql.conf', "work_mem = 64kB\nmaintenance_work_mem = 1MB\njit = off\nlog_statement = none");
$node->reload;
my @works = build_models($node);

# A dropped table's first file stays, empty, until the next checkpoint.
sql($node, <<'SQL');
CREATE VIEW stray_files AS
SELECT name FROM pg_database, pg_ls_tmpdir(dattablespace) WHERE datname = current_database() UNION ALL
SELECT name FROM regexp_replace(pg_relation_filepath('pg_class'), '\d+$', '') directory, pg_ls_dir(directory) name
WHERE pg_filenode_relation(0, substring(name FROM '^\d+')::oid) IS NULL AND name ~ '^\d'
  AND (pg_stat_file(directory || name, missing_ok => true)).size > 0;
SQL

my $control;

sub ask
{
	my ($query) = @_;

	$control //= $node->background_psql('postgres');
	$control->set_query_timer_restart;
	return $control->query_safe("SET client_min_messages = error; $query");
}

# Gives each work more and more room, until it succeeds. Returns those that never lacked any.
sub run_short
{
	my ($what, $cause, $remedy, $call_with_room) = @_;
	my @untroubled;

	for my $work (@works)
	{
		my $kilobytes = 0;
		my $subject = $work->{name} eq 'deploy' ? qr/ERROR:  53\d+/ : qr/model "\w+"/;

		ask('VACUUM FULL ' . ($work->{models} =~ tr/ /,/r) . "; $work->{preparation}");
		while (1)
		{
			my $name = "$work->{name} with $kilobytes kB of $what";
			my $before = ask(fingerprints_query($work));
			my $messages = $call_with_room->($work->{call}, $kilobytes);

			is(ask('TABLE stray_files'), '', "$name leaves no files");
			last if $messages !~ /^ERROR:|batches failed/m;
			like($messages, qr/$subject: .*$cause(?s:.*)^HINT: .*(?:$remedy|incmodel\.(?:runs|batches) shows)/m,
				"$name says why it fails");

			# A build and a microbatch run keep the steps that worked.
			is(ask(fingerprints_query($work)), $before, "$name changes nothing")
			  if $work->{call} !~ /incmodel_build/ && $messages =~ /^ERROR:/m;
			$kilobytes = 4 * $kilobytes + 100;
			die "$name still fails\n" if $kilobytes > 100_000;
		}
		push @untroubled, $work->{name} if $kilobytes == 0;
		is(ask(flaws_query($work)), '', "$work->{name} is right and sound once it has enough $what");
	}
	return @untroubled;
}

# Workers take the setting from the database.
sub with_temporary_space
{
	my ($call, $kilobytes) = @_;

	ask("ALTER DATABASE postgres SET temp_file_limit = $kilobytes");
	return messages_of($node, $call);
}

my %need_not_spill = map { $_ => 1 } 'append', 'deploy', 'new capture', 'swap', 'table', 'tracked';
my @untroubled = run_short('temporary space', qr/exceeds "?temp_file_limit/, 'Raise temp_file_limit', \&with_temporary_space);
is_deeply([ grep { !$need_not_spill{$_} } @untroubled ], [], 'every work that spills has run out of temporary space');

# So that tables and indexes are what fills the disk.
ask(q{ALTER DATABASE postgres RESET temp_file_limit; ALTER DATABASE postgres SET work_mem = '8MB'});
$control->quit;
undef $control;

# A small file system, in namespaces that last until their process has no more input. Others reach
# it through that process's root.
my $mount_point = PostgreSQL::Test::Utils::tempdir;
my ($input, $output) = ('', '');
my $holder = eval {
	my @mount = ('sh', '-c', 'mount -t tmpfs -o size=48m tmpfs "$0" && echo $$ && cat', $mount_point);
	my $process = IPC::Run::start([ qw(unshare --map-root-user --mount), @mount ], '<', \$input, '&>', \$output);

	$process->pump until $output =~ /\n/;
	$process;
};
my $disk = $output =~ /\A(\d+)\n/ ? "/proc/$1/root$mount_point" : undef;

sub with_disk_space
{
	my ($call, $kilobytes) = @_;

	open my $ballast, '>', "$disk/ballast" or die "cannot create a file in $disk: $!\n";
	1 while syswrite $ballast, ' ' x 2**20;
	die "cannot fill $disk: $!\n" if !$!{ENOSPC};
	truncate $ballast, max(0, (-s $ballast) - 1024 * $kilobytes);
	close $ballast or die "cannot close a file in $disk: $!\n";

	my $messages = messages_of($node, $call);
	unlink "$disk/ballast";
	return $messages;
}

SKIP:
{
	skip 'this user cannot mount a small file system: ' . ($output || $@), 1 if !$disk || !mkdir "$disk/space";

	# All but the WAL, without which the server itself would stop.
	$node->safe_psql('template1', "CREATE TABLESPACE small LOCATION '$disk/space'; ALTER DATABASE postgres SET TABLESPACE small");
	@untroubled = run_short('disk', qr/No space left on device|wrote only/, 'disk space', \&with_disk_space);
	is_deeply(\@untroubled, [], 'every work has run out of disk');

	# A change that cannot be logged must not commit.
	ask('ALTER TABLE accounts SET TABLESPACE pg_default; ALTER INDEX accounts_pkey SET TABLESPACE pg_default');
	ask('VACUUM FULL incmodel.change_log');
	like(with_disk_space('DELETE FROM accounts WHERE id > 10', 0), qr/ERROR:  53100/, 'a writer fails if the log is full');
	is(ask('SELECT count(*) FROM accounts'), 3000, 'and has changed nothing');
	ask('CALL change_accounts(); CALL reopen_windows()');
	is(ask(flaws_query()), '', 'all targets are right and sound once there is room');
	$control->quit;
}

$node->stop;
$holder->finish if $holder;
done_testing();
