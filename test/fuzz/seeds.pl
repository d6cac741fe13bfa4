# Writes each fuzz target's first inputs, from the tests, and its dictionary, from the source.
# Usage: perl seeds.pl CHECKOUT DIRECTORY
use v5.26;
use warnings;
use autodie;
use experimental 'signatures';
use File::Path 'make_path';
use List::Util qw(pairmap uniq);

my ($checkout, $directory) = @ARGV;

sub read_file ($path) {
	open my $file, '<', $path;
	my $text = do { local $/ = undef; <$file> };
	close $file;
	return $text;
}

sub read_all (@patterns) {
	return join "\n", map { read_file($_) } map { glob "$checkout/$_" } @patterns;
}

sub write_file ($path, $text) {
	open my $file, '>', $path;
	print {$file} $text;
	close $file;
	return;
}

sub write_target ($name, $seeds, $words) {
	my @seeds = uniq grep { length } @{$seeds};

	die "error: no seeds for $name\n" if !@seeds;
	make_path("$directory/$name/corpus");
	write_file("$directory/$name/corpus/$_", $seeds[$_]) for keys @seeds;
	write_file("$directory/$name/dictionary", join '', map { '"' . s/"/\\"/gr . qq{"\n} } uniq @{$words});
	return;
}

sub names_in (@patterns) { return read_all(@patterns) =~ /"([\w+-]{2,40})"/g }

# Each as a word, and as a member that can go at the start of a JSON object.
sub members_in (@patterns) {
	return map { ($_, qq{"$_":1,}) } names_in(@patterns);
}

sub value_of ($literal) {
	return substr $literal, 2, -2 if $literal =~ /\A\$/;
	my $value = $literal =~ s/\AE?'|'\z//gr =~ s/''/'/gr;
	my %escapes = (n => "\n", r => "\r", t => "\t");

	return $literal =~ /\AE/ ? $value =~ s{\\(.)}{$escapes{$1} // $1}ger : $value;
}

my $literal = qr/\$\$.*?\$\$|E?'(?:[^']|'')*+'/s;
my $tests = read_all('sql/*.sql', 'test/t/faults.sql');
my @strings = grep { defined } $tests =~ /\$\$(.*?)\$\$|'(\{(?:[^']|'')*\})'/gs;
my @templates = (grep({ /\{[{%]/ } @strings), map { read_file($_) } glob "$checkout/docs/example/*/*.sql");
my @configs = grep { /\A\{\s*"/ } @strings;

# The files that a paragraph of a test puts, in the form that try_deploy() takes.
sub project_in ($paragraph) {
	my @parts = map { value_of($_) } $paragraph =~ /CALL put\(($literal),\s*($literal)\)/g;
	return pairmap { "\n==> $a\n$b" } @parts;
}

write_target('template', \@templates,
	[ names_in('src/template/*.c', 'src/template/*/*.c', 'src/render/*.c'), qw[{{ }} {% %} {%- -%} src twice] ]);
write_target('options', [ @configs, map { /\bconfig\((.*?)\)\s*\}\}/gs } @templates ], [ members_in('src/model/*.c') ]);

# Most tests of snapshots give only the options that differ from these.
my $snapshot = '{"materialized": "snapshot", "unique_key": "id", "strategy": "timestamp", "updated_at": "at",';
write_target(
	'run',
	[
		grep({ /"(?:retention|snapshot|refresh_interval|on_query_change|as_loaded)"/ } @configs),
		map({ '{"retention": "2 days",' . substr $_, 1 } grep { /"(?:event_time|field)": "(?:day|at)"/ } @configs),
		map { $snapshot . substr $_, 1 } read_all('sql/snapshots.sql') =~ /'(\{"[^']*\})'/g
	],
	[ members_in('src/model/{options,snapshot}.c'), qw[id at day v] ]);

my @paragraphs = map { [ project_in($_) ] } split /\n\n/, $tests;
write_target(
	'deploy',
	[ map { (@$_, join '', @$_) } @paragraphs ],
	[ members_in('src/deploy/*.c', 'src/model/{options,freshness}.c'), qw[{{ }} {% %} dbt_packages/p/ snapshots/ tests/] ]);
write_target(
	'seed',
	[ map { value_of($_) =~ s/\A(?=.*\|)/x\n/r =~ tr/|/\n/r } read_all('sql/seeds.sql') =~ s/^--.*//mgr =~ s/\$\$//gr =~ /($literal)/g ],
	[ qw[null true 2024-01-31 T23:59:59.5 +01:00 Z UTC 2147483647 9223372036854775807], '""' ]);
write_target(
	'selector',
	[ map { value_of($_) } $tests =~ /(?:incmodel_build|incmodel_graph|selects)\(($literal)/g ],
	[ map({ ($_, "$_:") } names_in('src/build/methods.c')), qw[shop.* config. base reader history 2+ @] ]);
write_target(
	'yaml',
	[ @configs, map { read_file($_) } glob "$checkout/docs/example/{,*/}*.yml" ],
	[ names_in('client/{document,scalar}.c'), '&a ', '*a', '<<: ', '!!str ', '!!int ', '---', '? ', '0x', '1_0', '1:30', '1.e+3', q{env_var('HOME')} ]);
