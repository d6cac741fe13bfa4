# What is measured, and the goals. A workload gets an empty database and { rows, rounds }, and
# returns { title, contenders }. To add one, write its function and list it in @WORKLOADS.
package Bench::Workloads;

use v5.26;
use warnings;
use experimental 'signatures';
use List::Util qw(max min pairkeys);

use Bench::Contenders qw(dbt watermarked pasted tested project first_build full_refresh create_table_as floor);
use Bench::Goals qw(faster keeps_throughput less_wal flat adds_at_most costs_at_most takes_at_most memory_under each_under);
use Bench::Race qw(build settle race check_targets);
use Bench::Report qw(with_commas);
use Bench::Scaling;
use Bench::Session;
use Bench::Shapes;
use Bench::Snapshots;
use Bench::TimeSeries qw(dbt_overwrite overwriting create_events dbt_microbatch batched with_workers);
use Bench::Tracking qw(totals_of joined materialized_view tracked mirror writers);

my @WORKLOADS = (
	idle => \&idle,
	flat => \&idle_is_flat,
	small => \&small,
	lookback => \&lookback,
	large => \&large,
	append => \&append,
	overwrite => \&overwrite,
	microbatch => \&microbatch,
	workers => \&workers,
	project => \&idle_project,
	tenfold_changes => \&Bench::Scaling::tenfold_changes,
	tenfold_appends => \&Bench::Scaling::tenfold_appends,
	one_group => \&Bench::Scaling::one_group,
	many_runs => \&Bench::Scaling::many_runs,
	many_windows => \&Bench::Scaling::many_windows,
	snapshot => \&Bench::Snapshots::workload,
	tracked_aggregate => \&tracked_aggregate,
	tracked_join => \&tracked_join,
	tracked_tpch => \&Bench::Shapes::tpch,
	tracked_everyday => \&Bench::Shapes::everyday,
	tracked_tenfold => \&Bench::Shapes::tenfold,
	tracked_half => \&Bench::Shapes::half,
	capture_bulk => \&Bench::Shapes::bulk,
	capture_sync => sub ($db, $size) { capture($db, $size, 'on', 2000, 90) },
	capture_async => sub ($db, $size) { capture($db, $size, 'off', 10_000, 85) },
	build => \&builds,
	tests => \&data_tests,
	memory => \&memory,
);

# Runs of a few milliseconds are at the mercy of one fsync, so they get this many times the rounds.
my $IDLE_REPEATS = 20;
my $SMALL_REPEATS = 5;

my $BACKFILL_DAYS = 100;

sub names () { return pairkeys @WORKLOADS }

sub run ($name, $db, $size) {
	my %workload = @WORKLOADS;
	return $workload{$name}->($db, $size);
}

# Changes keep their size whatever the table's, unless that would be over 1/$share of it.
sub change_size ($size, $wanted, $share) {
	return 2 * int(min($wanted, $size->{rows} / $share) / 2);
}

sub keyed_models (%option) {
	return (watermarked('merge', %option), watermarked('delete+insert', %option), pasted(%option));
}

