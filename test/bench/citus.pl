# Races a merge on Citus against a hand-written upsert, on a coordinator and two workers of its own.
# They listen on 127.0.0.1, at PORT and the next two. Without Citus it says so, and does nothing.
#
# Usage: make bench-citus [ROWS=2000000] [CHANGES=200000] [ROUNDS=5] [SHARDS=32] [PORT=54320]
use v5.26;
use warnings;
use experimental 'signatures';
use FindBin;
use lib "$FindBin::Bin/lib";
use Bench::Session;
use Cwd 'abs_path';
use List::Util qw(sum);
use POSIX qw(sysconf _SC_CLK_TCK);

my $GOAL = 1.3;
my %size = (ROWS => 2_000_000, CHANGES => 200_000, ROUNDS => 5, SHARDS => 32, PORT => 54_320);
for (sort keys %size) {
	$size{$_} = $ENV{$_} // $size{$_};
	die "error: $_ must be a whole number, at least 1\n" if $size{$_} !~ /\A[1-9]\d*\z/a;
}
die qq{error: this needs a throwaway server: use "make bench-citus"\n} if !$ENV{INCMODEL_TMP};

my @ports = map { $size{PORT} + $_ } 0 .. 2;
my $home = "$ENV{INCMODEL_TMP}/citus";
my $common = abs_path("$FindBin::Bin/../../scripts/common.sh");

# Runs shell code that has the functions of the scripts. Returns whether it succeeded.
sub shell ($code, @arguments) {
	return system('bash', '-c', qq{source "\$0"; $code}, $common, @arguments) == 0;
}

sub connect_to ($port) {
	local @ENV{qw(PGHOST PGPORT)} = ('127.0.0.1', $port);
	return Bench::Session->new('postgres');
}

# scripts/with-server stops every server below INCMODEL_TMP at the end.
sub start_node ($port) {
	shell(<<'END', $home, $port, "$FindBin::Bin/server.conf", $size{SHARDS}) or die "error: no server on port $port\n";
[[ -d $1 ]] || make_server_user_directory "$1"
cd "$1"
export HOME=$1 LC_ALL=C
quietly as_server_user initdb -D "$2" -U postgres -A trust -E UTF8 --no-locale --no-sync
cat "$3" - >>"$2/postgresql.conf" <<SETTINGS
shared_buffers = 1GB
shared_preload_libraries = citus
port = $2
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
timezone = 'UTC'
citus.shard_count = $4
citus.local_hostname = '127.0.0.1'
citus.enable_statistics_collection = off
SETTINGS
as_server_user pg_ctl start -D "$2" -l "$2.log" -s </dev/null
END
	on_node($port, 'CREATE EXTENSION citus');
	return;
}

sub on_node ($port, @statements) {
	my $db = connect_to($port);
	my $reply = $db->query(@statements);
	$db->disconnect;
	return $reply;
}

sub first_line ($path) {
	open my $file, '<', $path or return;
	my $line = <$file>;
	close $file;
	return $line;
}

# The CPU time of the backends that have ended, on all nodes; 0 where there is no /proc to tell.
sub cpu_milliseconds () {
	my $ticks = 0;
	sleep 1;
	for my $port (@ports) {
		my $postmaster = first_line("$home/$port/postmaster.pid") =~ s/\s+//r;
		my @fields = split ' ', first_line("/proc/$postmaster/stat") // next;
		$ticks += sum(@fields[ 15, 16 ]);
	}
	return 1000 * $ticks / sysconf(_SC_CLK_TCK);
}

# Each turn has a new session, as a scheduled run has. Returns its time and the CPU time of all nodes.
sub take_turn ($statement) {
	on_node($ports[0], 'VACUUM ANALYZE');
	on_node($_, 'CHECKPOINT') for @ports;
	my $before = cpu_milliseconds();
	my $db = connect_to($ports[0]);
	my $time = $db->milliseconds($statement);
	$db->disconnect;
	return [ $time, cpu_milliseconds() - $before ];
}

# One in four of the latest orders is amended, and as many are new.
sub change_source ($round) {
	my $half = int($size{CHANGES} / 2);
	my $last = $size{ROWS} + ($round - 1) * $half;
	on_node(
		$ports[0],
		"UPDATE orders SET status = 'amended', amount = amount + 1,
			updated_at = bench.placed_at($last + 1 + ($last - id) / 4) WHERE id > $last - 4 * $half AND id % 4 = $round % 4",
		"INSERT INTO orders SELECT * FROM bench.orders($last + 1, $last + $half, 0)");
	return on_node($ports[0], "SELECT bench.placed_at($last)");
}

sub median (@values) {
	return (sort { $a <=> $b } @values)[ $#values / 2 ];
}

if (!shell('test -f "$(pg_config --sharedir)/extension/citus.control"')) {
	say 'Skipped: Citus is not installed.';
	exit;
}
start_node($_) for @ports;

my $setup = connect_to($ports[0]);
$setup->query("SELECT citus_set_coordinator_host('127.0.0.1', $ports[0])",
	map { "SELECT citus_add_node('127.0.0.1', $_)" } @ports[ 1, 2 ]);
$setup->include("$FindBin::Bin/orders.sql");
$setup->query(
	'CREATE TABLE orders AS SELECT * FROM bench.orders(1, 0, 0)',
	'CREATE TABLE by_hand (LIKE orders)',
	(map { "SELECT create_distributed_table('$_', 'id')" } qw(orders by_hand)),
	"INSERT INTO orders SELECT * FROM bench.orders(1, $size{ROWS}, 0)",
	'INSERT INTO by_hand SELECT * FROM orders',
	(map { "ALTER TABLE $_ ADD PRIMARY KEY (id)" } qw(orders by_hand)),
	'CREATE INDEX ON orders (updated_at)',
	q{SELECT incmodel_register('by_model', 'SELECT * FROM orders', unique_key => 'id', watermark => 'updated_at',
		config => '{"distribute_by": "id"}')},
	q{SELECT incmodel_run('by_model')});
my $writer = $setup->query(q{SELECT e FROM incmodel_explain('by_model') e WHERE e ^@ 'Writer'});
$setup->disconnect;

my %turns;
for my $round (1 .. $size{ROUNDS}) {
	my $mark = change_source($round);
	my %statement = (
		model => q{SELECT incmodel_run('by_model')},
		hand => "INSERT INTO by_hand SELECT * FROM orders WHERE updated_at >= '$mark' ON CONFLICT (id) DO UPDATE SET "
		  . join(', ', map { "$_ = excluded.$_" } qw(customer_id status amount created_at updated_at)));

	push @{ $turns{$_} }, take_turn($statement{$_}) for $round % 2 ? qw(hand model) : qw(model hand);
}

my ($wanted, @held) =
  map { on_node($ports[0], "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM $_ t") } qw(orders by_hand by_model);
die "error: a target differs from its source\n" if grep { $_ ne $wanted } @held;

say "$size{CHANGES} changes in $size{ROWS} rows and $size{SHARDS} shards; medians of $size{ROUNDS} rounds. $writer\n";
say "| | By hand | incmodel | Ratio |\n|---|--:|--:|--:|";
for ([ "Time (goal: ${GOAL}x)", 0 ], [ 'CPU time of all nodes', 1 ]) {
	my ($label, $field) = @$_;
	my ($hand, $model) = map { median(map { $_->[$field] } @$_) } @turns{qw(hand model)};

	printf "| %s | %.0f ms | %.0f ms | %.2fx |\n", $label, $hand, $model, $model / $hand if $hand > 0;
}
