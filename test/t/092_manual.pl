#!/usr/bin/perl
# Runs the examples of the manual, each page in a database of its own, and checks the links.
#
# A block of sql or sh is run, and must neither fail nor warn. If a block of text or mermaid comes
# right after it, its output must end with that text. A text that starts with ERROR or WARNING is
# instead the beginning of the complaint that is expected. A block of jinja must register as a model.
#
# A page can say "<!-- The test starts this page from the worked example. -->", and a block can
# follow "<!-- The test does not run this block, which needs ... -->".
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use IncmodelTest qw(new_node sql);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my @psql = qw(psql -X -q -v ON_ERROR_STOP=1 -v SHOW_CONTEXT=never -P footer=off);

# 090_example.pl runs the first of these, and the others are not about using incmodel.
my %is_not_run = map { ("docs/$_.md" => 1) } qw(example performance architecture);

sub blocks_of
{
	my ($page) = @_;
	my $text = slurp_file($page);
	my @blocks;

	while ($text =~ /(<!--\ The\ test\ does\ not\ run[^\n]*\n\n)? ^```(sql|sh|jinja)\n(.*?)^```\n
		(?:\n```(?:text|mermaid)\n(.*?)^```\n)?/msgx)
	{
		next if defined $1;
		my %block = (language => $2, code => $3, shown => $4);
		my $line = 1 + (substr($text, 0, $-[2]) =~ tr/\n//);
		push @blocks, { %block, place => "$page:$line" };
	}
	return @blocks;
}

sub execute
{
	my ($block) = @_;
	my $register = "BEGIN; SELECT incmodel_register('fragment', :'model'); ROLLBACK;";
	my %command = (
		sql => [ \@psql, \$block->{code} ],
		sh => [ [ 'bash', '-e', '-c', $block->{code} ], \'' ],
		jinja => [ [ @psql, '-v', "model=$block->{code}" ], \$register ]);
	my ($arguments, $input) = @{ $command{ $block->{language} } };
	my ($out, $err) = ('', '');
	my $succeeded = IPC::Run::run($arguments, '<', $input, '>', \$out, '2>', \$err);

	return ($succeeded, $out =~ s/ +$//mgr =~ s/^\(\d+ rows?\)\n//mgr =~ s/\n+\z/\n/r, $err =~ s/^psql:\S+ //mgr);
}

sub check_block
{
	my ($block) = @_;
	my ($place, $shown) = ($block->{place}, $block->{shown} // '');
	my ($succeeded, $out, $err) = execute($block);

	if ($shown =~ /\A(ERROR|WARNING):/)
	{
		is(!$succeeded, $1 eq 'ERROR', "$place fails only if an error is shown") or diag $err;
		like($err, qr/^\Q$shown\E/m, "$place complains as shown");
		return;
	}

	ok($succeeded && $err !~ /warning:/i, "$place runs without a complaint") or diag $err;
	like("\n$out", qr/\n\Q$shown\E\z/, "$place prints what is shown") if $shown ne '';
	return;
}

sub check_examples
{
	my ($node, $page) = @_;
	my @blocks = blocks_of($page);
	my $database = $page =~ s/\W/_/gr;

	return if !@blocks;
	if (slurp_file($page) =~ /<!-- The test starts this page from the worked example/)
	{
		unshift @blocks, (blocks_of('docs/example.md'))[0];
	}

	sql($node, qq{CREATE DATABASE "$database"});
	local @ENV{qw(PGHOST PGPORT PGDATABASE PSQLRC)} = ($node->host, $node->port, $database, '/dev/null');
	$node->safe_psql($database, 'CREATE EXTENSION incmodel') if $blocks[0]{code} !~ /CREATE EXTENSION/;
	check_block($_) for @blocks;
	return;
}

sub prose_of
{
	my ($page) = @_;
	return slurp_file($page) =~ s/^```.*?^```$//msgr;
}

# An anchor is made from a heading as GitHub makes it.
sub link_works
{
	my ($page, $link) = @_;
	my ($path, $anchor) = split /#/, $link;
	my $file = $path eq '' ? $page : dirname($page) . "/$path";

	return 0 if !-e $file;
	return 1 if !defined $anchor;
	return scalar grep { $anchor eq (lc($_) =~ s/[^\w -]//gr =~ tr/ /-/r) } prose_of($file) =~ /^#+ (.*)/mg;
}

my $node = new_node('manual');
$node->start;
check_examples($node, $_) for grep { !$is_not_run{$_} } 'README.md', glob 'docs/*.md';
$node->stop;

for my $page (glob '*.md docs/*.md src/*/README.md')
{
	my @links = grep { !/^https?:/ } prose_of($page) =~ /\]\(([^)\s]+)\)/g;

	is(join(' ', grep { !link_works($page, $_) } @links), '', "the links of $page work");
}

done_testing();
