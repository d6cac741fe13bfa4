sources:
  - name: shop
    schema: raw
    tables:
      - name: customer
      - name: orders
      - name: lineitem
      - name: events
        config:
          event_time: e_time

models:
  - name: gold_orders
    columns:
      - name: segment
        data_tests: [not_null]
      - name: status
        data_tests:
          - relationships:
              to: ref('statuses')
              field: status
