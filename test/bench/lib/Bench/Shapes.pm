# The workloads that keep many tracked models at once, and those that load their sources in bulk.
package Bench::Shapes;

use v5.26;
use warnings;
use experimental 'signatures';
use FindBin;
use List::Util qw(max min reduce sum);

use Bench::Goals qw(faster flat takes_at_most bytes_each);
use Bench::Race qw(build race);
use Bench::Report qw(with_commas);
use Bench::Tracking qw(materialized_view tracked);

my $VACUUM = 'VACUUM (INDEX_CLEANUP on)';

# The others grow with their source, and so does the time to keep them.
my $FIXED_RESULTS = qr/by_status|grand_total|extremes|by_dimension|top_ten/;

# Returns a pair of a refresh and a model for each view of the schema "shape", measured.
sub race_shapes ($db, $rounds, $change, %option) {
	my @pairs;
	for my $view (split /\n/, $db->query(q{SELECT viewname FROM pg_views WHERE schemaname = 'shape' ORDER BY 1})) {
		next if $option{only} && $view !~ $option{only};
		my ($refresh, $model) = (materialized_view("shape.$view"), tracked("shape.$view"));
		@{$refresh}{qw(label is_exact)} = ('REFRESH', 1);
		@{$model}{qw(label is_exact)} = ($view, 1);
		push @pairs, [ $option{no_refresh} ? () : $refresh, $model ];
	}

	# A refresh would otherwise get two processors, and a model one.
	$db->query('ALTER DATABASE bench SET max_parallel_workers_per_gather = 0');
	build($db, map { reverse @{$_} } @pairs);
	race($db, [ map { @{$_} } @pairs ], rounds => $rounds, before_round => [ $change, $VACUUM ]);
	return @pairs;
}

sub geometric_mean ($label, @contenders) {
	return { label => $label, time => exp(sum(map { log $_->{time} } @contenders) / @contenders) };
}

# One row for each model, and two for the means. Also returns the pair that gained the least.
sub summarize (@pairs) {
	my $refreshes = geometric_mean('REFRESH', map { $_->[0] } @pairs);
	my $models = geometric_mean('geometric mean', map { $_->[1] } @pairs);
	my $speedup = sub ($pair) { $pair->[0]{time} / $pair->[1]{time} };

	$_->[1]{remark} = sprintf '%.1fx REFRESH, which takes %.1f ms', $speedup->($_), $_->[0]{time} for @pairs;
	return ([ $refreshes, $models, map { $_->[1] } @pairs ], reduce { $speedup->($a) < $speedup->($b) ? $a : $b } @pairs);
}

sub tpch ($db, $size) {
	my $scale = $size->{rows} / 20_000_000;

	$db->include("$FindBin::Bin/tpch.sql");
	$db->query("CALL bench.load_tpch($scale)");
	my ($rows, $worst) = summarize(race_shapes($db, $size->{rounds}, 'CALL bench.change_tpch()'));
	faster($rows->[1], 8, $rows->[0]);
	faster($worst->[1], 0.8, $worst->[0]);
	delete $worst->[1]{remark};
	return { title => "TPC-H shapes: scale $scale, 0.1% changed", contenders => $rows };
}

sub create_shop ($db, $rows) {
	$db->query(
		'SELECT incmodel_drop(model, drop_table => true) FROM incmodel.models',
		'DROP SCHEMA IF EXISTS shape CASCADE',
		'DROP TABLE IF EXISTS customers',
		"CALL bench.create_source('orders', $rows)",
		'CREATE INDEX ON orders (customer_id)',
		'CALL bench.create_customers(' . min($rows, 131_072) . ')',
		'ANALYZE orders, customers');
	$db->include("$FindBin::Bin/everyday.sql");
	return;
}

sub scattered_changes ($rows) { return 4 * max(int(min(1000, $rows / 100) / 4), 1) }

