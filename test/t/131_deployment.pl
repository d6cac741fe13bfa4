#!/usr/bin/perl
# The client and the server together, and a deployment's way through pg_dump.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use File::Path qw(make_path);
use IncmodelTest qw(start_node sql rows_of);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('deployment');
my $odd = qq{it's "a" \\b :c \$d `e` *; \xc3\xa9};
my $folder = PostgreSQL::Test::Utils::tempdir() . "/$odd";

local @ENV{qw(SHOP_REGION DBT_ENV_SECRET_KEY UNASKED)} = qw(north hunter2 hunter3);

sub put
{
	my (%files) = @_;

	for my $path (keys %files)
	{
		make_path(dirname("$folder/$path"));
		unlink "$folder/$path";
		append_to_file("$folder/$path", $files{$path}) if defined $files{$path};
	}
	return;
}

# Returns the exit status, and all that was printed.
sub incmodel
{
	my ($server, $command, @options) = @_;
	my $output = '';

	IPC::Run::run([ 'incmodel', $command, $folder, '-d', $server->connstr('postgres'), '-U', 'ann', @options ],
		'<', \'', '>&', \$output);
	return ($? >> 8) . "\n$output";
}

sql($node, <<'SQL');
CREATE ROLE ann LOGIN;
GRANT CREATE ON DATABASE postgres TO ann;
SET ROLE ann;
CREATE SCHEMA raw;
CREATE TABLE raw.orders (id int PRIMARY KEY, code text, amount int);
INSERT INTO raw.orders VALUES (1, '007', 10), (2, '008', 20);
SQL

put('dbt_project.yml' => "name: shop\nvars: {factor: 2}\nmodels:\n  +materialized: table\n  +track_changes: true\n",
	'packages.yml' => "packages:\n  - package: someone/tools\n",
	'dbt_packages/tools/dbt_project.yml' => "name: tools\n",
	'dbt_packages/tools/macros/scaled.sql' => "{% macro scaled(x) %}{{ x }} * {{ var('factor') }}{% endmacro %}",
	'seeds/codes.csv' => "\xef\xbb\xbfcode,name\r\n007,Zo\xc3\xab\r\n008,5\" pipe\r\n\r\n",
	'models/totals.sql' => "\xef\xbb\xbfselect name, sum({{ tools.scaled('amount') }}), '{{ env_var('SHOP_REGION') }}' as region\r\n"
	  . "from {{ source('raw', 'orders') }} join {{ ref('codes') }} using (code) group by 1\r\n",
	"models/$odd/$odd.sql" => "-- DBT_ENV_SECRET_KEY: {# env_var('DBT_ENV_SECRET_KEY') #}\nselect 1 as one",
	'tests/positive.sql' => "select * from {{ ref('totals') }} where sum < 0",
	'models/properties.yml' => <<'YAML');
sources:
  - {name: raw, tables: [{name: orders}]}
snapshots:
  - name: history
    relation: source('raw', 'orders')
    config: {unique_key: id, strategy: check, check_cols: all, hard_deletes: invalidate, track_changes: true}
YAML

like(incmodel($node, qw(deploy --schema prod --check)), qr/\A0\n.*^models\/totals.sql: new$/ms, 'a check says what is new');
is(sql($node, "SELECT to_regnamespace('prod')"), '', 'and changes nothing');

like(incmodel($node, qw(build --schema prod)), qr/\A0\n/, 'prod builds');
like(incmodel($node, qw(build --schema dev --vars), 'factor: 3'), qr/\A0\n/, 'and so does dev');
is(rows_of($node, 'prod.totals'), qq{("5"" pipe",40,north)\n(Zo\xc3\xab,20,north)}, 'with its package, seed and environment');
is(sql($node, 'SELECT sum(sum) FROM dev.totals'), 90, 'dev has its own vars');
is(sql($node, "SELECT count(*) FROM pg_tables WHERE tablename = \$x\$$odd\$x\$"), 2, 'a file name stays text');

my $stored = 'SELECT schema, model, query, changed_at FROM incmodel.models ORDER BY 1, 2';
my $before = sql($node, $stored);
my %broken = (
	'models/broken.yml' => "models:\n  - name: a\n   name: b\n",
	'models/jinja.sql' => "select\n{{ 1 + }}",
	'models/latin1.sql' => "select\n\n'\xe9'",
	'seeds/open.csv' => "a\n1\n\"2\n");
put(%broken, 'models/fine.sql' => 'select 1 as one');
is_deeply(
	[ sort(incmodel($node, qw(build --schema prod)) =~ /(\A\d+$|^\S+:\d+)/mg) ],
	[qw(1 models/broken.yml:3 models/jinja.sql:2 models/latin1.sql:3 seeds/open.csv:3)],
	'all problems come at once, with file and line');
is(sql($node, $stored), $before, 'and nothing is changed');
put(map { $_ => undef } keys %broken, 'models/fine.sql');

# The dump is taken with changes pending.
sql($node, 'UPDATE raw.orders SET amount = 11 WHERE id = 1');
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump.sql';
command_ok([ 'pg_dump', '-f', $dump, '-d', $node->connstr('postgres') ], 'pg_dump');
unlike(slurp_file($dump), qr/hunter/, 'no secret is stored, nor a variable that no file names');

my $restored = start_node('restored');
sql($restored, 'CREATE ROLE ann LOGIN; GRANT CREATE ON DATABASE postgres TO ann');
command_ok([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', $dump, '-d', $restored->connstr('postgres') ], 'the restore');

sql($restored, 'DELETE FROM raw.orders WHERE id = 2; SET ROLE ann; CALL incmodel_build()');
is(sql($restored, 'SELECT p.sum, d.sum FROM prod.totals p, dev.totals d'), '22|33', 'both build without their files');
is(sql($restored, 'SELECT id, amount, dbt_valid_to IS NULL FROM prod.history ORDER BY 1, 2'),
	"1|10|f\n1|11|t\n2|20|f", 'the snapshot goes on');
like(incmodel($restored, qw(deploy --schema prod)), qr/\A0\nDeployed .* 0 nodes new/, 'a deploy finds nothing changed');

sql($restored, 'UPDATE raw.orders SET amount = -1');
like(incmodel($restored, qw(build --schema prod)), qr/\A1\n.*test positive has 1 failure/s, 'a failed test fails the build');
is(sql($restored, 'SELECT sum FROM prod.totals'), 22, 'and its rows are not kept');

$_->stop for $node, $restored;
done_testing();
