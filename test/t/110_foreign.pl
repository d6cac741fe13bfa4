#!/usr/bin/perl
# Sources and target partitions on two other servers, through postgres_fdw.
use strict;
use warnings FATAL => 'all';

use IncmodelRemote qw($COLUMNS create_near_source compare_twins compare_respelled register refused);
use IncmodelTest qw(new_node start_node sql messages_of equals_query rows_of run_counts);
use JSON::PP;
use Test::More;

my $node = start_node('local');
my %servers = map { $_ => new_node($_) } qw(east west);
my @adopt = (adopt => JSON::PP::true);

sql($node, 'CREATE EXTENSION postgres_fdw');
while (my ($name, $server) = each %servers)
{
	$server->append_conf('postgresql.conf', "timezone = 'Asia/Tokyo'\ndatestyle = 'SQL, DMY'");
	$server->start;
	sql($node, sprintf q{
		CREATE SERVER %1$s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%2$s', port '%3$d', dbname 'postgres');
		CREATE USER MAPPING FOR CURRENT_USER SERVER %1$s}, $name, $server->host, $server->port);
}

# The first two days are in the east, the next two in the west, and the rest here.
sub create_target
{
	my ($table) = @_;

	sql($_, "CREATE TABLE $table ($COLUMNS)") for values %servers;
	sql($node, qq{
		CREATE TABLE $table ($COLUMNS) PARTITION BY RANGE (ts);
		CREATE FOREIGN TABLE ${table}_east PARTITION OF $table FOR VALUES FROM (MINVALUE) TO ('2024-01-03')
			SERVER east OPTIONS (table_name '$table');
		CREATE FOREIGN TABLE ${table}_west PARTITION OF $table FOR VALUES FROM ('2024-01-03') TO ('2024-01-05')
			SERVER west OPTIONS (table_name '$table');
		CREATE TABLE ${table}_here PARTITION OF $table FOR VALUES FROM ('2024-01-05') TO (MAXVALUE)});
	return @adopt;
}

sql($servers{east}, "CREATE TABLE far_source ($COLUMNS)");
sql($node, "CREATE FOREIGN TABLE far_source ($COLUMNS) SERVER east");
create_near_source($node);
compare_twins($node, \&create_target);

is( sql($servers{west}, q{
		SELECT count(*) > 0, bool_and(ts >= '2024-01-03 UTC' AND ts < '2024-01-05 UTC') FROM far_merge}),
	't|t', 'rows whose time changed have moved to the right server');
like(
	sql($node, q{SELECT incmodel_explain('far_merge')}),
	qr/^Writer: SQL.*Remote SQL: [^\n]*WHERE [^\n]*ver >= 4/ms,
	'the watermark is applied by the server of the source');

# Foreign sources
register($node, 'marked', 'SELECT * FROM far_source', unique_key => 'id', watermark => 'ver');
like(messages_of($node, q{SELECT incmodel_run('marked')}), qr/WARNING: .*open on another server/,
	'a watermark without a lookback gets a warning');
register($node, 'streamed', q{SELECT * FROM {{ stream('far_source') }}}, strategy => 'append');
refused($node, q{SELECT incmodel_run('streamed')}, '0A000', 'far_source', 'a foreign table cannot be streamed');

# Failures
my $before = rows_of($node, 'far_merge');
my $mark = q{SELECT watermark_value FROM incmodel.models WHERE model = 'far_merge'};
sql($node, 'CALL change_sources(5)');
sql($node, q{BEGIN; SELECT incmodel_run('far_merge'); ROLLBACK});
is(rows_of($node, 'far_merge'), $before, 'a rollback undoes the writes on every server');

$servers{west}->stop;
refused($node, q{SELECT incmodel_run('far_merge')}, '08001', 'model "far_merge"', 'a run fails if a server is down');
$servers{west}->start;
is(rows_of($node, 'far_merge'), $before, 'and changes nothing');

