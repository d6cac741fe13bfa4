#!/usr/bin/perl
# What the client sends and prints. The database has mocks in place of the extension.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use File::Path qw(make_path);
use IncmodelTest qw(new_node sql);
use IPC::Run;
use JSON::PP;
use POSIX qw(mkfifo);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('client');
$node->start;
local @ENV{qw(PGHOST PGPORT PGDATABASE TERM)} = ($node->host, $node->port, 'postgres', 'xterm');

sql($node, <<'SQL');
CREATE TABLE sent (files json, arguments text, build text);
CREATE TABLE answers (file text, line int, node text, severity text, message text);
CREATE FUNCTION incmodel_deploy(files json, schema text, target text, vars json, defer_to text,
                                adopt boolean, dry_run boolean, prune boolean)
RETURNS SETOF answers LANGUAGE plpgsql AS $$
BEGIN
    IF target = 'broken' THEN
        RAISE 'the project has 2 problems' USING DETAIL = E'a.sql:1: one\nb.sql:2: two';
    END IF;
    DELETE FROM sent;
    INSERT INTO sent VALUES (files, format('%s %L %L %L %s %s %s', schema, target, vars, defer_to, adopt, dry_run, prune));
    RETURN QUERY TABLE answers;
END $$;
CREATE PROCEDURE incmodel_build(selector text, full_refresh boolean, workers int DEFAULT 1, exclude text DEFAULT 'none')
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sent SET build = concat_ws('|', selector, full_refresh, workers, exclude);
    COMMIT;
    RAISE NOTICE '1 of 2: model "a": built';
    IF selector LIKE '%slow' THEN
        PERFORM pg_sleep(180);
    ELSIF selector LIKE '%bad' THEN
        RAISE WARNING '2 of 2: model "b": no luck';
        RAISE '1 of 2 models failed' USING HINT = 'Try again.';
    END IF;
END $$;
CREATE FUNCTION incmodel_graph(selector text) RETURNS text RETURN E'flowchart LR\n  ' || selector;
CREATE SCHEMA incmodel;
CREATE TABLE incmodel.problems (model text, kind text, since timestamp, detail text, hint text, schema text);
CREATE TABLE incmodel.models (schema text);
CREATE VIEW incmodel.activity (model, phase, rows_read, rows_written, batches_done, batches_total, waiting_for)
AS VALUES ('slow', 'writing', 7, 5, 1, 4, NULL);
SQL

sub project
{
	my (%files) = @_;
	my $folder = PostgreSQL::Test::Utils::tempdir;

	for my $path (keys %files)
	{
		make_path(dirname("$folder/$path"));
		append_to_file("$folder/$path", $files{$path});
	}
	return $folder;
}

# Returns the exit status, and all that was printed.
sub client
{
	my @arguments = @_;

	IPC::Run::run([ 'incmodel', @arguments ], '<', \undef, '>&', \my $output, IPC::Run::timeout(180));
	return ($? & 127 ? -1 : $? >> 8, $output);
}

sub prints
{
	my ($arguments, $status, $pattern, $name) = @_;
	my @got = client(@$arguments);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($got[0], $status, "$name: exit status");
	return like($got[1], $pattern, $name);
}

sub files_of
{
	my ($folder) = @_;
	my ($status, $output) = client('deploy', $folder, '--schema', 's');

	die "the deploy failed: $output\n" if $status != 0;
	return JSON::PP->new->decode(sql($node, 'SELECT files FROM sent'));
}

sub paths_of { my ($folder) = @_; return join ' ', sort keys %{ files_of($folder) }; }
sub json_of { my ($path) = @_; return sql($node, "SELECT files -> '$path' FROM sent"); }
sub link_to { my ($target, $path) = @_; return symlink($target, $path) || die "cannot link $path: $!\n"; }

# Starts the client on a terminal. Returns its harness, and references to its input and output.
sub on_terminal
{
	my @arguments = @_;
	my ($input, $output) = ('', '');
	my $harness = IPC::Run::start([ 'incmodel', @arguments ], '<pty<', \$input, '>pty>', \$output, IPC::Run::timeout(180));

	return ($harness, \$input, \$output);
}

my $small = project('models/a.sql' => 'select 1');
my @deploy = ('deploy', $small, '--schema', 's');
my @build = ('build', $small, '--schema', 's');

