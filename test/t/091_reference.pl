#!/usr/bin/perl
# docs/reference.md has every routine, view column, setting and option of the extension and its client.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(start_node sql);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('reference');
my %section = slurp_file('docs/reference.md') =~ /^## ([^\n]+)\n(.*?)(?=^## |\z)/msg;

sub lines_of
{
	my ($query) = @_;
	my @lines = split /\n/, sql($node, $query);
	die "nothing comes of: $query\n" if !@lines;
	return @lines;
}

sub names_all
{
	my ($text, $what, @names) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join(', ', grep { $text !~ /`\Q$_\E`/ } @names), '', "it names every $what");
}

is_deeply(
	[ sort map { s/ ?\[|\]//gr } $section{Routines} =~ /^\| `(?:CALL )?(incmodel_\w+\(.*?\))`/mg ],
	[
		sort(lines_of(q{
			SELECT format('%s(%s)', proname, array_to_string(proargnames[:pronargs], ', '))
			FROM pg_proc WHERE pronamespace = 'public'::regnamespace}))
	],
	'the routines and their arguments');

my $columns = "SELECT attname FROM pg_attribute WHERE attnum > 0 AND attrelid = 'incmodel.%s'::regclass";
names_all($section{Routines}, 'column of a result', lines_of(sprintf $columns, 'run_result'));

for my $view (lines_of("SELECT relname FROM pg_class WHERE relnamespace = 'incmodel'::regnamespace
	AND relkind = 'v' AND has_table_privilege('public', oid, 'SELECT')"))
{
	my ($table) = $section{Views} =~ /^### incmodel\.$view\n(.*?)(?=^#|\z)/ms;
	my $own = sprintf "$columns EXCEPT $columns AND '%s' = 'runs'", $view, 'run_result', $view;

	names_all($table // '', "column of $view", lines_of($own));
}

names_all($section{Settings}, 'setting',
	lines_of("LOAD 'incmodel'; SELECT name FROM pg_settings WHERE name LIKE 'incmodel.%'"));

my @options = slurp_file('src/model/options.c') =~ /^\t\{"([\w-]+)", OPTION_(?!FOREIGN)/mg;
cmp_ok(scalar @options, '>', 30, 'the table of options was found');
names_all($section{Options}, 'option', @options);

my @choices = slurp_file('src/model/options.c') =~ /^\t\{"([\w+]+)", (?:MATERIALIZED|STRATEGY|HARD_DELETES)_/mg;
cmp_ok(scalar @choices, '>', 10, 'the choices were found');
names_all($section{Options}, 'materialization and strategy', @choices);

my ($help) = run_command([qw(incmodel --help)]);
my @flags = $help =~ /^ +(?:-\w, )?(--[\w-]+)/mg;
cmp_ok(scalar @flags, '>', 10, "the client's options were found");
names_all($section{'The client'}, 'option of the client', @flags);
like($section{'The client'}, qr/^\| `\Q$_\E\b/m, "it has $_") for $help =~ /^  (incmodel \w+)/mg;

$node->stop;
done_testing();
