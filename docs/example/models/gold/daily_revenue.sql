{{ config(incremental_strategy='insert_overwrite', partition_by='order_date') }}

SELECT order_date, status, count(*) AS orders, sum(revenue) AS revenue
FROM {{ ref('gold_orders') }}
{% if is_incremental() %}
WHERE order_date >= {{ days_ago(var('revenue_days')) }}
{% endif %}
GROUP BY order_date, status
