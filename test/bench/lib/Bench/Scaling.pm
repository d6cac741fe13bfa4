# The workloads that compare a job with the same job at a tenth of the size.
package Bench::Scaling;

use v5.26;
use warnings;
use experimental 'signatures';
use List::Util qw(max min);

use Bench::Contenders qw(model watermarked pasted tested);
use Bench::Goals qw(flat takes_at_most);
use Bench::Race qw(build race);
use Bench::Report qw(with_commas);
use Bench::TimeSeries qw(overwriting);

sub totals ($db, $source, $rows) {
	my $query = "SELECT customer_id, count(*) AS orders, max(updated_at) AS updated_at FROM $source GROUP BY 1";
	$db->query(
		"CALL bench.create_source('$source', $rows)",
		"CREATE INDEX ON $source (customer_id)",
		"CREATE VIEW ${source}_totals AS $query");
	return model(with_commas($rows) . ' rows',
		"${source}_totals", $query, "unique_key => 'customer_id'", "watermark => 'updated_at'");
}

sub one_group ($db, $size) {
	my @all = (totals($db, 'few_orders', int($size->{rows} / 10)), totals($db, 'orders', $size->{rows}));
	build($db, @all);
	race(
		$db, \@all,
		rounds => $size->{rounds} * 5,
		before_round => [ map { "CALL bench.change('$_', 0, 1)" } qw(few_orders orders) ]);
	flat($all[1], 2, $all[0]);
	return { title => 'A watermark above GROUP BY: one new row', contenders => \@all };
}

# Races the models that a function makes for each of two sources, which get the same changes.
sub race_two_sizes ($db, $size, $updates, $inserts, $make) {
	my %rows = (few_orders => int($size->{rows} / 10), orders => $size->{rows});
	my @sources = sort keys %rows;
	my ($few, $many) = map { [ $make->($_) ] } @sources;
	my @all = map { ($few->[$_], $many->[$_]) } keys @{$few};
	$_->{label} .= ', ' . with_commas($rows{ $_->{source} }) . ' rows' for @all;

	$db->query(map { ("CALL bench.create_source('$_', $rows{$_})", "CREATE INDEX ON $_ (created_at)") } @sources);
	build($db, @all);
	race(
		$db, \@all,
		rounds => $size->{rounds} * 3,
		before_round => [ (map { "CALL bench.change('$_', $updates, $inserts)" } @sources), 'VACUUM' ]);
	flat($many->[$_], 2, $few->[$_]) for keys @{$few};
	return { title => with_commas($updates) . ' updates and ' . with_commas($inserts) . ' inserts, at 10x the rows', contenders => \@all };
}

sub tenfold_changes ($db, $size) {
	my $half = min(1000, int($size->{rows} / 200));
	$db->query('CALL bench.create_customers()');
	return race_two_sizes(
		$db, $size, $half, $half,
		sub ($source) {
			return (
				(map { watermarked($_, source => $source) } qw(merge delete+insert)),
				pasted(source => $source),
				{ %{ watermarked('merge', source => $source, lookback => '3 days') }, label => 'merge with a lookback' },
				tested(source => $source, relationships => 1),
				overwriting($source));
		});
}

sub tenfold_appends ($db, $size) {
	return race_two_sizes($db, $size, 0, min(2000, int($size->{rows} / 100)),
		sub ($source) { (watermarked('append', source => $source), pasted(source => $source, append => 1)) });
}

sub repeated ($count) {
	my $model = watermarked('merge', source => 'orders');
	return {
		%{$model},
		label => with_commas($count) . ' runs',
		before => ['VACUUM'],
		turn => ["DO \$\$ BEGIN FOR i IN 1 .. $count LOOP PERFORM incmodel_run('$model->{table}'); END LOOP; END \$\$"],
	};
}

sub many_runs ($db, $size) {
	my $tenth = max(int($size->{rows} / 4000), 1);
	my @all = map { repeated($_) } $tenth, 10 * $tenth;
	$db->query("CALL bench.create_source('orders', 1000)");
	build($db, @all);
	race($db, \@all, rounds => $size->{rounds});
	takes_at_most($all[1], 12, $all[0]);
	return { title => 'Idle runs in one transaction', contenders => \@all };
}

# A backfill of hours with one order each, from a microbatch model that has loaded them.
sub following_hours ($db, $hours) {
	my $source = "hours_$hours";
	my $bounds = "event_time_start => '2000-01-01', event_time_end => timestamp '2000-01-01' + interval '$hours hours'";
	my $hourly = sub ($input) {
		my $model = model(
			with_commas($hours) . ' windows', $source,
			"{{ config(event_time='created_at', batch_size='hour') }} SELECT * FROM {{ ref('$input') }}",
			"strategy => 'microbatch'");
		my $run = "SELECT * FROM incmodel_run('$model->{table}', $bounds)";
		return { %{$model}, build => [ $model->{build}[0], $run ], turn => [$run] };
	};
	my $upstream = $hourly->($source);
	my $reader = $hourly->($upstream->{table});

	$db->query(
		"CREATE TABLE $source AS SELECT id, bench.placed_at(720 * id) AS created_at FROM generate_series(0, $hours - 1) id",
		"CREATE INDEX ON $source (created_at)",
		"ANALYZE $source");
	build($db, $upstream);
	return { %{$reader}, before => [ "TRUNCATE $reader->{table}", 'VACUUM' ] };
}

sub many_windows ($db, $size) {
	my $tenth = max(int($size->{rows} / 2000), 1);
	my @all = map { following_hours($db, $_) } $tenth, 10 * $tenth;
	build($db, @all);
	race($db, \@all, rounds => $size->{rounds});
	takes_at_most($all[1], 12, $all[0]);
	return { title => 'Windows that read a microbatch model', contenders => \@all };
}

1;
