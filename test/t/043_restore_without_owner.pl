#!/usr/bin/perl
# pg_restore --no-owner, where roles of the dump do not exist.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(start_node sql messages_of run_counts equals_query);
use Test::More;

my $node = start_node('main');
my $dump = $node->basedir . '/dump';

sub restore_without
{
	my ($roles) = @_;
	$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'dump');
	$node->safe_psql('template1', "DROP DATABASE postgres; CREATE DATABASE postgres; DROP ROLE $roles");
	$node->command_ok([ 'pg_restore', '--no-owner', '--no-acl', '--exit-on-error', '-d', 'postgres', $dump ],
		"restore without $roles");
	return;
}

sub project_of
{
	my ($role, $factor) = @_;
	return <<"SQL";
CREATE ROLE $role;
SET ROLE $role;
SELECT incmodel_register_macros('{% macro factor() %} $factor {% endmacro %} {% macro one() %} 1 {% endmacro %}');
SELECT incmodel_register_source('raw', 'rows', 'src');
SELECT incmodel_set_defaults('{"vars": {"least": 0}}');
SELECT incmodel_register('of_$role', 'SELECT id, id * {{ factor() }} AS v FROM {{ source("raw", "rows") }}
    WHERE id > {{ var("least") }}', 'id', watermark => 'id');
SELECT incmodel_run('of_$role');
SELECT incmodel_register('unbuilt_of_$role', 'TABLE src', 'id');
RESET ROLE;
SQL
}

my $OPEN = 'GRANT CREATE ON SCHEMA public TO PUBLIC; GRANT SELECT ON src TO PUBLIC;';
sql($node, "CREATE TABLE src AS SELECT generate_series(1, 3) AS id; $OPEN" . project_of('gone', 2) . <<'SQL');
CREATE ROLE reader;
SELECT incmodel_register('own', 'TABLE src', 'id', config => '{"grants": {"select": ["reader"]}}');
SELECT incmodel_run('own');
INSERT INTO src VALUES (4);
SQL
restore_without('gone, reader');

is(sql($node, 'SELECT model, owner = current_user FROM incmodel.models ORDER BY 1'),
	"of_gone|t\nown|t\nunbuilt_of_gone|t", 'every model is there, and belongs to whoever restored it');
is(run_counts($node, 'of_gone'), 'incremental +1 ~0 -0', 'with its mark, macros, source and defaults');
equals_query($node, 'of_gone', 'SELECT id, id * 2 FROM src', 'and the right rows');
is(run_counts($node, 'unbuilt_of_gone'), 'initial +4 ~0 -0', 'an unbuilt model builds');
sql($node, q{SELECT incmodel_register('own', 'TABLE src', 'id')});
is(run_counts($node, 'own'), 'incremental +1 ~0 -0', 'a model whose grantee is missing goes on');

sql($node, $OPEN . project_of('rival', 3));
restore_without('rival');
like(messages_of($node, q{SELECT incmodel_run('of_rival')}), qr/two versions of macro factor.*^HINT: .*incmodel_register_macros/ms,
	'where two roles had different macros of one name, neither is picked');
sql($node, q{SELECT incmodel_register_macros('{% macro factor() %} 3 {% endmacro %}'); INSERT INTO src VALUES (5)});
is(run_counts($node, 'of_rival'), 'incremental +1 ~0 -0', 'the hint works, and what they had alike is no conflict');
equals_query($node, 'of_rival', 'SELECT id, id * 3 FROM src', 'rows after the conflict');

done_testing();