# Races on a source that gets the same number of updates and inserts before each round.
sub race_on_changes ($db, $size, $contenders, %change) {
	my ($updates, $inserts, $rounds) = @change{qw(updates inserts rounds)};

	# The tables grow, which slows a plain target; start lower, so that the middle round has ROWS.
	my $start = max($size->{rows} - $inserts * int(($rounds + 1) / 2), int($size->{rows} / 4));
	$db->query("CALL bench.create_source('orders', $start)", @{ $change{prepare} // [] });
	build($db, @{$contenders});

	# Statistics are renewed about when autovacuum would do it.
	my $analyze = $updates + $inserts >= $size->{rows} / 10 ? 'on' : 'off';
	my @change = ("CALL bench.change('orders', $updates, $inserts)", "VACUUM (INDEX_CLEANUP on, ANALYZE $analyze)");
	race($db, $contenders, rounds => $rounds, before_round => $inserts ? \@change : []);
	return;
}

# Returns plain, tuned, the models and any floor, measured.
sub race_keyed ($db, $size, $changes, $repeats, %option) {
	$option{source} = 'orders';
	my @contenders = (dbt('plain', %option), dbt('tuned', %option), keyed_models(%option));
	push @contenders, floor($contenders[2], $changes) if $changes;
	race_on_changes(
		$db, $size, \@contenders,
		updates => $changes / 2,
		inserts => $changes / 2,
		rounds => $size->{rounds} * $repeats);
	return @contenders;
}

sub idle ($db, $size) {
	my @all = race_keyed($db, $size, 0, $IDLE_REPEATS);
	my ($plain, $tuned, $merge, $delete_insert, $pasted) = @all;
	faster($_, 25, $plain) for $merge, $delete_insert, $pasted;
	faster($pasted, 1, $tuned);
	return { title => 'Idle', contenders => \@all };
}

sub idle_is_flat ($db, $size) {
	my %rows = (few_orders => int($size->{rows} / 10), orders => $size->{rows});
	my @few = keyed_models(source => 'few_orders');
	my @many = keyed_models(source => 'orders');
	my @all = map { ($few[$_], $many[$_]) } keys @few;
	$_->{label} .= ', ' . with_commas($rows{ $_->{source} }) . ' rows' for @all;

	$db->query(map { "CALL bench.create_source('$_', $rows{$_})" } sort keys %rows);
	build($db, @all);
	race($db, \@all, rounds => $size->{rounds} * $IDLE_REPEATS);
	flat($many[$_], 1.25, $few[$_]) for keys @few;
	return { title => 'Idle at 10x the rows', contenders => \@all };
}

sub small ($db, $size) {
	my $changes = change_size($size, 2000, 100);
	my @all = race_keyed($db, $size, $changes, $SMALL_REPEATS);
	my ($plain, $tuned, $merge, $delete_insert, $pasted) = @all;
	faster($_, 12, $plain) for $merge, $delete_insert, $pasted;
	faster($_, 2.5, $tuned) for $merge, $delete_insert;
	faster($pasted, 1, $tuned);
	takes_at_most($pasted, 1.15, $merge);
	return { title => 'Small: ' . with_commas($changes) . ' changes', contenders => \@all };
}

sub lookback ($db, $size) {
	my $changes = change_size($size, 2000, 100);
	my @all = race_keyed($db, $size, $changes, 1, lookback => '3 days');
	my ($plain, $tuned, $merge, $delete_insert, $pasted) = @all;
	for my $model ($merge, $delete_insert, $pasted) {
		faster($model, 5, $plain);
		faster($model, $model == $pasted ? 5 : 12, $tuned);
		less_wal($model, 10, $_) for $plain, $tuned;
	}
	takes_at_most($pasted, 1.15, $merge);
	return { title => 'Lookback: ' . with_commas($changes) . ' changes, re-reading 3 days', contenders => \@all };
}

sub large ($db, $size) {
	my $changes = change_size($size, 200_000, 10);
	my @all = race_keyed($db, $size, $changes, 1);
	my ($plain, $tuned, $merge, $delete_insert, $pasted) = @all;
	for my $model ($merge, $delete_insert, $pasted) {
		faster($model, 1.3, $plain);
		faster($model, $model == $pasted ? 2 : 4, $tuned);
	}
	takes_at_most($pasted, 1.15, $merge);
	return { title => 'Large: ' . with_commas($changes) . ' changes', contenders => \@all };
}

sub append ($db, $size) {
	my $inserts = change_size($size, 500_000, 4);
	my %option = (source => 'orders', append => 1);
	my ($plain, @models) = (dbt('plain', %option), watermarked('append', %option), pasted(%option));
	my @all = ($plain, @models, floor($models[0], $inserts));
	race_on_changes($db, $size, \@all, updates => 0, inserts => $inserts, rounds => $size->{rounds});
	faster($_, 1.4, $plain) for @models;
	return { title => 'Append: ' . with_commas($inserts) . ' rows', contenders => \@all };
}

sub overwrite ($db, $size) {
	my $changes = change_size($size, 2000, 100);
	my ($plain, $tuned, $model) = (dbt_overwrite('plain'), dbt_overwrite('tuned'), overwriting());
	my @all = ($plain, $tuned, $model, floor($model, $changes));
	race_on_changes(
		$db, $size, \@all,
		prepare => ['CREATE INDEX ON orders (created_at)'],
		updates => $changes / 2,
		inserts => $changes / 2,
		rounds => $size->{rounds} * $SMALL_REPEATS);
	faster($model, 2, $_) for $plain, $tuned;
	return { title => 'Overwrite 3 days: ' . with_commas($changes) . ' changes', contenders => \@all };
}

sub microbatch ($db, $size) {
	my $days = $BACKFILL_DAYS;
	my @baselines = map { dbt_microbatch($_, $days) } qw(plain tuned);
	my @models = (batched('microbatch', 'orders', $days), batched('microbatch with a key', 'orders', $days, 'id'));
	my $empty = batched('microbatch, empty days', 'no_orders', $days);
	my @all = (@baselines, @models, floor($models[0], $size->{rows}), $empty);

	create_events($db, 'orders', $size->{rows}, $BACKFILL_DAYS);
	create_events($db, 'no_orders', 0, $days);
	build($db, @all);
	race($db, \@all, rounds => $size->{rounds}, before_turn => ['CHECKPOINT']);
	for my $model (@models) {
		faster($model, 2, $_) for @baselines;
	}
	each_under($empty, 2, $days);
	return { title => "Microbatch: backfill of $days days", contenders => \@all };
}

sub workers ($db, $size) {
	my ($one, $two) = map { with_workers($_, $BACKFILL_DAYS) } 1, 2;

	create_events($db, 'orders', $size->{rows}, $BACKFILL_DAYS);
	build($db, $one, $two);
	race($db, [ $one, $two ], rounds => $size->{rounds}, before_turn => ['CHECKPOINT']);
	faster($two, 1.6, $one);

	# It was sampled in the caller, which only waits.
	delete $two->{memory};
	return { title => "Workers: backfill of $BACKFILL_DAYS days", contenders => [ $one, $two ] };
}

# The targets share the rows among them.
sub idle_project ($db, $size) {
	my $models = 200;
	my $single = watermarked('merge', source => 'orders');
	my $project = project('orders', $models, $models / 4);

	# A run that came straight after a build would find the processor's caches cold, and flatter it.
	@{$single}{qw(label before)} = ('one idle run', $single->{turn});

	$db->query("CALL bench.create_source('orders', " . int($size->{rows} / $models) . ')');
	build($db, $single, $project);
	race($db, [ $single, $project ], rounds => $size->{rounds} * $SMALL_REPEATS);
	costs_at_most($project, 250, $single);
	return { title => "Idle build of $models models", contenders => [ $single, $project ] };
}

sub race_tracked ($db, $size, $shape, $query) {
	my $rows = int($size->{rows} / 2);
	my $changes = 100;
	my ($refresh, $model) = (materialized_view('expected'), tracked('expected'));

	$db->query(
		"CALL bench.create_source('orders', $rows)",
		'CALL bench.create_customers()',
		'ANALYZE orders, customers',
		"CREATE VIEW expected AS $query");
	build($db, $refresh, $model);
	race(
		$db, [ $refresh, $model ],
		rounds => $size->{rounds} * $SMALL_REPEATS,
		before_round => [ "CALL bench.scatter($changes)", 'VACUUM (INDEX_CLEANUP on)' ]);
	faster($model, 50, $refresh);
	return {
		title => "Tracked $shape: $changes changes in " . with_commas($rows) . ' rows',
		contenders => [ $refresh, $model ]
	};
}

sub tracked_aggregate ($db, $size) { return race_tracked($db, $size, 'aggregate', totals_of('orders')) }
sub tracked_join ($db, $size) { return race_tracked($db, $size, 'join', joined()) }

# What capture costs a source's writers. The three sources have the same rows and indexes.
sub capture ($db, $size, $synchronous, $wanted, $goal) {
	my $rows = int($size->{rows} / 2);
	my $updates = change_size($size, $wanted, 100);
	my @all = (
		writers('untracked', $rows, $updates),
		writers('tracked', $rows, $updates, tracked('totals')),
		writers('streamed', $rows, $updates, mirror('streamed')));
	my ($untracked, $tracked, $streamed) = @all;

	$db->query("CALL bench.create_source('$_', $rows)", "CREATE INDEX ON $_ (customer_id)")
	  for qw(untracked tracked streamed);
	$db->query('CREATE VIEW totals AS ' . totals_of('tracked'),
		"ALTER DATABASE bench SET synchronous_commit = $synchronous");
	build($db, @all);
	race($db, \@all, rounds => $size->{rounds} * $SMALL_REPEATS, before_round => ['VACUUM']);
	keeps_throughput($tracked, $goal, $untracked);
	keeps_throughput($streamed, undef, $untracked);
	return {
		title => 'Capture: ' . with_commas($updates) . " UPDATEs by 2 clients, synchronous_commit=$synchronous",
		contenders => \@all
	};
}

sub builds ($db, $size) {
	my @first_builds = map { first_build($_) } keyed_models(source => 'orders');
	my @refreshes = map { full_refresh($_) } keyed_models(source => 'orders');
	my $indexes_of = sub ($model) { $db->query("SELECT bench.indexes('$model->{table}')") };

	$db->query("CALL bench.create_source('orders', $size->{rows})");
	build($db, @refreshes);
	my %baseline = map { $_ => create_table_as('orders', $_) } map { $indexes_of->($_) } @refreshes;
	my @all = (@baseline{ sort keys %baseline }, @first_builds, @refreshes, floor($refreshes[0], $size->{rows}));
	build($db, $all[-1]);

	# A build leaves much to write back, which must not slow the next one's fsync.
	race($db, \@all, rounds => $size->{rounds}, before_turn => ['CHECKPOINT']);
	for my $model (@first_builds, @refreshes) {
		my $baseline = $baseline{ $indexes_of->($model) }
		  or die "error: no baseline has the indexes of $model->{label}\n";
		faster($model, 1.25, $baseline);
	}
	return { title => 'Build', contenders => \@all };
}

sub data_tests ($db, $size) {
	my $changes = change_size($size, 2000, 100);
	my @all = (watermarked('merge', source => 'orders'), map { tested(source => 'orders', relationships => $_) } 0, 1);

	$db->query('CREATE TABLE customers AS SELECT generate_series(0, 131071) AS id',
		'ALTER TABLE customers ADD PRIMARY KEY (id)');
	race_on_changes(
		$db, $size, \@all,
		updates => $changes / 2,
		inserts => $changes / 2,
		rounds => $size->{rounds} * $IDLE_REPEATS);
	adds_at_most($_, 30, $all[0]) for @all[ 1, 2 ];
	return { title => 'Tests: ' . with_commas($changes) . ' changes', contenders => \@all };
}

# One merge, in a new backend, of candidates that are half updates and half inserts.
sub memory ($db, $size) {
	my $candidates = 5 * $size->{rows};
	my $existing = int($candidates / 2);
	my $merge = watermarked('merge', source => 'orders');

	$db->query("CALL bench.create_source('orders', $existing)");
	build($db, $merge);
	$db->query("CALL bench.create_source('orders', $candidates, delay => $existing)");
	settle($db);

	my $session = Bench::Session->new('bench');
	$session->query("SET work_mem = '16MB'");
	$merge->{memory} = $session->peak_memory(@{ $merge->{turn} });
	$session->disconnect;

	check_targets($db, $merge);
	memory_under($merge, 200);
	return { title => 'Memory: ' . with_commas($candidates) . ' candidates, work_mem=16MB', contenders => [$merge] };
}

1;
