#!/usr/bin/perl
# What only some versions of PostgreSQL allow.
use strict;
use warnings FATAL => 'all';

use IncmodelTest qw(start_node sql messages_of run_counts equals_query);
use Test::More;

my $node = start_node('main');
my $version = sql($node, 'SHOW server_version_num') / 10_000;
my $TRACKED = q{config => '{"track_changes": true}'};

sql($node, 'CREATE TABLE src AS SELECT id, id * 10 AS v FROM generate_series(1, 3) id; CREATE ROLE keeper');
my $maintain = q{SELECT incmodel_register('kept', 'TABLE src', 'id', config => '{"grants": {"maintain": ["keeper"]}}')};

if ($version < 16)
{
	sql($node, <<'SQL');
CREATE TABLE parted (id int, v int, twice int) PARTITION BY LIST (id);
CREATE TABLE only_part (id int, v int, twice int GENERATED ALWAYS AS (v * 2) STORED);
ALTER TABLE parted ATTACH PARTITION only_part DEFAULT;
SELECT incmodel_register('parted', 'TABLE src', strategy => 'append', watermark => 'id', on_schema_change => 'append_new_columns',
                         config => '{"adopt": true}');
SELECT incmodel_run('parted');
SQL
	equals_query($node, 'parted', 'SELECT *, v * 2 FROM src', q{a partition's own generated column is computed});
}

if ($version < 17)
{
	like(messages_of($node, $maintain), qr/ERROR:  0A000: .*maintain/, 'MAINTAIN is refused where there is none');
}
else
{
	is(sql($node, "$maintain; SELECT FROM incmodel_run('kept'); SELECT has_table_privilege('keeper', 'kept', 'MAINTAIN')") =~ s/\n//gr,
		't', 'option grants knows MAINTAIN');

	sql($node, <<"SQL");
SELECT incmodel_register('sums', 'SELECT id, sum(v) FROM src GROUP BY 1', $TRACKED), incmodel_run('sums');
SET event_triggers = off;
ALTER TABLE src ALTER v TYPE int USING v + 1;
SQL
	is(run_counts($node, 'sums') =~ s/ .*//r, 'incremental', 'a run after a rewrite that no event trigger saw');
	equals_query($node, 'sums', 'SELECT id, sum(v) FROM src GROUP BY 1', 'has the rewritten values');
}

if ($version >= 18)
{
	sql($node, <<"SQL");
CREATE TABLE priced (id int, net int, gross int GENERATED ALWAYS AS (net * 2) VIRTUAL);
INSERT INTO priced VALUES (1, 10), (2, 20);
SELECT incmodel_register('gross', 'SELECT id, gross FROM priced', $TRACKED), incmodel_run('gross');
ALTER TABLE priced ALTER gross SET EXPRESSION AS (net * 3);
SELECT incmodel_run('gross');
SQL
	equals_query($node, 'gross', 'VALUES (1, 30), (2, 60)', q{a tracked model follows a virtual column's expression});

	sql($node, <<'SQL');
CREATE TABLE unchecked AS SELECT 9 AS id, NULL::int AS v;
ALTER TABLE unchecked ADD NOT NULL v NOT VALID;
SELECT incmodel_register('unchecked', 'TABLE src', 'id',
    config => '{"adopt": true, "columns": [{"name": "v", "constraints": [{"type": "not_null"}]}]}');
SQL
	like(messages_of($node, q{SELECT incmodel_run('unchecked')}), qr/ERROR:  23502/, 'NOT VALID does not pass for a declared not_null');

	sql($node, <<'SQL');
SELECT incmodel_register('parent', 'TABLE src', config => '{"materialized": "table"}'), incmodel_run('parent');
ALTER TABLE parent ADD PRIMARY KEY (id);
CREATE TABLE child (id int REFERENCES parent NOT ENFORCED);
SELECT incmodel_register('parent', 'SELECT *, 1 AS more FROM src', config => '{"materialized": "table"}'), incmodel_run('parent');
SQL
	equals_query($node, 'parent', 'SELECT *, 1 FROM src', 'a foreign key that is NOT ENFORCED does not break a rebuild');
}

done_testing();
