#!/usr/bin/perl
# Drives random changes through the incremental writers, and after every run compares each target
# with a plain-SQL statement of the strategy, which is in writers.sql.
# INCMODEL_WRITERS_SEED and INCMODEL_WRITERS_ROUNDS give other or more changes.
use strict;
use warnings FATAL => 'all';

use Digest::MD5 'md5_hex';
use FindBin;
use IncmodelTest 'start_node';
use JSON::PP 'encode_json';
use PostgreSQL::Test::Utils;
use Test::More;

my $seed = $ENV{INCMODEL_WRITERS_SEED} // 1;
my $rounds = $ENV{INCMODEL_WRITERS_ROUNDS} // 8;

my @columns = qw(a b ver gone n doc big ts);
my @marked = (watermark => 'ts');
my @looking_back = (@marked, lookback => 4);
my @append = (strategy => 'append', as_loaded => JSON::PP::true);
my @merge = (strategy => 'merge', unique_key => 'a, b');
my @replace = (strategy => 'delete+insert', unique_key => 'a, b');

# Options of the model, except that "extra" adds volatile columns to its SELECT.
my @scenarios = (
	{ strategy => 'append' },
	{ @append, @marked },
	{ @append, @looking_back, extra => 'random() AS dice, now() AS loaded_at' },
	{
		@append,
		@looking_back,
		extra => '(SELECT round FROM state)',
		volatile_columns => ['round']
	},
	{@merge},
	{ @merge, @looking_back, unique_key => 'a' },
	{ @merge, @marked, unique_key => 'a', delete_when => 'gone' },
	{ @merge, latest_by => 'ver', unique_key => 'a' },
	{ @merge, @looking_back, latest_by => 'ver', delete_when => 'gone' },
	{ @merge, @marked, merge_update_columns => [qw(n doc)] },
	{ @merge, latest_by => 'ver', merge_exclude_columns => [qw(big n)], unique_key => 'a' },
	{ @merge, predicates => ['DBT_INTERNAL_DEST.ver > 1 OR DBT_INTERNAL_SOURCE.n = 1'] },
	{@replace},
	{ @replace, @looking_back },
	{ @replace, @marked, unique_key => 'a' },
	{ @replace, @looking_back, delete_when => 'gone' },
	{ @replace, delete_when => 'gone', predicates => ['DBT_INTERNAL_DEST.ver > 2'] },
	{
		@replace, @marked,
		unique_key => 'a',
		predicates => [ 'DBT_INTERNAL_DEST.ver <= DBT_INTERNAL_SOURCE.ver', 'DBT_INTERNAL_DEST.n = 1' ]
	},);

my $node = start_node('writers');
$node->append_conf('postgresql.conf', "jit = off\nlog_statement = none");
$node->reload;
srand $seed;

# Returns a hash for each run, round by round.
sub play
{
	my ($schema, %config) = @_;
	my $extra = delete $config{extra};
	my %excluded = map { $_ => 1 } @{ $config{merge_exclude_columns} // [] };
	my @updated = grep { !$excluded{$_} } @{ $config{merge_update_columns} // \@columns };
	my $predicate = join ' AND ', map { "($_)" } @{ $config{predicates} // ['true'] };
	my %variables = (
		scenario => $schema,
		seed => rand,
		rounds => $rounds,
		query => 'SELECT ' . join(', ', '*', $extra // ()) . ' FROM feed',
		config => encode_json(\%config),
		strategy => $config{strategy},
		unique_key => $config{unique_key} // '',
		lookback => $config{lookback} // 0,
		predicate => $predicate,
		assignments => join(', ', map { "$_ = (r).$_" } @updated),
		noise => join('', map { md5_hex($_) } 1 .. 100),
		map { ("has_$_" => $config{$_} ? 'true' : 'false') } qw(watermark latest_by delete_when));

	my $report = $node->safe_psql(
		'postgres',
		slurp_file("$FindBin::RealBin/writers.sql"),
		extra_params => [ map { "--set=$_=$variables{$_}" } keys %variables ]);
	return map { /^(?<round>\d+)\|(?<model>\w+)\|(?<writer>\w+)\|(?<result>[^|]*)\|(?<problem>.*)/ ? {%+} : die "$_\n" }
	  split /\n/, $report;
}

while (my ($number, $scenario) = each @scenarios)
{
	my $name = JSON::PP->new->canonical->encode($scenario) . " (seed $seed)";
	my @runs = play("scenario_$number", %$scenario);
	my %by;
	push @{ $by{ $_->{model} } }, $_ for @runs;
	my ($direct, $sql, $pushdown) = @by{qw(by_direct by_sql by_pushdown)};

	is(join("\n", map { "round $_->{round}, $_->{writer}: $_->{problem}" } grep { $_->{problem} } @runs),
		'', "rows and counts are those of plain SQL: $name");
	is_deeply(
		[ map { $_->{result} } @{ $by{$_} } ],
		[ map { $_->{result} } @$sql ],
		"$_ gives the SQL writer's counts and SQLSTATEs: $name") for qw(by_direct by_pushdown);

	# Only SQL can evaluate predicates.
	is_deeply(
		[ map { "$direct->[$_]{writer} $sql->[$_]{writer}" } 0 .. $rounds - 1 ],
		[ 'swap swap', ($scenario->{predicates} ? 'SQL SQL' : 'direct SQL') x ($rounds - 1) ],
		"each writer is used: $name");
	my $is_refused = grep({ $scenario->{$_} } qw(predicates latest_by delete_when))
	  || ($scenario->{extra} // '') =~ /random/;
	is_deeply(
		[ map { $_->{writer} } @$pushdown[ 1 .. $rounds - 1 ] ],
		[ ($is_refused ? 'SQL' : 'pushdown') x ($rounds - 1) ],
		"and the pushdown writer where it can be: $name");
	cmp_ok(scalar(grep { $_->{result} =~ /^\+[1-9]/ } @$sql), '>', $rounds / 2, "most runs write: $name");
	note "$name: ", join ', ', map { $_->{result} } @$sql;
}

$node->stop;
done_testing();
