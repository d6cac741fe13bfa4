#!/usr/bin/perl
# The routines on a standby, and every kind of model in faults.sql once that is promoted.
use strict;
use warnings FATAL => 'all';

use IncmodelFaults qw(build_models flaws_query);
use IncmodelTest qw(start_node sql messages_of run_counts);
use PostgreSQL::Test::Cluster;
use Test::More;

my $primary = start_node('primary', allows_streaming => 1);
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;
build_models($primary);

# One window of "halted" fails, and "follower" has yet to load its first from an unlogged model.
sql($primary, <<'SQL');
\set daily '{"strategy": "microbatch", "event_time": "day", "batch_size": "day", "lookback": 0}'
CREATE TABLE days AS SELECT current_date - g AS day, g - 2 AS divisor FROM generate_series(1, 4) g;
SELECT incmodel_register_source('app', 'days', 'days', event_time => 'day'),
       incmodel_register_macros('{% macro share() %} 12 / divisor AS share {% endmacro %}');
CALL define('halted', 'SELECT day, {{ share() }} FROM {{ source("app", "days") }}', :'daily',
            'SELECT day, 12 / divisor FROM days');

CALL define('unlogged_batched', 'SELECT day FROM days', jsonb :'daily' || '{"unlogged": true}');
SELECT incmodel_register('unlogged_' || model_name, query, config => arguments || '{"unlogged": true}')
FROM incmodel.definition WHERE model_name IN ('merged', 'appended', 'tracked', 'mirror');
INSERT INTO expectations SELECT 'unlogged_' || model, replace(held, model, 'unlogged_' || model), wanted
FROM expectations WHERE model IN ('merged', 'appended', 'tracked', 'mirror');
SELECT incmodel_run(model) FROM incmodel.models WHERE model ~ '^(unlogged|halted)';
CALL define('follower', 'TABLE {{ ref("unlogged_batched") }}', jsonb :'daily' || jsonb_build_object('begin', current_date - 3),
            'SELECT day FROM days');
SELECT incmodel_run('follower');
SELECT incmodel_register(model, query, config => jsonb :'daily' || jsonb_build_object('begin', current_date - 4))
FROM incmodel.models WHERE model = 'follower';
CALL reopen_windows();
CALL add_events();
CALL change_accounts();
SQL
$primary->wait_for_catchup($standby);

for my $view (qw(models runs batches dependencies macros default_options))
{
	my $query = "SELECT to_jsonb(v) - 'state_bytes' FROM incmodel.$view v ORDER BY 1";
	is(sql($standby, $query), sql($primary, $query), "a standby shows the same $view");
}
my $state = q{SELECT state_bytes FROM incmodel.models WHERE model = 'tracked'};
cmp_ok(sql($standby, $state), '<', sql($primary, $state), 'but has none of the rows of hidden state');
for my $call (qw(compile explain test verify))
{
	my $query = "SELECT r::text FROM incmodel.models, incmodel_$call(model) r WHERE model !~ '^(unlogged|halted|follower)'";
	is(messages_of($standby, $query), '', "incmodel_$call works on a standby");
}
like(messages_of($standby, q{SELECT incmodel_verify('unlogged_merged')}),
	qr/ERROR:  0A000: model "unlogged_merged": cannot access temporary or unlogged/, 'but not on an unlogged target');

for my $call (
	q{SELECT incmodel_run('tracked')},
	q{SELECT incmodel_register('new', 'SELECT 1')},
	q{SELECT incmodel_drop('merged')},
	q{SELECT incmodel_set_watermark('merged', NULL)},
	q{SELECT incmodel_set_defaults('{}')},
	q{SELECT incmodel_register_source('app', 'other', 'days')},
	q{SELECT incmodel_register_macros('{% macro one() %}1{% endmacro %}')},
	q{CALL incmodel_full_refresh('tracked')},
	q{CALL incmodel_build()},
	q{CALL incmodel_build(workers => 2)},
	q{CALL incmodel_build_due()})
{
	like(messages_of($standby, $call), qr/\AERROR:  25006: .*cannot execute (?:a|incmodel).* in a read-only transaction/, "a standby refuses $call");
}

$primary->stop('immediate');
$standby->promote;

sql($standby, 'UPDATE days SET divisor = 3 WHERE divisor = 0');
is(run_counts($standby, 'halted'), 'incremental +1 ~0 -0', 'the ledger fails over, so the failed window is loaded');
like(messages_of($standby, q{SELECT incmodel_run('follower')}), qr/ERROR: .* is unlogged, and has lost its rows/,
	'the reader of an emptied unlogged target refuses');
is(sql($standby, flaws_query()), '', 'all targets are right and sound after one run');

sql($standby, 'CALL change_accounts()');
is(sql($standby, flaws_query({ models => 'tracked starred' })), '', 'and the rebuilt hidden state follows the next changes');

$standby->stop;
done_testing();