sub everyday ($db, $size) {
	my $orders = int($size->{rows} / 2);
	my $changes = scattered_changes($orders);

	create_shop($db, $orders);
	my ($rows) = summarize(race_shapes($db, $size->{rounds}, "CALL bench.scatter($changes)"));
	faster($rows->[1], 20, $rows->[0]);
	return {
		title => 'Everyday shapes: ' . with_commas($changes) . ' changes in ' . with_commas($orders) . ' rows',
		contenders => $rows
	};
}

sub tenfold ($db, $size) {
	my $orders = int($size->{rows} / 2);
	my $changes = scattered_changes($orders);
	my %models;

	for my $rows ($orders, 10 * $orders) {
		create_shop($db, $rows);
		$models{$rows} = [ map { @{$_} }
			  race_shapes($db, $size->{rounds}, "CALL bench.scatter($changes)", only => $FIXED_RESULTS, no_refresh => 1) ];
		$_->{label} .= ', ' . with_commas($rows) . ' rows' for @{ $models{$rows} };
	}
	my ($few, $many) = @models{ $orders, 10 * $orders };
	flat($many->[$_], 2, $few->[$_]) for keys @{$few};
	return { title => 'Everyday shapes at 10x the rows', contenders => [ map { ($few->[$_], $many->[$_]) } keys @{$few} ] };
}

sub half ($db, $size) {
	my $orders = int($size->{rows} / 2);

	create_shop($db, $orders);
	my @pairs = race_shapes($db, $size->{rounds}, 'UPDATE orders SET amount = amount + 1, customer_id = customer_id # 1, '
		  . q{created_at = created_at + '1 second' WHERE id % 2 = 0});
	my ($rows) = summarize(@pairs);
	faster($_->[1], 0.7, $_->[0]) for @pairs;
	delete $_->[1]{remark} for @pairs;
	return { title => 'Everyday shapes: half of ' . with_commas($orders) . ' rows changed', contenders => $rows };
}

# Each turn fills an empty table that has a primary key. The model, if any, then catches up.
sub loader ($how, $query, $source, $file) {
	my $load = $how eq 'COPY' ? "COPY $source FROM '$file'" : "INSERT INTO $source TABLE staged";
	my $model = $query ? tracked("${source}_view") : { tables => [], source => $source, build => [], turn => [] };
	return {
		%{$model},
		label => "$how, " . ($query ? 'tracked' : 'untracked'),
		build => [
			"CREATE TABLE $source (LIKE staged, PRIMARY KEY (id))",
			$query ? "CREATE VIEW ${source}_view AS " . sprintf($query, $source) : (),
			@{ $model->{build} }
		],
		before => [ "TRUNCATE $source", @{ $model->{turn} }, 'VACUUM incmodel.change_log', 'CHECKPOINT' ],
		turn => [$load],
		after => $model->{turn},
	};
}

sub bulk ($db, $size) {
	my $rows = int($size->{rows} / 4);
	my $file = $db->query('SHOW data_directory') . '/staged.tsv';
	my $totals = 'SELECT customer_id, count(*), sum(amount) FROM %s GROUP BY 1';
	my @pairs = map { [ loader($_, undef, lc "${_}_untracked", $file), loader($_, $totals, lc "${_}_tracked", $file) ] } qw(INSERT COPY);
	my $keys = { %{ loader('INSERT', 'SELECT id FROM %s', 'keyed', $file) }, label => 'log of one integer key' };

	$db->query("CALL bench.create_source('staged', $rows)", "COPY staged TO '$file'");
	build($db, $keys);
	my $log_size = q{SELECT pg_total_relation_size('incmodel.change_log')};
	my $empty = $db->query($log_size);
	bytes_each($keys, 40, $db->query(@{ $keys->{turn} }, $log_size) - $empty, $rows);
	$db->query("SELECT incmodel_drop('$keys->{table}')");

	build($db, map { @{$_} } @pairs);
	race($db, [ map { @{$_} } @pairs ], rounds => $size->{rounds});
	takes_at_most($_->[1], 1.35, $_->[0]) for @pairs;
	return { title => 'Bulk load: ' . with_commas($rows) . ' rows', contenders => [ (map { @{$_} } @pairs), $keys ] };
}

1;
