config:
  source_type: relational
  connection: {url: "sqlite:///data/crm.sqlite"}
  tags: {security.sensitivity: internal, governance.data_owner: Wholesale}

entities:
  - name: Deals
    table: deals
    load: {mode: delta, cursor: deal_id}
    primary_key: [deal_id]
    freshness: 36h
    columns:
      - {name: deal_id, type: integer, required: true}
      - {name: segment, type: string}
      - {name: status, type: string}
      - {name: kilos, type: integer, min: 1}
