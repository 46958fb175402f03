fabric:
  workspace_id: text()
