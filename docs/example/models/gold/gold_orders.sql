{{ config(alias='orders', unique_key='order_key', indexes=[{'columns': ['order_date']}]) }}

SELECT o.order_key, o.order_date, o.status, s.label, o.revenue, c.name AS customer, c.segment
FROM {{ ref('bronze_orders') }} o
LEFT JOIN {{ ref('dim_customers') }} c USING (customer_key)
LEFT JOIN {{ ref('statuses') }} s USING (status)
