dataset: bench/main/orders
columns:
  - {name: order_id, checks: [{missing: }, {duplicate: }]}
  - {name: customer_id, checks: [{missing: }]}
  - {name: ordered_at, checks: [{missing: }]}
  - {name: status, checks: [{missing: }, {invalid: {valid_values: [open, paid, shipped, returned]}}]}
  - {name: country, checks: [{invalid: {valid_values: [MX, BR, ES, US, CO]}}]}
  - {name: sku, checks: [{missing: }, {invalid: {valid_format: {name: sku, regex: "^SKU-[0-9]{5}$"}}}]}
  - {name: quantity, checks: [{invalid: {qualifier: low, valid_min: 1}}, {invalid: {qualifier: high, valid_max: 100}}]}
  - name: amount
    checks: [{missing: }, {invalid: {qualifier: low, valid_min: 0}}, {invalid: {qualifier: high, valid_max: 100000}}]
  - {name: discount, checks: [{invalid: {valid_max: 1}}]}
  - {name: email, checks: [{invalid: {valid_format: {name: email, regex: "^[^@]+@[^@]+$"}}}]}
  - {name: note, checks: [{invalid: {valid_max_length: 200}}]}
checks:
  - row_count:
  - failed_rows: {expression: "status = 'shipped' and ship_date is null"}