# The servers commit one by one, in no fixed order, so each takes a turn at failing.
my $doubled = 0;
for my $round (6, 7)
{
	my $server = $servers{ $round == 6 ? 'east' : 'west' };
	my $old_mark = sql($node, $mark);

	sql($node, "CALL change_sources($round)");
	for my $name (qw(merge replace append))
	{
		sql($server, qq{
			CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no commit''; END';
			CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON far_$name INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION fail()});
		like(messages_of($node, "SELECT incmodel_run('far_$name')"), qr/ERROR: .*no commit/, "$name: a commit fails");
		is(sql($node, $mark), $old_mark, 'the watermark stays') if $name eq 'merge';
		sql($server, "DROP TRIGGER fail ON far_$name");
		if ($name eq 'merge' && sql($node, 'SELECT id FROM far_merge GROUP BY id HAVING count(*) > 1') ne '')
		{
			$doubled++;
			refused($node, q{SELECT incmodel_run('far_merge')},
				'23505', 'the target holds duplicate rows', 'merge: a row that moved only halfway stops the runs');
			sql($node, "CALL incmodel_full_refresh('${_}_merge')") for qw(far near);
		}
		sql($node, "SELECT incmodel_run('far_$name'); SELECT incmodel_run('near_$name')");
		equals_query($node, "far_$name", "TABLE near_$name", "$name: the target is right again");
	}
}
is($doubled, 1, 'one of those turns came after the other server had committed');

# No progress is taken from rows, which a failed commit may have left on some servers only.
for (
	[ marked_anew => { unique_key => 'id', watermark => 'ver' } ],
	[ batched_anew => { strategy => 'microbatch', event_time => 'ts', batch_size => 'year' } ])
{
	my ($name, $config) = @$_;
	my $run = "SELECT incmodel_run('$name')";

	register($node, $name, 'SELECT * FROM near_source', %$config, create_target($name));
	sql($node, "INSERT INTO $name SELECT * FROM near_source WHERE ts < '2024-01-03'");
	refused($node, $run, '55000', 'no record of', "$name: adopted rows are not trusted");
	sql($node, "CALL incmodel_full_refresh('$name')");
	equals_query($node, $name, 'TABLE near_source', "$name: a full refresh starts it");
	sql($node, "$run; DELETE FROM $name");
	refused($node, $run, '55000', 'was emptied', "$name: an emptied target needs another");
}
register($node, 'told', 'SELECT * FROM near_source', unique_key => 'id', watermark => 'ver', create_target('told'));
sql($node, q{
	INSERT INTO told SELECT * FROM near_source WHERE ver <= 3;
	SELECT incmodel_set_watermark('told', 3)});
sql($node, q{SELECT incmodel_run('told')});
equals_query($node, 'told', 'TABLE near_source', 'a watermark that was set by hand is trusted');

refused($node, q{SELECT FROM far_source LIMIT 1; SELECT incmodel_run('far_merge')},
	'25001', 'already used server "east"', 'a run does not go on from an older remote snapshot');
is(messages_of($node, q{SELECT incmodel_run('far_merge'); SELECT incmodel_run('far_merge')}),
	'', 'but a transaction can run one model twice');

# Moving an old partition of a built target to another server
register($node, 'aging', 'SELECT * FROM near_source', unique_key => 'id', watermark => 'ver',
	partition_by => { field => 'ts', granularity => 'day' });
sql($servers{west}, "CREATE TABLE aging_old ($COLUMNS)");
sql($node, qq{
	SELECT incmodel_run('aging');
	BEGIN;
	ALTER TABLE aging DETACH PARTITION aging_p20240101;
	CREATE FOREIGN TABLE aging_old PARTITION OF aging FOR VALUES FROM ('2024-01-01') TO ('2024-01-02') SERVER west;
	INSERT INTO aging SELECT * FROM aging_p20240101;
	DROP TABLE aging_p20240101;
	COMMIT;
	UPDATE near_source SET ver = 8, ts = ts + '1 day' WHERE id % 2 = 0;
	UPDATE near_source SET ver = 8, note = 'late' WHERE id % 3 = 0;
	SELECT incmodel_run('aging')});
