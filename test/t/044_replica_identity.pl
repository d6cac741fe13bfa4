#!/usr/bin/perl
# A subscriber whose tables come from a dump of the schema follows every target, or the run is refused.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(new_node start_node sql messages_of equals_query);
use PostgreSQL::Test::Utils;
use Test::More;

my $publisher = start_node('publisher', allows_streaming => 'logical');
my $subscriber = new_node('subscriber');
my @models = qw(documents primary_keyed listed generated);

sql($publisher, <<'SQL');
CREATE TABLE src AS SELECT id, 1 AS v, json_build_object('id', id) AS doc FROM generate_series(1, 3) id;
SELECT incmodel_register('documents', 'TABLE src', 'id', config => '{"delete_when": "v < 0"}');
SELECT incmodel_register('primary_keyed', 'SELECT * FROM src WHERE v > 0',
    config => '{"materialized": "table", "constraints": [{"type": "primary_key", "columns": ["id"]}]}');
SELECT incmodel_register(name, 'SELECT id, v, 0 AS private FROM src', 'id',
    config => '{"delete_when": "v < 0", "on_schema_change": "append_new_columns"}') FROM unnest('{listed,generated}'::text[]) name;
SELECT incmodel_register('keyless', 'TABLE src', config => '{"materialized": "table"}');
SELECT incmodel_register('unpublished', 'TABLE src', 'id');
CALL incmodel_build();
ALTER TABLE generated ADD twice int GENERATED ALWAYS AS (v * 2) STORED;
SQL

my $schema = $publisher->basedir . '/schema.sql';
$publisher->command_ok([ 'pg_dump', '-s', '-f', $schema, (map { ('-t', $_) } @models, 'keyless'), 'postgres' ], 'dump of the schema');
$subscriber->start;
sql($subscriber, slurp_file($schema) . 'ALTER TABLE public.listed DROP private');
sql($publisher, 'CREATE PUBLICATION some_tables FOR TABLE documents, primary_keyed, listed (id, v), generated, keyless');
my $connection = $publisher->connstr . ' dbname=postgres';
sql($subscriber, "CREATE SUBSCRIPTION copy CONNECTION '$connection' PUBLICATION some_tables");
$subscriber->wait_for_subscription_sync;

sub follows
{
	my ($name) = @_;

	$publisher->wait_for_catchup('copy');
	equals_query($subscriber, "(SELECT id, v FROM $_)", 'VALUES (1, 2), (3, 1)', "$name: $_") for @models;
	return;
}

sql($publisher, 'UPDATE src SET v = 2 WHERE id = 1; UPDATE src SET v = -1 WHERE id = 2');
# These were published by whole rows, which is all that the subscriber's tables are ready for.
for my $model ('listed', sql($publisher, 'SHOW server_version_num') >= 180_000 ? 'generated' : ())
{
	like(messages_of($publisher, "SELECT incmodel_run('$model')"), qr/ERROR:  55000: .*leaves out.*^HINT: .*primary key/ms,
		"$model does not switch to a key that the subscriber may lack");
	sql($subscriber, "ALTER TABLE $model ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT");
	sql($publisher, "ALTER TABLE $model ADD PRIMARY KEY (id)");
}
sql($publisher, "SELECT incmodel_run('$_')") for @models;
follows('an update and a delete');
sql($publisher, "CALL incmodel_full_refresh('documents')");
follows('a full refresh');

like(messages_of($publisher, q{SELECT incmodel_run('keyless')}), qr/ERROR:  55000: .*column "doc" has type json.*^HINT: .*primary key/ms,
	'without a key, rows that cannot be compared are not changed');

sql($publisher, 'INSERT INTO src VALUES (NULL, 1)');
like(messages_of($publisher, q{SELECT incmodel_run('documents')}), qr/ERROR:  55000: .*never be NULL/s, 'nor is a NULL key published');
follows('after the refusals');
sql($publisher, q{SELECT incmodel_run('unpublished')});
equals_query($publisher, 'unpublished', 'TABLE src', 'a table that is not published takes the NULL key');

sql($subscriber, 'DROP SUBSCRIPTION copy');
sql($publisher, <<'SQL');
SELECT incmodel_register('later', 'SELECT id, v, 0 AS private FROM src WHERE id > 0', 'id'), incmodel_run('later');
CREATE PUBLICATION unsubscribed FOR TABLE later (id, v);
UPDATE src SET v = 7;
SELECT incmodel_run('later');
SQL
equals_query($publisher, 'later', 'SELECT id, 7, 0 FROM src WHERE id > 0', 'while nothing subscribes, the key takes over by itself');

done_testing();
