# The method: contenders take turns on the same changes, and the median of the rounds counts.
package Bench::Race;

use v5.26;
use warnings;
use experimental 'signatures';
use Exporter qw(import);

use Bench::Session;

our @EXPORT_OK = qw(build settle race check_targets);

sub median (@values) {
	my @sorted = sort { $a <=> $b } @values;
	return ($sorted[ int($#sorted / 2) ] + $sorted[ int(@sorted / 2) ]) / 2;
}

sub build ($db, @contenders) {
	$db->query(map { @{ $_->{build} } } @contenders);
	return;
}

# Leaves no hint bits to set, statistics to gather or dirty pages to write.
sub settle ($db) {
	$db->query('VACUUM (ANALYZE)', 'CHECKPOINT');
	return;
}

sub check_targets ($db, @contenders) {
	my %expected;
	for my $contender (@contenders) {
		my $source = $contender->{source};
		my $as_text = $contender->{is_exact} ? 'true' : 'false';
		$expected{$source} //= $db->query("SELECT bench.fingerprint('$source', $as_text)");
		for my $table (@{ $contender->{tables} // [ $contender->{table} ] }) {
			my $actual = $db->query("SELECT bench.fingerprint('$table', $as_text)");
			die "error: target $table of $contender->{label} is wrong: it has $actual, "
			  . "and the source has $expected{$source}\n"
			  if $actual ne $expected{$source};
		}
	}
	return;
}

# Round 0 warms the caches and is not timed. Memory is sampled then, since sampling costs time.
sub take_turn ($db, $runner, $round, @before_turn) {
	my ($contender, $session) = @{$runner}{qw(contender session)};
	my $turn = $contender->{turn};
	my $is_sql = ref $turn eq 'ARRAY';

	$session->query(@{ $contender->{before} // [] });

	# The commit of this message flushes the WAL that the turn would otherwise inherit.
	$db->query(@before_turn, "SELECT pg_logical_emit_message(true, 'bench', '')");
	if ($round == 0 && $is_sql) {
		$contender->{memory} = $session->peak_memory(@{$turn});
	}
	elsif ($round == 0) {
		$turn->();
	}
	else {
		my $start = $db->query('SELECT pg_current_wal_insert_lsn()');
		push @{ $runner->{times} }, $is_sql ? $session->milliseconds(@{$turn}) : $turn->();
		push @{ $runner->{wal} }, $db->query("SELECT pg_current_wal_insert_lsn() - '$start'");
	}
	$session->query(@{ $contender->{after} // [] });
	return;
}

# Adds time (ms), wal and memory (bytes) to each contender, whose target must be built already.
# %plan has "rounds", and may have statements to run "before_round" and "before_turn".
sub race ($db, $contenders, %plan) {
	my @runners = map { { contender => $_, session => Bench::Session->new('bench') } } @{$contenders};

	settle($db);
	for my $round (0 .. $plan{rounds}) {
		$db->query(@{ $plan{before_round} // [] });
		take_turn($db, $_, $round, @{ $plan{before_turn} // [] }) for @runners;
		push @runners, shift @runners;
	}
	for my $runner (@runners) {
		$runner->{session}->disconnect;
		$runner->{contender}{time} = median(@{ $runner->{times} });
		$runner->{contender}{wal} = median(@{ $runner->{wal} });
	}
	check_targets($db, @{$contenders});
	return;
}

1;
