-- Drawn queries, feeds and strategies under drawn changes. After each run the target equals its query, or
-- the run was refused and changed nothing. "psql -v seed=N" draws others.
\set ECHO none
\i sql/include/setup.psql
\set ECHO none
\i sql/include/draw.psql
\i sql/include/right_lab.psql
\set ECHO all

-- That many models for each feed and strategy.
CALL play(each_kind => 7, rounds => 8);

-- Every kind of change has been played.
SELECT count(DISTINCT change) FROM played;

-- Each model is refused, incremental or reads all rows just as expected_verdict() says.
SELECT name, source, filter, top, feed, strategy, verdict FROM models m WHERE verdict <> expected_verdict(m);
SELECT verdict, count(*) > 5 AS is_common FROM models GROUP BY 1 ORDER BY 1;
SELECT count(DISTINCT source) AS sources, count(DISTINCT top) AS tops, count(DISTINCT feed) AS feeds,
       count(DISTINCT strategy) AS strategies
FROM models WHERE verdict <> 'refused';

TABLE failures;

\set ECHO none
SELECT dblink_disconnect('slow') AS disconnected \gset
SELECT incmodel_register_source('app', name, NULL) AS dropped FROM unnest('{a,log}'::text[]) name \g /dev/null
\i sql/include/teardown.psql
