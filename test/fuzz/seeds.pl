# Writes each fuzz target's first inputs, from the tests, and its dictionary, from the source.
# Usage: perl seeds.pl CHECKOUT DIRECTORY
use v5.26;
use warnings;
use autodie;
use experimental 'signatures';
use File::Path 'make_path';
use List::Util 'uniq';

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
	my @seeds = uniq @{$seeds};

	die "error: no seeds for $name\n" if !@seeds;
	make_path("$directory/$name/corpus");
	write_file("$directory/$name/corpus/$_", $seeds[$_]) for keys @seeds;
	write_file("$directory/$name/dictionary", join '', map { qq{"$_"\n} } uniq @{$words});
	return;
}

sub names_in (@patterns) { return read_all(@patterns) =~ /"([\w+-]{2,40})"/g }

my $tests = read_all('sql/*.sql');
my @strings = grep { defined } $tests =~ /\$\$(.*?)\$\$|'(\{(?:[^']|'')*\})'/gs;
my @templates = (grep({ /\{[{%]/ } @strings), map { read_file($_) } glob "$checkout/docs/example/*/*.sql");

write_target('template', \@templates,
	[ names_in('src/template/*.c', 'src/template/*/*.c', 'src/render/*.c'), qw[{{ }} {% %} {%- -%} src twice] ]);
write_target(
	'options',
	[ grep({ /\A\{\s*"/ } @strings), map { /\bconfig\((.*?)\)\s*\}\}/gs } @templates ],
	[ names_in('src/model/*.c') ]);