subtest 'the command line' => sub {
	prints(['--version'], 0, qr/^incmodel \d+\.\d+/, 'version');
	prints(['--help'], 0, qr/incmodel build DIR/, 'help');
	prints([], 2, qr/a command is needed/, 'nothing');
	prints([ 'build', $small ], 2, qr/--schema needs/, 'no schema');
	prints([ @deploy, '--full-refresh' ], 2, qr/deploy does not take --full-refresh/, 'an option of another command');
	prints([ @build, '--password=x' ], 2, qr/invalid option --password$/m, 'an unknown option');
	prints([ @build, '--select', '' ], 2, qr/--select is empty/, 'an empty selector');
	prints([ @build, '--workers', '2x' ], 2, qr/whole number/, 'workers');
	prints([ @deploy, '--vars', 'a' ], 1, qr/must be a mapping/, 'vars');
	prints([ 'deploy', "$small/none", '--schema', 's' ], 1, qr/could not open folder/, 'no folder');
	prints([ 'deploy', project(), '--schema', 's' ], 1, qr/has no files/, 'an empty folder');
	prints([ @deploy, '-d', 'template1' ], 1, qr/CREATE EXTENSION incmodel/, 'no extension');

	client(@build);
	is(sql($node, 'SELECT arguments, build FROM sent'), 's NULL NULL NULL f f f|"s".*|f|1|none', 'defaults');
	client('build', $small, '--schema', 'A "b', qw(--select a +b --target t --exclude x --adopt --prune -s), 'c tag:"d e"',
		qw(--defer p --full-refresh --workers 3 --vars), '{n: 1, m: {k: "v"}}');
	is(sql($node, 'SELECT arguments FROM sent'), q(A "b 't' '{"n":1,"m":{"k":"v"}}' 'p' t f t), 'options of a deploy');
	is(sql($node, 'SELECT build FROM sent'), 'S,a S,+b S,c S,tag:"d e"|t|3|S,x' =~ s/S/"A ""b".*/gr, 'options of a build');
	client(@build, '--check');
	is(sql($node, 'SELECT arguments, build FROM sent'), 's NULL NULL NULL f t f|', 'a check builds nothing');
};

subtest 'YAML' => sub {
	my %good = (
		'[yes, No, ON, y, ~, null, "yes", \'1\', !!str 2, !!float 3, 2024-01-01, .inf]' =>
		  '[true,false,true,"y",null,null,"yes","1","2",3.0,"2024-01-01",".inf"]',
		'[0, -0, +7, 010, 08, 0x1F, 0b11, 1_000, 1:30, 123456789012345678901234567890]' =>
		  '[0,0,7,8,"08",31,3,1000,90,123456789012345678901234567890]',
		'[1., .5, -0.10, 1e3, 1.5e+3, 1:30.5, 1.0.0]' => '[1.0,0.5,-0.1,"1e3",1500.0,90.5,"1.0.0"]',
		"z: 1\r\na:\r\n  b: |\r\n    x\r\nz: 2\r\n3:\r\n" => '{"z":2,"a":{"b":"x\n","__line__":3},"3":null,"__line__":1}',
		'[&a {x: 1, y: 1}, &b {x: 2, z: 2}, {y: 3, <<: [*a, *b]}, *b]' =>
		  '[{"x":1,"y":1,L},{"x":2,"z":2,L},{"x":1,"z":2,"y":3,L},{"x":2,"z":2,L}]' =~ s/L/"__line__":1/gr,
		"# nothing\n" => '{}',
		"---\n" => '{}');
	my $bomb = "a0: &a0 [x]\n" . join '', map { "a$_: &a$_ [" . join(',', ('*a' . ($_ - 1)) x 9) . "]\n" } 1 .. 30;
	my $tower = "a0: &a0 [x]\n" . join '', map { "a$_: &a$_ [*a" . ($_ - 1) . "]\n" } 1 .. 200;
	my %bad = (
		broken => [ "a: 1\nb: c: d\n", 2, qr/invalid YAML/ ],
		tab => [ "a:\n\tb: 1\n", 2, qr/invalid YAML.*a tab here/ ],
		space => [ "a: 1\nb:\xC2\xA02\nc: 3\n", 3, qr/invalid YAML.*no-break space/ ],
		bomb => [ $bomb, 8, qr/limit of 50 MB/ ],
		deep => [ '[' x 100_000, 1, qr/limit of 100 levels/ ],
		tower => [ $tower, 100, qr/limit of 100 levels/ ],
		cycle => [ '&a [*a]', 1, qr/inside its own anchor/ ],
		unknown => [ '*a', 1, qr/no anchor/ ],
		merge => [ '<<: 1', 1, qr/takes a mapping/ ],
		template => [ "\na: {{ x }}", 2, qr/needs quotes/ ],
		two => [ "a\n---\nb", 2, qr/second document/ ],
		tag => [ '!!python/name:x y', 1, qr/not supported/ ],
		control => [ "a:\n  \x01", 2, qr/control characters/ ],
		nul => [ '"\0"', 1, qr/NUL/ ]);
	my @texts = sort keys %good;
	my $files = files_of(project((map { ("$_.yaml" => $texts[$_]) } 0 .. $#texts), map { ("$_.yml" => $bad{$_}[0]) } keys %bad));

	is(json_of("$_.yaml"), $good{ $texts[$_] }, "document $_") for 0 .. $#texts;
	for my $name (sort keys %bad)
	{
		is($files->{"$name.yml"}{__line__}, $bad{$name}[1], "$name: line");
		like($files->{"$name.yml"}{__error__}, $bad{$name}[2], "$name: cause");
	}
};

subtest 'files' => sub {
	my $odd = "it's \"a\"\\\n\$1;\xC3\xA9.sql";
	my $folder = project(
		$odd => "\t\x01", 'bom.csv' => "\xEF\xBB\xBFa\r\n1\r\n", 'latin.sql' => "a\n\xE9", 'nul.sql' => "a\0", 'm.py' => 'x',
		"\xFF.sql" => 'x', 'big.csv' => '', 'empty.sql' => '', '.hidden/a.sql' => '', 'profiles.yml' => '', 'd/a.md' => '');
	my $files;

	truncate("$folder/big.csv", 51 << 20) or die "cannot enlarge a file: $!\n";
	mkfifo("$folder/pipe.sql", oct 600) or die "cannot make a pipe: $!\n";
	link_to(@$_) for [ '..', "$folder/d/up" ], [ '../..', "$folder/d/above" ], [ 'self', "$folder/self" ], [ 'x', "$folder/lost.sql" ];
	$files = files_of($folder);

	is($files->{$odd}, "\t\x01", 'an odd name');
	is($files->{'bom.csv'}, "a\r\n1\r\n", 'the BOM goes, and CRLF stays');
	is($files->{'empty.sql'}, '', 'an empty file');
	is(json_of('m.py'), 'null', 'another kind of file');
	is($files->{'latin.sql'}{__line__}, 2, 'the line of a bad byte');
	like($files->{ $_->[0] }{__error__}, $_->[1], $_->[0])
	  for [ 'latin.sql', qr/not UTF-8/ ], [ 'nul.sql', qr/NUL/ ], [ '\xff.sql', qr/name/ ], [ 'big.csv', qr/limit of 50 MB/ ],
	  [ 'pipe.sql', qr/regular/ ], [ 'd/up', qr/loop/ ], [ 'd/above', qr/loop/ ], [ 'self', qr/could not open/ ],
	  [ 'lost.sql', qr/could not open/ ];
	is(scalar(grep { /hidden|profiles/ } keys %$files), 0, 'hidden files and profiles stay here');

	$folder = project(map { ("$_.csv" => '') } 1 .. 11);
	truncate("$folder/$_.csv", 50 << 20) or die "cannot enlarge a file: $!\n" for 1 .. 11;
	prints([ 'deploy', $folder, '--schema', 's' ], 1, qr/limit of 500 MB/, 'too much in all');

	$folder = project(map { ("$_/a.py" => '') } 0 .. 6);
	link_to('../' . (int($_ / 10) + 1), "$folder/" . int($_ / 10) . "/$_") for 0 .. 59;
	prints([ 'deploy', $folder, '--schema', 's' ], 1, qr/limit of 100000 files/, 'links that multiply');
};

subtest 'which folders' => sub {
	my $folder = project(
		'dbt_project.yml' => 'name: package',
		'it/dbt_project.yml' => "model-paths: [./sql/, sql/sub]\npackages-install-path: deps",
		map { ($_ => '') }
		  qw(macros/m.sql docs/d.md dbt_packages/x/macros/x.sql it/packages.yml it/README.md it/sql/sub/a.sql it/sql/logs/b.sql
		  it/models/no.sql it/seeds/s.csv it/target/t.sql it/deps/bare/m.sql it/deps/bare/docs/d.md));

	link_to('../..', "$folder/it/deps/local");
	is( paths_of("$folder/it"),
		'.env dbt_project.yml deps/bare/m.sql deps/local/dbt_project.yml deps/local/macros/m.sql packages.yml '
		  . 'seeds/s.csv sql/logs/b.sql sql/sub/a.sql',
		'the paths of the project, and of a package that contains it');
	is(sql($node, 'SELECT count(*) FROM sent, json_object_keys(files)'), 9, 'no file is sent twice');
	is( paths_of(project('dbt_project.yml' => 'model-paths: ["{{ var(1) }}"]', map { ($_ => '') } qw(x/a.sql target/a.sql v/pyvenv.cfg))),
		'.env dbt_project.yml x/a.sql', 'a path that is a template');
};

subtest 'the environment' => sub {
	local @ENV{qw(A B C D UNNAMED DBT_ENV_SECRET_X PGPASSWORD)} = ('1', 'b"', '', qw(d u hush hush));
	my $files = files_of(
		project(
			'a.sql' => q(env_var('A') env_var ( "A", 1) env_var('UNSET_') env_var('DBT_ENV_SECRET_X') env_var('PGPASSWORD') env_var),
			'b.yml' => q(["{{ env_var(\"B\") }}", '{{ env_var(var=''C'') }}']),
			'c.csv' => q(env_var('D'))));

	is_deeply($files->{'.env'}, { A => 1, B => 'b"', C => '' }, 'only what templates name, and no secret');
};

subtest 'what is printed' => sub {
	prints([ @deploy, qw(--target broken) ], 1, qr/2 problems\na\.sql:1: one\nb\.sql:2: two\n\z/, 'a failed deploy');
	sql($node, <<'SQL');
INSERT INTO answers VALUES (E'a\n.sql', 3, 'a', 'warning', E'x\x1b[2J\r\u009by'), ('b.py', NULL, NULL, 'notice', 'not run'),
                           (NULL, NULL, NULL, 'notice', 'bare'), (NULL, NULL, 'c', 'info', 'is gone');
SQL
	prints(\@deploy, 0, qr/\Aa \.sql:3: x\[2Jy\nb\.py: not run\nbare\nc: is gone\nDeployed 1 file .* 1 warning\.\n\z/, 'rows');
	sql($node, "INSERT INTO answers SELECT 'n.sql', NULL, 'n', 'info', 'is new' FROM generate_series(1, 20)");
	prints(\@deploy, 0, qr/bare\nDeployed .* 21 nodes/, 'many changes');
	sql($node, "INSERT INTO answers VALUES ('e.sql', 1, NULL, 'error', 'wrong')");
	prints([ @deploy, '--check' ], 1, qr/is new\ne\.sql:1: wrong\nChecked .* 1 error,/, 'a check');
	sql($node, 'DELETE FROM answers');

	prints(\@build, 0, qr/^1 of 2: model "a": built\nBuild .* succeeded after [\d.]+ s/m, 'a build');
	prints([ @build, qw(-s bad) ], 1, qr/^warning: 2 of 2.*\n.*models failed\nhint: Try again\.\nBuild .* failed/m, 'a failed build');
	prints(['graph'], 0, qr/\Aflowchart LR\n  \*\n\z/, 'the graph');
	prints([qw(graph --select a+ b)], 0, qr/  a\+ b$/, 'part of the graph');
	prints(['status'], 0, qr/\A\z/, 'no problems');
	sql($node, "INSERT INTO incmodel.problems VALUES ('m', 'failed', '2024-01-01', 'why', 'Fix it.')");
	prints(['status'], 1, qr/\Am: failed since 2024-01-01 00:00:00: why\n  hint: Fix it\.\n\z/, 'a problem');
};

subtest 'on a terminal' => sub {
	plan skip_all => 'IO::Pty is not installed' unless eval { require IO::Pty };
	my ($harness, $input, $output) = on_terminal(@build, qw(-s slow));

	$harness->pump until $$output =~ /written/;
	like($$output, qr/\[#{5}-{15}\] slow: writing, 1 of 4 batches, 7 read, 5 written/, 'a bar');
	$harness->signal('INT');
	$harness->finish;
	is($harness->result(0), 130, 'Ctrl-C is a failure');
	like($$output, qr/due to user request.*was canceled/s, 'the server has canceled the statement');

	sql($node, "CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'hush'");
	unlink $node->data_dir . '/pg_hba.conf';
	$node->append_conf('pg_hba.conf', 'local all all scram-sha-256');
	$node->restart;
	prints([qw(graph -U guarded)], 1, qr/no password supplied/, 'no prompt without a terminal');
	($harness, $input, $output) = on_terminal(qw(graph -U guarded));
	$harness->pump until $$output =~ /Password: /;
	$$input = "hush\n";
	$harness->finish;
	like($$output, qr/\APassword: \s*flowchart/, 'the password is asked for, and not shown');
};

done_testing();
