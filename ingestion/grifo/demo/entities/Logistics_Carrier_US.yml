config:
  source_type: file
  tags: {security.sensitivity: internal, governance.data_owner: Logistics}

entities:
  - name: Shipments
    path: data/shipments/*.csv
    snapshot_date_from: "%Y-%m-%d"
    primary_key: [shipment_id]
    freshness: 4d
    columns:
      - {name: shipment_id, type: string, required: true}
      - {name: service, type: string, allowed_values: [ground, express, overnight]}
      - {name: weight_kg, type: float, min: 0}
      - {name: transit_days, type: integer}
    post_ingestion_tasks:
      volume_check: {min_rows: 100, max_rows: 2000}
