credential:
  type: choice('service_principal', 'azure_cli', 'notebook', 'managed_identity')
  tenant_id: text(required=False)
  client_id: text(required=False)
  client_secret: secret(required=False)
