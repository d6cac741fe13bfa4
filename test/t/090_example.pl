#!/usr/bin/perl
# Runs the commands of docs/example.md as they are printed.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(new_node sql equals_query);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('example');
$node->start;
local @ENV{qw(PGHOST PGPORT PGDATABASE PSQLRC)} = ($node->host, $node->port, 'postgres', '/dev/null');

sub execute
{
	my @command = @_;
	my ($out, $err) = ('', '');
	my $succeeded = IPC::Run::run(\@command, '<', \'', '>', \$out, '2>', \$err);
	return { succeeded => $succeeded, out => $out, err => $err };
}

# The worked example. These queries read only the sources, and share no text with the models.

my $customers = 'SELECT DISTINCT ON (c_custkey) c_custkey, c_name, c_mktsegment, c_version
	FROM raw.customer ORDER BY c_custkey, c_version DESC';
my $orders = 'SELECT o.*, sum(round(l_extendedprice - l_extendedprice * l_discount, 2)) AS total
	FROM raw.orders o JOIN raw.lineitem ON l_orderkey = o_orderkey GROUP BY o_orderkey';
my %wanted = (
	'shop.dim_customers' => $customers,
	'shop.bronze_orders' => $orders,
	'shop_gold.orders' => "SELECT o_orderkey, o_orderdate, o_orderstatus,
		CASE o_orderstatus WHEN 'F' THEN 'Fulfilled' ELSE 'Open' END, total, c_name, c_mktsegment
		FROM ($orders) o JOIN ($customers) c ON c_custkey = o_custkey",
	'shop_gold.daily_revenue' => "SELECT o_orderdate, o_orderstatus, count(*), sum(total) FROM ($orders) o GROUP BY 1, 2",
	'shop_gold.daily_events' => 'SELECT day, e_kind, sum(n), count(*) FROM (
		SELECT date(e_time) AS day, e_kind, count(*) AS n FROM raw.events GROUP BY 1, 2, e_custkey) e GROUP BY 1, 2');

my @blocks = slurp_file('docs/example.md') =~ /^```sh\n(.*?)^```\n\n```(?:text|mermaid)\n(.*?)^```$/msg;
is(scalar @blocks, 6, 'the page has three steps, each with its output');

for my $step ('first build', 'arrivals', 'corrections')
{
	my ($commands, $output) = splice @blocks, 0, 2;
	my $result = execute('bash', '-e', '-c', $commands);

	ok($result->{succeeded}, "$step: the commands succeed") or diag $result->{err};
	unlike($result->{err}, qr/error|warning|serially|in order/i, "$step: without a complaint");
	is($result->{out} =~ s/ +$//mgr =~ s/.*^Build of [^\n]*\n//msr =~ s/\n+\z/\n/r,
		$output, "$step: the last command prints what the page shows");
	equals_query($node, $_, $wanted{$_}, "$step: $_ is right") for sort keys %wanted;
}

my $state = 'SELECT model, changed_at, watermark_value, target::regclass::oid FROM incmodel.models ORDER BY 1';
my $before = sql($node, $state);
like(
	execute(qw(incmodel deploy docs/example --schema shop))->{out},
	qr/\ADeployed .* 0 nodes new, changed or gone, 0 errors, 0 warnings/,
	'a second deploy has nothing to say');
is(sql($node, $state), $before, 'and changes nothing');

$node->stop;
done_testing();
