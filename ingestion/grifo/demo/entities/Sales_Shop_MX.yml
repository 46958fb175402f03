config:
  source_type: file
  tags: {security.sensitivity: confidential, governance.data_owner: Sales}

entities:
  - name: Orders
    path: data/orders_mx/*.csv
    snapshot_date_from: "%Y-%m-%d"
    primary_key: [order_id]
    freshness: 36h
    columns:
      - {name: order_id, type: string, required: true}
      - {name: product, type: string}
      - {name: quantity, type: integer, min: 1, tolerance: 0.05}
      - {name: amount, type: "decimal(12,2)", unit: MXN, min: 0}
      - {name: coupon, type: string}
      - {name: buyer_email, type: string, tags: {security.classification: PII}}
