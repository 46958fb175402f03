project:
  default_environment: text(required=False)
  environments: map(include('environment'), required=False)

environment:
  bronze: text(required=False)
  metadata: text(required=False)
  warehouse: text(required=False)
  target: text(required=False)
  config: choice('local', 'deployed', required=False)
  credential: include('credential', required=False)
  fabric: include('fabric', required=False)
  alerts: list(include('alert'), required=False)
  raw_retention: duration(required=False)
  column_names: choice('trusted', 'declared', required=False)

alert:
  type: choice('teams', 'slack', 'webhook')
  url: secret()
  owners: list(text(), required=False)
  min_severity: choice('info', 'warning', 'error', required=False)
