#!/usr/bin/perl
# Watching real models from outside: the client's commands, the notifications, and a full lock table.
use strict;
use warnings FATAL => 'all';

use File::Path qw(make_path);
use IncmodelTest qw(new_node sql messages_of);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('operating');
$node->append_conf('postgresql.conf', "max_connections = 10\nmax_locks_per_transaction = 10\nmax_prepared_transactions = 1");
$node->start;
local @ENV{qw(PGHOST PGPORT PGDATABASE TERM)} = ($node->host, $node->port, 'postgres', 'xterm');
sql($node, 'CREATE EXTENSION incmodel; CREATE TABLE orders AS SELECT 1 AS id');

my $folder = PostgreSQL::Test::Utils::tempdir;
my %files = (
	'dbt_project.yml' => "name: shop\nmodels: {+materialized: table}\n",
	'models/sources.yml' => "sources: [{name: raw, schema: public, tables: [{name: orders}]}]\n",
	'models/staging/base.sql' => "select 1 / id as id from {{ source('raw', 'orders') }}",
	'models/totals.sql' => "{{ config(tags='nightly') }} select count(*) from {{ ref('base') }}",
	'models/other.sql' => 'select 1 as id');
make_path("$folder/models/staging");
append_to_file("$folder/$_", $files{$_}) for keys %files;

# Returns the exit status, and all that was printed.
sub incmodel
{
	my @arguments = @_;
	my $output = '';

	IPC::Run::run([ 'incmodel', @arguments ], '<', \'', '>&', \$output);
	return ($? >> 8) . "\n$output";
}

sub builds
{
	my ($options, $models) = @_;
	my $before = sql($node, 'SELECT coalesce(max(run_id), 0) FROM incmodel.runs');

	incmodel('build', $folder, '--schema', @$options);
	return is(sql($node, "SELECT string_agg(schema || '.' || model, ' ' ORDER BY model) FROM incmodel.runs WHERE run_id > $before"),
		$models, "--schema @$options");
}

builds(['prod'], 'prod.base prod.other prod.totals');
builds([qw(dev --select +totals)], 'dev.base dev.totals');
builds([qw(dev --select state:modified)], 'dev.other');
builds([qw(dev --exclude staging tag:nightly)], 'dev.other');
builds([qw(dev --select source:raw+ --exclude path:models/staging)], 'dev.totals');
builds([ qw(dev --select), 'other tag:nightly' ], 'dev.other dev.totals');
like(incmodel('build', $folder, qw(--schema dev --select state:old)), qr/\A1\n.*invalid selector.*^hint: /ms, 'a bad selector');

like(incmodel(qw(graph --schema dev --select base)),
	qr/\A0\nflowchart LR\n.*public\.orders.*\n.*dev\.base.*success\n +n1 --> n2\n/, 'the graph');

is(incmodel('status'), "0\n", 'all is well');
sql($node, 'UPDATE orders SET id = 0');
incmodel('build', $folder, qw(--schema dev));
like(incmodel('status'), qr/\A1\ndev\.base: failed since [^.]+: .*division by zero\n  hint: .*\n\z/, 'a problem names its schema');
is(incmodel(qw(status --schema prod)), "0\n", 'and is not that of another');
like(incmodel(qw(status --schema typo)), qr/\A1\ntypo: unknown: /, 'a misspelt schema does not pass for a sound one');

subtest 'notifications' => sub {
	my $before = sql($node, 'SELECT max(run_id) FROM incmodel.runs');
	my ($output, $errors);

	$node->psql('postgres', <<'SQL', stdout => \$output, stderr => \$errors, on_error_stop => 0);
LISTEN incmodel;
BEGIN; SELECT FROM incmodel_run('prod.other'); ROLLBACK;
BEGIN; SAVEPOINT s; SELECT FROM incmodel_run('prod.other'); ROLLBACK TO s; SELECT FROM incmodel_run('dev.other'); COMMIT;
SELECT FROM incmodel_run('prod.base');
CALL incmodel_build('prod.other prod.base', workers => 2);
SELECT;
SQL
	is( join("\n", sort { $a <=> $b } $output =~ /notification "incmodel" with payload "(.*?)"/g),
		sql($node, "SELECT run_id FROM incmodel.runs WHERE run_id > $before ORDER BY 1"),
		'one with the id of each logged run');
	is(sql($node, "SELECT string_agg(status, ' ' ORDER BY status) FROM incmodel.runs WHERE run_id > $before"),
		'error error success success', 'of either outcome');
	is(messages_of($node, 'BEGIN', "SELECT incmodel_run('dev.other')", "PREPARE TRANSACTION 'p'", "COMMIT PREPARED 'p'"),
		'', 'a run can still be prepared');
};

subtest 'on a terminal' => sub {
	plan skip_all => 'IO::Pty is not installed' unless eval { require IO::Pty };
	my ($input, $output) = ('', '');

	sql($node, "BEGIN; LOCK orders; PREPARE TRANSACTION 'in the way'");
	my $harness = IPC::Run::start([ 'incmodel', 'build', $folder, qw(--schema dev --select base) ],
		'<pty<', \$input, '>pty>', \$output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	$harness->pump until $output =~ /written/;
	like($output, qr/\[[#-]{20}\] base: planning, waiting for \{0\}, 0 read, 0 written/, 'a bar says what the run waits for');
	sql($node, "ROLLBACK PREPARED 'in the way'");
	$harness->finish;
};

for my $options ('"materialized": "table"', '"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "year"')
{
	like(messages_of($node, qq{
		SELECT incmodel_register('wide', 'SELECT current_date - g AS day, g::text FROM generate_series(1, 3000) g',
			config => '{$options, "partition_by": {"field": "day", "granularity": "day"}}')}, "SELECT incmodel_run('wide')"),
		qr/out of shared memory.*HINT: .*max_locks_per_transaction/s, 'a full lock table names the setting');
}

$node->stop;
done_testing();
