# The ways to keep a target up to date. Each function returns a contender, a hash of:
#   label    its name in the report
#   table    its target, which must end up equal to the table named by "source"
#   tables   all its targets, if it has several
#   is_exact whether they are compared as text, in which 1.0 is not 1.00
#   build    statements that make the target, before the race
#   turn     the statements that are timed, as one transaction; or a function that returns milliseconds
#   before, after   statements around each turn, not timed
package Bench::Contenders;

use v5.26;
use warnings;
use experimental 'signatures';
use Exporter qw(import);

our @EXPORT_OK =
  qw(next_table model dbt watermarked pasted tested project first_build full_refresh create_table_as floor);

my $COLUMNS = 'id, customer_id, status, amount, created_at, updated_at';

sub next_table () {
	state $count = 0;
	return 'target_' . ++$count;
}

sub dbt_filter ($target, $lookback) {
	return "where updated_at > (select max(updated_at) from $target)"
	  . ($lookback ? " - interval '$lookback'" : '');
}

# The three functions below take the same options: source, lookback, and append (no key).

# What dbt-postgres sends for its default strategy. "tuned" has the indexes that it needs, and
# they are not unique, which is the cheaper kind.
sub dbt ($label, %option) {
	my ($table, $source) = (next_table(), $option{source});
	my @indexed = $label eq 'tuned' ? qw(id updated_at) : ();
	my $delete = "delete from $table as DBT_INTERNAL_DEST where (id) in "
	  . '(select distinct id from dbt_tmp as DBT_INTERNAL_SOURCE)';
	return {
		label => $label,
		table => $table,
		source => $source,
		build => [ "CREATE TABLE $table AS TABLE $source", map { "CREATE INDEX ON $table ($_)" } @indexed ],
		turn => [
			"create temporary table dbt_tmp as (select * from $source "
			  . dbt_filter($table, $option{lookback}) . ')',
			$option{append} ? () : $delete,
			"insert into $table ($COLUMNS) (select $COLUMNS from dbt_tmp)",
		],
		after => ['DROP TABLE dbt_tmp'],
	};
}

sub model ($label, $source, $query, @arguments) {
	my $table = next_table();
	my $register = 'SELECT incmodel_register(' . join(', ', "'$table'", "\$q\$$query\$q\$", @arguments) . ')';
	my $run = "SELECT * FROM incmodel_run('$table')";
	return { label => $label, table => $table, source => $source, build => [ $register, $run ], turn => [$run] };
}

# A model that leaves the filter to incmodel.
sub watermarked ($strategy, %option) {
	return model(
		$strategy, $option{source}, "SELECT * FROM $option{source}",
		"strategy => '$strategy'",
		"watermark => 'updated_at'",
		$option{append} ? () : "unique_key => 'id'",
		$option{lookback} ? "lookback => '$option{lookback}'" : ());
}

# The merge model with a test of every kind; with or without the one that reads another table.
sub tested (%option) {
	my $lookup = $option{relationships} ? '{"relationships": {"to": "customers", "field": "id"}}' : '';
	my $config = <<~"END";
		{"columns": [
			{"name": "id", "tests": ["unique", "not_null"]},
			{"name": "status", "tests": [{"accepted_values": {"values": ["placed", "paid", "shipped", "amended"]}}]},
			{"name": "customer_id", "tests": [$lookup]},
			{"name": "amount", "tests": [{"expression_is_true": {"expression": ">= 0"}}]}]}
		END
	return model(
		'merge with four tests' . ($lookup ? ' and relationships' : ''), $option{source}, "SELECT * FROM $option{source}",
		"unique_key => 'id'",
		"watermark => 'updated_at'",
		"config => '$config'");
}

# A model file as it is written for dbt.
sub pasted (%option) {
	my $key = $option{append} ? '' : ", unique_key='id'";
	my $filter = dbt_filter('{{ this }}', $option{lookback});
	return model('pasted dbt model', $option{source}, <<~"END");
		{{ config(materialized='incremental'$key) }}
		select * from {{ ref('$option{source}') }}
		{% if is_incremental() %} $filter {% endif %}
		END
}

# Merge models that one call builds. The first $width read the source, and the rest an earlier model,
# whose target gets the index on updated_at that the source has.
sub project ($source, $count, $width) {
	my @tables = map { next_table() } 1 .. $count;
	my @inputs = (($source) x $width, @tables);
	my @register = map {
		"SELECT incmodel_register('project.$tables[$_]', \$q\$SELECT * FROM {{ ref('$inputs[$_]') }}\$q\$, "
		  . "unique_key => 'id', watermark => 'updated_at')"
	} keys @tables;
	my @index = map { "CREATE INDEX ON project.$_ (updated_at)" } @inputs[ $width .. $count - 1 ];
	my $call = "CALL incmodel_build('project.*')";
	return {
		label => "incmodel_build, $count merge models",
		tables => [ map { "project.$_" } @tables ],
		source => $source,
		build => [ 'CREATE SCHEMA project', @register, $call, @index ],
		turn => [$call],
	};
}

# A model whose every turn is its first run.
sub first_build ($model) {
	my ($register) = @{ $model->{build} };
	my $forget = "SELECT incmodel_drop('$model->{table}', drop_table => true, if_exists => true)";
	return { %{$model}, label => "$model->{label}, first build", build => [], before => [ $forget, $register ] };
}

# A model whose every turn is a full refresh. Unlike its rivals, it pays for dropping the old rows.
sub full_refresh ($model) {
	my $call = "CALL incmodel_full_refresh('$model->{table}')";
	return { %{$model}, label => "$model->{label}, full refresh", turn => [$call] };
}

# $indexes is the result of bench.indexes().
sub create_table_as ($source, $indexes) {
	my $table = next_table();
	my @indexes = split /\n/, $indexes;
	my @names = map { (/UNIQUE/ ? 'unique ' : '') . (/\((.*?)\)/)[0] } @indexes;
	return {
		label => 'CREATE TABLE AS' . join('', map { " + $_" } @names),
		table => $table,
		source => $source,
		build => [],
		before => ["DROP TABLE IF EXISTS $table"],
		turn => [ "CREATE TABLE $table AS SELECT * FROM $source", map { s/<table>/$table/r } @indexes ],
	};
}

# A bare binary COPY of that many of a model's rows, into an empty table with its target's indexes.
# It must be built after the model.
sub floor ($model, $rows) {
	my $table = next_table();
	my $file = "'$ENV{PGHOST}/$table.copy' (FORMAT binary)";
	return {
		label => 'floor',
		source => $model->{source},
		tables => [],
		build => [
			"CREATE TABLE $table (LIKE $model->{table} INCLUDING INDEXES)",
			"COPY (TABLE $model->{table} LIMIT $rows) TO $file"
		],
		before => ["TRUNCATE $table"],
		turn => ["COPY $table FROM $file"],
	};
}

1;
