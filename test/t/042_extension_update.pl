#!/usr/bin/perl
# What the last release stored opens whole: in place with ALTER EXTENSION UPDATE, and from its dump.
use strict;
use warnings FATAL => 'all';

use File::Compare qw(compare);
use IncmodelTest qw(new_node sql messages_of run_counts equals_query register_followers followers_follow);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'the last release is built from git, and this is no clone' if !$ENV{INCMODEL_RELEASE_INSTALL};

# One line for each thing that could depend on how the catalog came to be. Hidden state is no part of it.
my $CATALOG = <<'SQL';
WITH extension AS (SELECT * FROM pg_extension WHERE extname = 'incmodel'),
state AS (SELECT oid FROM pg_class WHERE relname ~ '^state_\d'),
member AS (SELECT classid, objid FROM pg_depend, extension e WHERE refobjid = e.oid AND deptype = 'e' AND objid NOT IN (TABLE state)),
relation AS (SELECT * FROM pg_class WHERE relnamespace = 'incmodel'::regnamespace AND oid NOT IN (TABLE state))
SELECT concat_ws(' ', pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name)) FROM member
UNION ALL SELECT concat_ws(' ', pg_get_functiondef(oid), proacl) FROM pg_proc, member WHERE oid = objid AND classid = tableoid
UNION ALL SELECT concat_ws(' ', relname, relkind, relpersistence, relreplident, reloptions, pg_get_viewdef(oid), pg_get_indexdef(oid),
                           ARRAY(SELECT a FROM aclexplode(relacl) a WHERE grantee <> relowner)) FROM relation
UNION ALL SELECT concat_ws(' ', relname, row_number() OVER (PARTITION BY attrelid ORDER BY attnum), attname,
                           format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull, attacl,
                           (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)))
          FROM pg_attribute JOIN relation r ON r.oid = attrelid WHERE attnum > 0 AND NOT attisdropped
