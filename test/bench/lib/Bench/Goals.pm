# Judges measured contenders. Each function adds { text, met } to the "goals" of the first one.
package Bench::Goals;

use v5.26;
use warnings;
use experimental 'signatures';
use Exporter qw(import);
use POSIX qw(ceil floor);

our @EXPORT_OK = qw(faster keeps_throughput less_wal flat adds_at_most costs_at_most takes_at_most each_under
  bytes_each memory_under);

sub add ($contender, $text, $met) {
	push @{ $contender->{goals} }, { text => $text, met => $met };
	return;
}

# Rounded down, so that a miss never reads as the goal itself.
sub ratio ($value) {
	return $value < 10 ? sprintf('%.2fx', floor(100 * $value) / 100) : floor($value) . 'x';
}

sub faster ($contender, $goal, $baseline) {
	my $speedup = $baseline->{time} / $contender->{time};
	return add($contender, ratio($speedup) . " $baseline->{label} (goal ${goal}x)", $speedup >= $goal);
}

# Without a goal, the share is only reported.
sub keeps_throughput ($contender, $goal, $baseline) {
	my $percent = floor(100 * $baseline->{time} / $contender->{time});
	my $text = "$percent% of the throughput of $baseline->{label}";
	return add($contender, "$text (goal $goal%)", $percent >= $goal) if defined $goal;
	$contender->{remark} = $text;
	return;
}

sub less_wal ($contender, $goal, $baseline) {
	my $saving = $baseline->{wal} / ($contender->{wal} || 1);
	return add($contender, ratio($saving) . " less WAL than $baseline->{label} (goal ${goal}x)", $saving >= $goal);
}

sub flat ($contender, $limit, $smaller) {
	my $growth = ceil(100 * $contender->{time} / $smaller->{time}) / 100;
	my $text = sprintf '%.2fx the time at a tenth of the rows (limit %sx)', $growth, $limit;
	return add($contender, $text, $growth <= $limit);
}

sub adds_at_most ($contender, $percent, $baseline) {
	my $added = ceil(100 * $contender->{time} / $baseline->{time}) - 100;
	return add($contender, "$added% more than $baseline->{label} (limit $percent%)", $added <= $percent);
}

sub costs_at_most ($contender, $limit, $unit) {
	my $multiple = ceil($contender->{time} / $unit->{time});
	return add($contender, "${multiple}x the time of $unit->{label} (limit ${limit}x)", $multiple <= $limit);
}

sub takes_at_most ($contender, $limit, $baseline) {
	my $multiple = ceil(100 * $contender->{time} / $baseline->{time}) / 100;
	return add($contender, "${multiple}x the time of $baseline->{label} (limit ${limit}x)", $multiple <= $limit);
}

sub bytes_each ($contender, $limit, $bytes, $rows) {
	my $each = ceil($bytes / $rows);
	return add($contender, "$each B a row (limit $limit B)", $each <= $limit);
}

sub each_under ($contender, $milliseconds, $batches) {
	my $each = ceil(100 * $contender->{time} / $batches) / 100;
	return add($contender, "$each ms a batch (limit $milliseconds ms)", $each < $milliseconds);
}

sub memory_under ($contender, $megabytes) {
	my $peak = $contender->{memory};
	return add($contender, "under $megabytes MB", defined $peak && $peak < $megabytes * 1e6);
}

1;
