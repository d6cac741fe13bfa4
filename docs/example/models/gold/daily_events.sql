{{ config(incremental_strategy='microbatch', event_time='day', batch_size='day', lookback=3) }}

SELECT e_time::date AS day, e_kind AS kind, count(*) AS events, count(DISTINCT e_custkey) AS customers
FROM {{ source('shop', 'events') }}
GROUP BY 1, 2
