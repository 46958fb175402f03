# 19 checks, as in programs/soda_contract.yml. Grifo also checks each value against its type.
columns:
  - {name: order_id, type: integer, required: true, unique: true}
  - {name: customer_id, type: integer, required: true}
  - {name: ordered_at, type: timestamp, required: true}
  - {name: ship_date, type: date}
  - {name: status, type: string, required: true, allowed_values: [open, paid, shipped, returned]}
  - {name: country, type: string, allowed_values: [MX, BR, ES, US, CO]}
  - {name: sku, type: string, required: true, pattern: "SKU-[0-9]{5}"}
  - {name: quantity, type: integer, min: 1, max: 100}
  - {name: amount, type: "decimal(18,2)", required: true, min: 0, max: 100000}
  - {name: discount, type: float, max: 1}
  - {name: email, type: string, pattern: "[^@]+@[^@]+"}
  - {name: note, type: string, max_length: 200}
rules:
  - {name: shipped_has_date, expression: "status <> 'shipped' or ship_date is not null"}
post_ingestion_tasks:
  volume_check: {min_rows: 1}
