{{ config(unique_key='order_key', track_changes=true) }}

SELECT o_orderkey AS order_key, o_custkey AS customer_key, o_orderstatus AS status,
       o_orderdate AS order_date,
       (SELECT sum({{ discounted('l_extendedprice', 'l_discount') }})
        FROM {{ source('shop', 'lineitem') }} WHERE l_orderkey = o_orderkey) AS revenue
FROM {{ source('shop', 'orders') }}
