config:
  source_type: file
  tags: {security.sensitivity: public, governance.data_owner: Finance}

entities:
  - name: Rates
    path: data/rates/*.csv
    snapshot_date_from: "%Y-%m-%d"
    freshness: 204h
    columns:
      - {name: currency, type: string, required: true}
      - {name: per_usd, type: float, min: 0}