equals_query($node, 'aging', 'TABLE near_source', 'a target follows after a partition has moved, and gets new ones');

register($node, 'shouted', 'SELECT * FROM near_source', unique_key => 'id', create_target('shouted'));
sql($node, q{
	CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note := upper(NEW.note); RETURN NEW; END';
	CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON shouted FOR EACH ROW EXECUTE FUNCTION shout();
	SELECT incmodel_run('shouted'), incmodel_run('shouted')});
equals_query($node, 'shouted', 'SELECT id, grp, ts, n, upper(note), doc, gone, ver FROM near_source',
	'a trigger on this server may change the values');

register($node, 'touched', 'SELECT * FROM near_source', unique_key => 'id', latest_by => 'ver', create_target('touched'));
sql($node, q{
	CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.ver := NEW.ver + 100; RETURN NEW; END';
	CREATE TRIGGER touch BEFORE UPDATE ON touched FOR EACH ROW EXECUTE FUNCTION touch();
	SELECT incmodel_run('touched'); UPDATE near_source SET note = 'touched'; SELECT incmodel_run('touched')});
equals_query($node, 'touched', 'SELECT id, grp, ts, n, note, doc, gone, ver + 100 FROM near_source',
	'and may raise the column that latest_by names');

# Many rows at once, some of them equal
register($node, 'many', q{
	SELECT i / 2 AS id, 1 AS grp, timestamptz '2024-01-01' + i / 2 % 6 * interval '1 day' AS ts,
		{{ var('n') }} AS n, NULL::text AS note, NULL::json AS doc, false AS gone, 1 AS ver
	FROM generate_series(1, 30000) i},
	materialized => 'table', create_target('many'));
sql($node, qq{SELECT incmodel_run('many', vars => '{"n": "$_"}')}) for '1.0', '1.00';
is(sql($node, 'SELECT n, count(*) FROM many GROUP BY n::text, n'), '1.00|30000', 'every row is replaced');

# What is refused
create_target('denied');
my @keyed = (@adopt, unique_key => 'id');
for (
	[ 'append without a watermark', 'SELECT * FROM near_source', @adopt, strategy => 'append' ],
	[
		'a query that reads its own target',
		'SELECT * FROM near_source WHERE ver > (SELECT coalesce(max(ver), 0) FROM {{ this }})', @keyed
	],
	[ 'a change of columns', 'SELECT *, 1 AS extra FROM near_source', @keyed, on_schema_change => 'append_new_columns' ],
	[ 'option incremental_predicates', 'SELECT * FROM near_source', @keyed, predicates => ['true'] ],
	[ 'option distribute_by', 'SELECT * FROM near_source', @keyed, distribute_by => 'id' ])
{
	my ($what, @model) = @$_;

	register($node, 'denied', @model);
	refused($node, q{SELECT incmodel_run('denied')}, '0A000', $what, "$what is refused");
}
is(sql($node, 'SELECT count(*) FROM denied'), 0, 'with nothing written');

# postgres_fdw would delete the row with that ctid from each remote partition.
sql($servers{east}, qq{
	DROP TABLE denied;
	CREATE TABLE denied ($COLUMNS) PARTITION BY HASH (id);
	CREATE TABLE denied_0 PARTITION OF denied FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE denied_1 PARTITION OF denied FOR VALUES WITH (MODULUS 2, REMAINDER 1)});
register($node, 'denied', 'SELECT * FROM near_source', @keyed);
run_counts($node, 'denied');
sql($node, q{UPDATE near_source SET note = 'changed' WHERE id % 10 = 0});
refused($node, q{SELECT incmodel_run('denied')}, '0A000', 'cannot tell the rows', 'so is a partitioned remote table');

