#!/usr/bin/perl
# A random graph of models of every kind, registered twice: workers build the same as one process.
# INCMODEL_GRAPH_SEED chooses another graph.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(start_node sql messages_of equals_query);
use Test::More;

my $MODELS = 36;
my $ROUNDS = 3;
my $seed = $ENV{INCMODEL_GRAPH_SEED} // 1;
my $node = start_node('graph');

my $BATCHED = q{strategy='microbatch', event_time='day', batch_size='day'};
my $NEW_IDS = q{{% if is_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}};
my @kinds = (
	[q{materialized='view'}],
	[q{materialized='table'}],
	[q{unique_key='id', watermark='round'}],
	[q{unique_key='id', strategy='delete+insert', watermark='round'}],
	[ q{strategy='append'}, $NEW_IDS ],
	[q{strategy='insert_overwrite', partition_by='day'}],
	[$BATCHED],
	["$BATCHED, unique_key='id'"],
	["$BATCHED, partition_by={'field': 'day', 'granularity': 'day'}"]);

# Every value depends on both inputs, so a model that ran before one of them would differ.
sub random_model
{
	my ($number) = @_;
	my ($options, $filter) = @{ $kinds[ $number % @kinds ] };
	my ($x, $y) = map { $_ < 0 ? 'src' : "{{ ref('<copy>_$_') }}" } map { int(rand($number + 3)) - 3 } 1, 2;

	return qq{{{ config($options) }}
		SELECT id, day, (31 * x.v + y.v + $number) % 1000003 AS v, greatest(x.round, y.round) AS round
		FROM $x x JOIN $y y USING (id, day) } . ($filter // '');
}

srand $seed;
note "seed $seed";
my @models = map { random_model($_) } 0 .. $MODELS - 1;

sql($node, 'CREATE TABLE src (id int PRIMARY KEY, day date, v int, round int)');
for my $copy (qw(serial pooled))
{
	sql($node, join '', "CREATE SCHEMA $copy;",
		map { "SELECT incmodel_register('$copy.${copy}_$_', \$\$" . $models[$_] =~ s/<copy>/$copy/gr . '$$);' } keys @models);
}

sub all_rows
{
	my ($copy) = @_;
	return join ' UNION ALL ', map { "SELECT $_ AS model, * FROM $copy.${copy}_$_" } keys @models;
}

sub build
{
	my ($copy, $workers, $full_refresh) = @_;
	my $messages = messages_of(
		$node, qq{
		CALL incmodel_build('$copy.*', $full_refresh, '2024-01-01', '2024-01-07', workers => $workers)});

	return $messages =~ /(built \d+ of .*)\n\z/ ? $1 : $messages;
}

for my $round (1 .. $ROUNDS + 1)
{
	my $full_refresh = $round > $ROUNDS ? 'true' : 'false';

	sql(
		$node, qq{
		UPDATE src SET v = v + 1, round = $round WHERE hashint4(id + $round) % 5 = 0;
		INSERT INTO src SELECT id, date '2024-01-01' + id % 6, id, $round
		FROM generate_series($round * 100, $round * 100 + 99) id;
		ANALYZE});

	my $summary = build('serial', 1, $full_refresh);
	like($summary, qr/\Abuilt $MODELS of $MODELS models/, "round $round: one process builds them all");
	is(build('pooled', 4, $full_refresh), $summary, "round $round: workers write as many rows");
	equals_query($node, '(' . all_rows('pooled') . ')', all_rows('serial'), "round $round: and the same ones");
}
is(sql($node, q{SELECT sum(missing_rows + extra_rows) FROM incmodel.models, incmodel_verify(model)}),
	0, 'after the full refresh, every target equals its query');

$node->stop;
done_testing();
