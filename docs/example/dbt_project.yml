name: shop

vars:
  revenue_days: 14

models:
  shop:
    +materialized: incremental
    gold:
      +schema: gold
      +tags: [reports]
