config:
  source_type: file
  tags: {security.sensitivity: internal, governance.data_owner: Logistics}

entities:
  - name: Stock
    path: data/stock/*.csv
    snapshot_date_from: "%Y-%m-%d"
    load: {mode: snapshot}
    primary_key: [bin_id]
    freshness: 3d
    columns:
      - {name: bin_id, type: string, required: true}
      - {name: product, type: string}
      - {name: bags, type: integer, min: 0}
    post_ingestion_tasks:
      volume_check: {min_rows: 150, max_rows: 400}
