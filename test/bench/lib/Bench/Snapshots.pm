# The workload of snapshots, under the timestamp strategy.
package Bench::Snapshots;

use v5.26;
use warnings;
use experimental 'signatures';
use List::Util qw(min);

use Bench::Contenders qw(next_table model floor);
use Bench::Goals qw(faster);
use Bench::Race qw(build race);
use Bench::Report qw(with_commas);

my $COLUMNS = 'id, customer_id, status, amount, created_at, updated_at';

# It is the open versions that must equal the source.
sub checked_by_open_versions ($contender) {
	my $view = "$contender->{table}_open";
	my $create = "CREATE VIEW $view AS SELECT $COLUMNS FROM $contender->{table} WHERE dbt_valid_to IS NULL";
	return { %{$contender}, tables => [$view], build => [ @{ $contender->{build} }, $create ] };
}

# dbt stages the new versions and the ends of the old ones, by a join each, and then applies them.
sub dbt_snapshot () {
	my $table = next_table();
	my $versions = q{SELECT *, md5(id || '|' || updated_at) AS dbt_scd_id, updated_at AS dbt_updated_at, }
	  . 'updated_at AS dbt_valid_from, NULL::timestamp AS dbt_valid_to FROM source';
	my $stage = <<~"END";
		CREATE TEMPORARY TABLE dbt_tmp AS
		WITH source AS (SELECT * FROM orders), stored AS (SELECT * FROM $table WHERE dbt_valid_to IS NULL)
		SELECT 'insert' AS change, s.* FROM ($versions) s LEFT JOIN stored o USING (id)
		WHERE o.id IS NULL OR o.dbt_valid_from < s.updated_at
		UNION ALL
		SELECT 'update', s.*, o.dbt_scd_id, s.updated_at, s.updated_at, s.updated_at FROM source s JOIN stored o USING (id)
		WHERE o.dbt_valid_from < s.updated_at
		END
	return {
		label => 'plain',
		table => $table,
		source => 'orders',
		build => ["CREATE TABLE $table AS WITH source AS (TABLE orders) $versions"],
		turn => [
			$stage,
			"UPDATE $table o SET dbt_valid_to = t.dbt_valid_to FROM dbt_tmp t "
			  . q{WHERE t.dbt_scd_id = o.dbt_scd_id AND t.change = 'update' AND o.dbt_valid_to IS NULL},
			"INSERT INTO $table SELECT $COLUMNS, dbt_scd_id, dbt_updated_at, dbt_valid_from, dbt_valid_to "
			  . q{FROM dbt_tmp WHERE change = 'insert'},
		],
		after => ['DROP TABLE dbt_tmp'],
	};
}

sub snapshot ($label, $more_options) {
	my $options = "materialized='snapshot', unique_key='id', strategy='timestamp', updated_at='updated_at'";
	return model($label, 'orders', "{{ config($options$more_options) }} SELECT * FROM orders");
}

sub workload ($db, $size) {
	my $rows = int($size->{rows} / 2);
	my $half = min(1000, int($rows / 100));
	my @all = map { checked_by_open_versions($_) } dbt_snapshot(), snapshot('snapshot', ''),
	  snapshot('tracked snapshot', ', track_changes=true');
	my ($plain, $whole, $tracked) = @all;
	push @all, floor($whole, 3 * $half);

	$db->query("CALL bench.create_source('orders', $rows)");
	build($db, @all);
	race($db, \@all, rounds => $size->{rounds}, before_round => [ "CALL bench.change('orders', $half, $half)", 'VACUUM' ]);
	faster($whole, 3, $plain);
	faster($tracked, 50, $plain);
	return {
		title => 'Snapshot: ' . with_commas(2 * $half) . ' changes in ' . with_commas($rows) . ' rows',
		contenders => \@all
	};
}

1;