UNION ALL SELECT concat_ws(' ', conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace = 'incmodel'::regnamespace
UNION ALL SELECT concat_ws(' ', evtname, evtevent, evtfoid::regproc, evtenabled, evttags) FROM pg_event_trigger
UNION ALL SELECT concat_ws(' ', 'dumps', dumped::regclass, condition) FROM extension, unnest(extconfig, extcondition) c (dumped, condition)
UNION ALL SELECT concat_ws(' ', 'schema', nspacl) FROM pg_namespace WHERE nspname = 'incmodel'
ORDER BY 1
SQL

my $MODELS = <<'SQL';
CREATE ROLE analyst;
CREATE ROLE reader;
GRANT CREATE ON SCHEMA public TO analyst;
SET ROLE analyst;
CREATE TABLE src AS SELECT id, date '2024-01-01' + id AS day, 1 AS v FROM generate_series(1, 5) id;
SELECT incmodel_register_macros('{% macro everything() %} SELECT * FROM {{ source("raw", "rows") }} {% endmacro %}');
SELECT incmodel_register_source('raw', 'rows', 'src');
SELECT incmodel_set_defaults('{"vars": {"least": 0}, "grants": {"select": ["reader", "public"]}}');
SELECT incmodel_register('merged', '{{ everything() }} WHERE id > {{ var("least") }}', 'id', watermark => 'id');
SELECT incmodel_register('appended', 'TABLE src', strategy => 'append', watermark => 'id');
SELECT incmodel_register('replaced', 'TABLE src', 'id', 'delete+insert', 'id');
SELECT incmodel_register('overwritten', 'TABLE src', strategy => 'insert_overwrite', watermark => 'id',
    config => '{"partition_by": {"field": "day", "data_type": "date", "granularity": "day"}}');
SELECT incmodel_register('batched', 'TABLE src', strategy => 'microbatch', config => '{"event_time": "day", "batch_size": "year"}');
SELECT incmodel_register('tracked', 'TABLE src', config => '{"track_changes": true}');
SELECT incmodel_register('tracked_total', 'SELECT v, count(*) FROM src GROUP BY 1', config => '{"track_changes": true}');
SELECT incmodel_register('copied', 'TABLE src', config => '{"materialized": "table",
    "post_hook": "CREATE INDEX IF NOT EXISTS copied_v ON {{ this }} (v)",
    "constraints": [{"type": "foreign_key", "columns": ["id"], "to": "ref(''ids'')", "to_columns": ["id"]}]}');
CREATE TABLE ids (id int PRIMARY KEY);
INSERT INTO ids SELECT generate_series(1, 9);
SELECT incmodel_register('viewed', 'TABLE src');
SELECT incmodel_register('inlined', 'TABLE src', config => '{"materialized": "ephemeral"}');
SELECT incmodel_register('inlining', 'SELECT * FROM {{ ref("inlined") }}');
SELECT incmodel_register('tracked_inlining', 'SELECT * FROM {{ ref("inlined") }}', config => '{"track_changes": true}');
CALL incmodel_build();
SELECT incmodel_register('unbuilt', 'TABLE src', 'id');
INSERT INTO src VALUES (6, '2024-02-01', 1);
RESET ROLE;

CREATE VIEW my_status AS SELECT model, owner FROM incmodel.models UNION ALL SELECT macro, owner FROM incmodel.macros;
CREATE TABLE events (id int PRIMARY KEY, kind text, v int);
INSERT INTO events VALUES (1, 'a', 1), (2, 'b', 2);
SQL

my $STORED = <<'SQL';
SELECT model, schema, target, owner, query, watermark_value, last_status FROM incmodel.models ORDER BY 1;
SELECT run_id, model, mode, status, rows_inserted, rows_updated, rows_deleted, rows_unchanged, duration, started_at,
       read_from, error, warnings, schema FROM incmodel.runs ORDER BY run_id;
SELECT * FROM incmodel.batches ORDER BY batch_start;
TABLE incmodel.macros;
TABLE incmodel.default_options;
SELECT * FROM my_status ORDER BY 1;
SQL

sub carries_on
{
	my ($node, $new_rows, $change_count) = @_;
	my $how = $node->name;

	like(messages_of($node, "CALL incmodel_full_refresh('$_')"), qr/ERROR: .*history/, "$how: $_ is known for a history")
	  for qw(events_audit keyed_log);
	is(run_counts($node, $_), "incremental +$new_rows ~0 -0", "$how: $_ loads just the new rows")
	  for qw(merged appended replaced overwritten tracked);
	is(run_counts($node, 'batched'), 'incremental +0 ~0 -0', "$how: batched does not redo its old windows");
	followers_follow($node, 'events', $change_count, $how);
	sql($node, 'CALL incmodel_build()');
	equals_query($node, $_, 'TABLE src', "$how: $_ is right")
	  for qw(merged appended replaced overwritten tracked copied viewed inlining tracked_inlining unbuilt);
	equals_query($node, 'tracked_total', 'SELECT v, count(*) FROM src GROUP BY 1', "$how: tracked_total is right");
	is(sql($node, 'SET ROLE reader; SELECT count(*) FROM merged'), 5 + $new_rows, "$how: the grants stand");
	is(sql($node, q{SELECT count(*) FROM pg_constraint WHERE conrelid = 'copied'::regclass AND contype = 'f'}),
		1, "$how: a declared constraint is there once");

	# The release's entries are gone, and a source with both kinds of consumer gets both kinds of entry.
	is(sql($node, 'CALL incmodel_build(); SELECT count(*) FROM incmodel.change_log'), 0, "$how: the log is empty");
	sql($node, q{INSERT INTO events VALUES (9, 'a', 9)});
	like(sql($node, q{SELECT incmodel_explain('events_tracked')}), qr/^Recomputes: only/m, "$how: the next change is followed");
	followers_follow($node, 'events', $change_count + 1, "$how, after another change");
	return;
}

my $old = new_node('release', install_path => $ENV{INCMODEL_RELEASE_INSTALL});
my $script = 'extension/incmodel--0.1.0.sql';
is(compare($old->config_data('--sharedir') . "/$script", "sql/$script"), 0, 'the released script is unchanged');

$old->start;
sql($old, "CREATE EXTENSION incmodel; $MODELS");
is(sql($old, q{SELECT extversion FROM pg_extension WHERE extname = 'incmodel'}), '0.1.0', 'the release has stored the models');
register_followers($old, 'events');
sql($old, q{SELECT incmodel_register('keyed_log', 'SELECT _change_id AS n, id FROM {{ stream("events") }}', 'n'), incmodel_run('keyed_log')});
sql($old, 'UPDATE events SET v = 3 WHERE id = 1; DELETE FROM events WHERE id = 2');
my $stored = sql($old, $STORED);
my $dump = $old->basedir . '/release.dump';
$old->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'pg_dump of the release');
$old->stop;

