# Draws the speedups in the benchmark's output as an SVG bar chart, with one bar for each workload.
#
# Usage: make bench | tee bench.md && perl test/bench/chart.pl bench.md >docs/performance.svg
use v5.26;
use warnings;
use experimental 'signatures';
use List::Util qw(max);

my ($LABELS, $DECADE, $ROW, $TOP) = (400, 150, 34, 56);
my @TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200);

sub position ($ratio) {
	return sprintf '%.1f', $LABELS + $DECADE * log($ratio / 0.3) / log 10;
}

sub text ($x, $y, $attributes, $content) {
	return qq{<text x="$x" y="$y" $attributes>} . ($content =~ s/([&<>])/'&#' . ord($1) . ';'/ger) . '</text>';
}

# For each workload, the speedup that does worst against its goal.
sub read_bars () {
	my ($title, @bars);
	while (my $line = <<>>) {
		my (undef, $workload, $contender, undef, undef, undef, $goals) = split /\s*\|\s*/, $line;
		$title = $workload if $workload;
		next if !$goals;

		while ($goals =~ /([\d.]+)x (?!less WAL)([^;]*?) \(goal ([\d.]+)x\)/g) {
			my $bar = { title => $title, contender => $contender, ratio => $1, baseline => $2, goal => $3 };
			push @bars, $bar if !@bars || $bars[-1]{title} ne $title;
			$bars[-1] = $bar if $bar->{ratio} / $bar->{goal} < $bars[-1]{ratio} / $bars[-1]{goal};
		}
	}
	return @bars;
}

sub bar ($bar, $y) {
	my ($one, $end, $goal) = map { position($_) } 1, @{$bar}{qw(ratio goal)};
	my ($x, $width) = $end < $one ? ($end, $one - $end) : ($one, $end - $one);
	my $colour = $bar->{ratio} >= $bar->{goal} ? '#336791' : '#d9822b';
	return (
		text(8, $y + 13, '', $bar->{title}),
		text(8, $y + 26, 'font-size="11" fill="#666"', "$bar->{contender}, against $bar->{baseline}"),
		sprintf('<rect x="%s" y="%d" width="%.1f" height="16" fill="%s"/>', $x, $y + 7, $width, $colour),
		sprintf('<path d="M%s %dv24" stroke="#000" stroke-width="2"/>', $goal, $y + 3),
		text(max($one, $end, $goal) + 6, $y + 20, '', "$bar->{ratio}x"));
}

my @bars = read_bars() or die qq{error: the input has no speedups: give the output of "make bench"\n};
my ($width, $bottom) = (position($TICKS[-1]) + 60, $TOP + $ROW * @bars);

say qq{<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 $width @{[ $bottom + 8 ]}" font-family="sans-serif" font-size="13">};
say '<rect width="100%" height="100%" fill="#fff"/>';
say text(8, 20, 'font-weight="bold"', 'Times as fast, on a logarithmic scale. A black line is the goal, and orange misses it.');
for my $tick (@TICKS) {
	printf qq{<path d="M%s %dV%d" stroke="%s"/>\n}, position($tick), $TOP - 4, $bottom, $tick == 1 ? '#666' : '#ddd';
	say text(position($tick), $TOP - 10, 'text-anchor="middle" fill="#666"', "${tick}x");
}
say for map { bar($bars[$_], $TOP + $ROW * $_) } keys @bars;
say '</svg>';
