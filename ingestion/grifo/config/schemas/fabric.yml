fabric:
  workspace_id: text()
  warehouse: text(required=False)
  gold_warehouse: text(required=False)
  semantic_model: text(required=False)
  kql_database: text(required=False)
  endpoint: text(required=False)
