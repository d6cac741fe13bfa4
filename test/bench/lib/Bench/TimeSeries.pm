# The contenders that replace days of "orders". See Bench::Contenders for what a contender is.
package Bench::TimeSeries;

use v5.26;
use warnings;
use experimental 'signatures';
use Exporter qw(import);
use POSIX qw(strftime);

use Bench::Contenders qw(next_table model);

our @EXPORT_OK = qw(dbt_overwrite overwriting create_events dbt_microbatch batched with_workers);

my @COLUMNS = qw(id customer_id status amount created_at updated_at);
my $LAST_THREE_DAYS = 'where created_at >= (select max(created_at)::date - 2 from orders)';

# The first order's day, plus some.
sub day ($offset) {
	return strftime('%F', 0, 0, 12, 1 + $offset, 0, 100);
}

sub dbt_overwrite ($label) {
	my $table = next_table();
	return {
		label => $label,
		table => $table,
		source => 'orders',
		build =>
		  [ "CREATE TABLE $table AS TABLE orders", $label eq 'tuned' ? "CREATE INDEX ON $table (created_at)" : () ],
		turn => [
			"create temporary table dbt_tmp as (select * from orders $LAST_THREE_DAYS)",
			"delete from $table where created_at >= (select min(created_at)::date from dbt_tmp)",
			"insert into $table select * from dbt_tmp",
		],
		after => ['DROP TABLE dbt_tmp'],
	};
}

sub overwriting ($source = 'orders') {
	my $filter = $LAST_THREE_DAYS =~ s/orders/$source/r;
	return model('insert_overwrite', $source, <<~"END");
		{{ config(incremental_strategy='insert_overwrite', partition_by={'field': 'created_at', 'granularity': 'day'}) }}
		select * from $source {% if is_incremental() %} $filter {% endif %}
		END
}

# A source, and a view of the days of it that a backfill covers.
sub create_events ($db, $name, $rows, $days) {
	$db->query(
		"CALL bench.create_source('$name', $rows)",
		"CREATE INDEX ON $name (created_at)",
		"CREATE VIEW backfilled_$name AS SELECT * FROM $name WHERE created_at < '" . day($days) . "'",
		"SELECT incmodel_register_source('shop', '$name', '$name', event_time => 'created_at')");
	return;
}

sub dbt_batch ($table, $offset) {
	my ($start, $end) = (day($offset), day($offset + 1));
	my $updates = join ', ', map { "$_ = s.$_" } @COLUMNS;
	my $values = join ', ', map { "s.$_" } @COLUMNS;
	return (
		"create temporary table dbt_tmp as (select * from orders where created_at >= '$start' and created_at < '$end')",
		"merge into $table d using dbt_tmp s on s.id = d.id when matched then update set $updates "
		  . "when not matched then insert values ($values)",
		'drop table dbt_tmp');
}

# Both kinds of backfill start from an empty target.
sub dbt_microbatch ($label, $days) {
	my $table = next_table();
	return {
		label => $label,
		table => $table,
		source => 'backfilled_orders',
		build => [ "CREATE TABLE $table (LIKE orders)", $label eq 'tuned' ? "CREATE INDEX ON $table (id)" : () ],
		before => ["TRUNCATE $table"],
		turn => [ map { dbt_batch($table, $_) } 0 .. $days - 1 ],
	};
}

sub batched ($label, $source, $days, $key = undef) {
	my $model = model(
		$label, "backfilled_$source",
		"{{ config(event_time='created_at', batch_size='day') }} select * from {{ source('shop', '$source') }}",
		"strategy => 'microbatch'",
		$key ? "unique_key => '$key'" : ());
	my ($register) = @{ $model->{build} };
	my ($start, $end) = (day(0), day($days));
	my $run = "SELECT * FROM incmodel_run('$model->{table}', event_time_start => '$start', event_time_end => '$end')";
	return { %{$model}, build => [ $register, $run ], before => ["TRUNCATE $model->{table}"], turn => [$run] };
}

# The same backfill with a commit after each batch. With a key, the batches would be loaded in order.
sub with_workers ($workers, $days) {
	my $model = batched("workers => $workers", 'orders', $days);
	my ($start, $end) = (day(0), day($days));
	my $call = "CALL incmodel_build('$model->{table}', event_time_start => '$start', event_time_end => '$end', "
	  . "workers => $workers)";
	return { %{$model}, turn => [$call] };
}

1;