my $restored = new_node('restored');
$restored->start;
sql($restored, 'CREATE ROLE analyst; CREATE ROLE reader');
$restored->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'postgres', $dump ], 'a plain pg_restore');
is(sql($restored, $STORED), $stored, 'restored: all that was stored is there');
carries_on($restored, 1, 5);
my $fresh = sql($restored, $CATALOG);

for my $change (
	'ALTER TABLE incmodel.progress ALTER mark SET DEFAULT 1',
	'GRANT SELECT ON incmodel.definition TO PUBLIC',
	'ALTER EVENT TRIGGER incmodel_after_drop ENABLE',
	'ALTER FUNCTION incmodel_test(text) STRICT',
	'CREATE INDEX ON incmodel.run_log (status)')
{
	isnt(sql($restored, "BEGIN; $change; $CATALOG; ROLLBACK"), $fresh, "the comparison notices $change");
}

# The same files, under a server that finds the new library.
my $updated = PostgreSQL::Test::Cluster->new('updated');
rename $old->data_dir, $updated->data_dir or die "cannot move the data directory: $!\n";
$updated->append_conf('postgresql.conf', 'port = ' . $updated->port);
$updated->start;

is( messages_of(
		$updated, q{INSERT INTO src VALUES (7, '2024-02-02', 1)}, q{INSERT INTO events VALUES (3, 'c', 3)},
		'ALTER TABLE events ADD note text', 'ALTER TABLE events DROP note', 'CREATE TABLE spare (id int)',
		'ALTER TABLE spare ENABLE ROW LEVEL SECURITY', 'DROP TABLE spare', 'CREATE ROLE passer', 'DROP OWNED BY passer'),
	'', 'before the update, writers and DDL go on');
is(sql($updated, q{SELECT pending_changes FROM incmodel.models WHERE model = 'tracked'}), 2, 'and their changes are logged');

for my $statement (
	q{SELECT incmodel_register('new', 'SELECT 1')}, q{SELECT incmodel_set_watermark('merged', 1)},
	(map { "SELECT incmodel_$_('merged')" } qw(run drop compile explain test verify)),
	q{CALL incmodel_full_refresh('merged')}, 'CALL incmodel_build()', 'CALL incmodel_build_due()',
	q{SELECT incmodel_set_defaults('{}')}, q{SELECT incmodel_register_macros('')},
	q{SELECT incmodel_register_source('a', 'b', 'src')}, 'TABLE incmodel.dependencies', 'DROP OWNED BY analyst')
{
	like(messages_of($updated, $statement), qr/\AERROR:  55000: .*^HINT: .*ALTER EXTENSION incmodel UPDATE/ms,
		"before the update, $statement is refused");
}

sql($updated, 'ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO reader; ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO reader');
is(messages_of($updated, 'ALTER EXTENSION incmodel UPDATE'), '', 'the update is quiet');
is_deeply([ split /\n/, sql($updated, $CATALOG) ], [ split /\n/, $fresh ],
	'the updated catalog equals a fresh one, whatever the default privileges');
is(sql($updated, $STORED), $stored, 'updated: all that was stored is there');

# These come after the update, but before the tracked model has had a run in which to ask for packs.
sql($updated, q{UPDATE events SET kind = 'b' WHERE id = 3});
is(sql($updated, q{SELECT string_agg(model || ' ' || pending_changes, ', ' ORDER BY model) FROM incmodel.models WHERE model ~ '^events'}),
	'events_audit 4, events_mirror 4, events_tracked 4', 'updated: no pending change is lost');
carries_on($updated, 2, 8);

done_testing();
