config:
  source_type: file
  tags: {security.sensitivity: restricted, governance.data_owner: Finance}

entities:
  - name: Invoices
    path: data/invoices/*.csv
    snapshot_date_from: "%Y-%m-%d"
    primary_key: [invoice_id]
    freshness: 36h
    columns:
      - {name: invoice_id, type: string, required: true}
      - {name: terms, type: string}
      - {name: net_total, type: "decimal(12,2)", unit: USD}
