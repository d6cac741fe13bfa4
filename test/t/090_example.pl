#!/usr/bin/perl
# Runs the commands of docs/example.md as they are printed, and tries docs/deploy on awkward folders.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use File::Path qw(make_path);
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
	'staging.dim_customers' => $customers,
	'staging.bronze_orders' => $orders,
	'gold.orders' => "SELECT o_orderkey, o_orderdate, o_orderstatus, total, c_name, c_mktsegment
		FROM ($orders) o JOIN ($customers) c ON c_custkey = o_custkey",
	'gold.daily_revenue' => "SELECT o_orderdate, o_orderstatus, count(*), sum(total) FROM ($orders) o GROUP BY 1, 2",
	'gold.daily_events' => 'SELECT day, e_kind, sum(n), count(*) FROM (
		SELECT date(e_time) AS day, e_kind, count(*) AS n FROM raw.events GROUP BY 1, 2, e_custkey) e GROUP BY 1, 2');

my @blocks = slurp_file('docs/example.md') =~ /^```sh\n(.*?)^```\n\n```text\n(.*?)^```$/msg;
is(scalar @blocks, 6, 'the page has three steps, each with its output');

for my $step ('first build', 'arrivals', 'corrections')
{
	my ($commands, $output) = splice @blocks, 0, 2;
	my $result = execute('bash', '-e', '-c', $commands);

	ok($result->{succeeded}, "$step: the commands succeed") or diag $result->{err};
	unlike($result->{err}, qr/ERROR|WARNING|serially|in order/, "$step: without a complaint");
	is($result->{out} =~ s/ +$//mgr, "$output\n", "$step: they print what the page shows");
	equals_query($node, $_, $wanted{$_}, "$step: $_ is right") for sort keys %wanted;
}

my $state = 'SELECT model, changed_at, watermark_value, target::regclass::oid FROM incmodel.models ORDER BY 1';
my $before = sql($node, $state);
is_deeply(
	execute('docs/deploy', 'docs/example'),
	{ succeeded => 1, out => '', err => '' },
	'a second deploy is silent');
is(sql($node, $state), $before, 'and changes nothing');

# Deploying, as a role that cannot read the server's files.

sql($node, 'CREATE ROLE deployer LOGIN; CREATE SCHEMA deployer AUTHORIZATION deployer');
my $odd = qq{it's "a" \\b :c :'d' \$e `f` *;\n\xc3\xa9};
my $folder = PostgreSQL::Test::Utils::tempdir() . "/$odd";

sub put
{
	my ($path, $contents) = @_;
	make_path(dirname("$folder/$path"));
	unlink "$folder/$path";
	append_to_file("$folder/$path", $contents);
	return;
}

sub deploy
{
	return execute('docs/deploy', $folder, '-U', 'deployer');
}

sub hex_of
{
	my ($expression, $rest) = @_;
	return sql($node, "SELECT encode(convert_to($expression, 'UTF8'), 'hex') $rest");
}

like(deploy()->{err}, qr/has no folder named models/, 'a wrong folder is refused');

my $bom = "\xef\xbb\xbf";
my $query = "SELECT \$x\$$odd\r\n\\q\r\n\$x\$ AS text, {{ twice(var('n')) }} AS n; -- end\r\n\r\n";
put('project.sql', qq{${bom}SELECT incmodel_set_defaults('{"vars": {"n": 21}}');\r\n});
put("macros/$odd/$odd.sql", "$bom\{% macro twice(x) %}\r\n2 * {{ x }}\r\n{% endmacro %}\r\n");
put("models/$odd/-deep/$odd.sql", $bom . $query);
put('models/Plain.v2.sql', 'SELECT 1 AS one');
put('models/.hidden.sql', 'no model');
put('models/schema.yml', 'version: 2');

is_deeply(
	deploy(),
	{ succeeded => 1, out => '', err => "deploy: models/schema.yml is not read\n" },
	'any characters can be in paths and contents');
unlink "$folder/models/schema.yml";

my $odd_model = q{FROM incmodel.models WHERE model LIKE 'it%'};
is(hex_of('model', $odd_model), unpack('H*', $odd), 'the file name is the name');
is(hex_of('query', $odd_model), unpack('H*', $query), 'the contents arrive unchanged');
sql($node, 'SET ROLE deployer; CALL incmodel_build()');
is( hex_of('text || n', 'FROM ' . sql($node, "SELECT target $odd_model")),
	unpack('H*', "$odd\n\\q\n42"),
	'the model has the macro and the default');

# Each of these comes after a changed macro and a changed model.
put('macros/a.sql', '{% macro added() %}{% endmacro %}');
put('models/Plain.v2.sql', 'SELECT 2 AS two');
put('models/zz.sql', '{{ never reached');
my $stored = 'SELECT query FROM incmodel.models UNION ALL SELECT source FROM incmodel.macros ORDER BY 1';
$before = sql($node, $stored);

for my $case (
	[ 'macros/z.sql', '{% macro m( %}', qr/line 1/ ],
	[ 'models/z/template.sql', "SELECT\n{{ 1 + }}", qr/line 2/ ],
	[ q{models/z/it's: \\ sql.sql}, 'SELEC 1', qr/syntax error/ ],
	[ 'models/z/empty.sql', '', qr/model "empty"/ ],
	[ 'models/z/latin1.sql', "SELECT '\xe9'", qr/invalid byte sequence/ ],
	[ 'models/z/nul.sql', "SELECT 1\0 + 1", qr/invalid byte sequence/ ],
	[ 'models/z/Plain.v2.sql', 'SELECT 3', qr/one_file_per_model/ ])
{
	my ($path, $contents, $cause) = @$case;
	put($path, $contents);
	my $result = deploy();
	unlink "$folder/$path";

	ok(!$result->{succeeded}, "$path fails the deploy");
	like($result->{err}, qr/\Apsql:\Q$path\E:1: ERROR: .*$cause/, 'the error has the file and the cause');
	unlike($result->{err}, qr/zz/, 'nothing further is tried');
	is(sql($node, $stored), $before, 'nothing is kept');
}
unlink "$folder/models/zz.sql";

symlink 'nowhere', "$folder/models/z/broken.sql" or die "could not make a link: $!\n";
my $result = deploy();
ok(!$result->{succeeded}, 'a file that cannot be read fails the deploy');
like($result->{err}, qr{models/z/broken\.sql}, 'and is named');
is(sql($node, $stored), $before, 'nothing is kept');
unlink "$folder/models/z/broken.sql";

unlink "$folder/models/$odd/-deep/$odd.sql";
$result = deploy();
is(sql($node, "SELECT count(*) $odd_model"), 1, 'a model outlives its file');
sql($node, $result->{out});
is( sql($node, 'SELECT owner = \'deployer\', count(*), min(query) FILTER (WHERE owner = \'deployer\')
		FROM incmodel.models GROUP BY 1 ORDER BY 1'),
	"f|5|\nt|1|SELECT 2 AS two",
	'the printed statements drop that model, and no other');

done_testing();