# Nor may a row's new version take the ctid of the next row to change.
sql($node, q{DELETE FROM denied; SELECT incmodel_drop('denied')});
sql($servers{east}, qq{
	DROP TABLE denied;
	CREATE TABLE denied ($COLUMNS) PARTITION BY LIST (id);
	CREATE TABLE denied_1 PARTITION OF denied FOR VALUES IN (1);
	CREATE TABLE denied_2 PARTITION OF denied FOR VALUES IN (2);
	INSERT INTO denied (id, ts) VALUES (1, '2024-01-02 UTC'), (2, '2024-01-02 UTC');
	UPDATE denied SET note = '' WHERE id = 2});
register($node, 'denied', q{SELECT id, timestamptz '2024-01-02 UTC' AS ts, id::text AS note FROM generate_series(1, 2) id},
	@keyed);
sql($node, q{ALTER TABLE denied DROP grp, DROP n, DROP doc, DROP gone, DROP ver});
refused($node, q{SELECT incmodel_run('denied')}, '0A000', 'does not hold the values', 'which is noticed afterwards');

register($node, 'many', 'SELECT 1 AS id', materialized => 'view');
refused($node, q{CALL incmodel_full_refresh('many')}, '0A000', 'replacing the table', 'such a target does not become a view');

sql($servers{east}, 'CREATE TABLE rounded (id int, price numeric(6, 2))');
sql($node, q{
	CREATE TABLE prices AS SELECT 1 AS id, 1.25 AS price;
	CREATE TABLE rounded (id int, price numeric) PARTITION BY LIST (id);
	CREATE FOREIGN TABLE rounded_east PARTITION OF rounded DEFAULT SERVER east OPTIONS (table_name 'rounded')});
register($node, 'rounded', 'TABLE prices', @keyed);
sql($node, q{SELECT incmodel_run('rounded'); INSERT INTO prices VALUES (2, 1.255)});
refused($node, q{SELECT incmodel_run('rounded')}, '0A000', 'does not hold the values', 'a new value that would be rounded is refused');
is(sql($node, 'TABLE rounded'), '1|1.25', 'and not stored');
sql($node, q{
	CREATE FUNCTION keep_id() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := abs(NEW.id); RETURN NEW; END';
	CREATE TRIGGER keep_id BEFORE INSERT OR UPDATE ON rounded FOR EACH ROW EXECUTE FUNCTION keep_id()});
refused($node, q{SELECT incmodel_run('rounded')}, '0A000', 'does not hold the values', 'also behind a trigger for another column');
sql($node, 'DELETE FROM prices WHERE id = 2; UPDATE prices SET price = 1.255');
refused($node, q{SELECT incmodel_run('rounded')}, '0A000', 'does not hold the values', 'and in an update');

# No trigger here sees an edit on another server.
register($node, 'mended', 'TABLE near_source', track_changes => JSON::PP::true, create_target('mended'));
run_counts($node, 'mended');
like(sql($node, q{SELECT incmodel_explain('mended')}), qr/^Recomputes: nothing/m, 'a tracked target is left alone');
sql($servers{west}, q{UPDATE mended SET note = 'edited' WHERE id = (SELECT min(id) FROM mended)});
run_counts($node, 'mended');
equals_query($node, 'mended', 'TABLE near_source', 'until it is edited on another server');

compare_respelled($node, sub {
	my ($columns) = @_;

	sql($servers{east}, "CREATE TABLE respelled ($columns)");
	sql($node, qq{
		CREATE TABLE respelled ($columns) PARTITION BY LIST (id);
		CREATE FOREIGN TABLE respelled_east PARTITION OF respelled DEFAULT SERVER east OPTIONS (table_name 'respelled')});
	return @adopt;
});

$_->stop for $node, values %servers;
done_testing();
