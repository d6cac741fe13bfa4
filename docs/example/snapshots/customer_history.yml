snapshots:
  - name: customer_history
    relation: ref('dim_customers')
    config:
      unique_key: customer_key
      strategy: check
      check_cols: [segment]
