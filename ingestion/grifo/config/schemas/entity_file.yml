entity_file:
  config: include('config')
  entities: list(include('entity'))

config:
  template_version: choice('1', '2', required=False)
  source_type: choice('file', 'relational', 'rest')
  connection: include('connection', required=False)
  tags: map(text(), required=False)

entity:
  name: text()
  description: text(required=False)
  tags: map(text(), required=False)
  path: text(required=False)
  format: include('format', required=False)
  batch: choice('per_file', 'per_run', required=False)
  snapshot_date_from: date_format(required=False)
  table: text(required=False)
  query: text(required=False)
  endpoint: text(required=False)
  params: map(text(empty=True), required=False)
  records: text(required=False)
  pagination: include('pagination', required=False)
  timezone: timezone(required=False)
  load: include('load', required=False)
  primary_key: list(text(), required=False)
  freshness: duration(required=False)
  columns: list(include('column'), required=False)
  rules: list(include('rule'), required=False)
  post_ingestion_tasks: include('post_ingestion_tasks', required=False)

load:
  mode: choice('append', 'snapshot', 'delta', required=False)
  cursor: text(required=False)
  lookback: lookback(required=False)
  start: text(required=False)
  parameter: text(required=False)

column:
  name: text()
  type: column_type(required=False)
  source_names: list(text(), required=False)
  formats: list(date_format(), required=False)
  description: text(required=False)
  unit: text(required=False)
  tags: map(text(), required=False)
  required: flag(required=False)
  unique: flag(required=False)
  min: text(required=False)
  max: text(required=False)
  allowed_values: list(text(empty=True), required=False)
  pattern: text(required=False)
  min_length: count(required=False)
  max_length: count(required=False)
  max_age: duration(required=False)
  min_distinct: count(required=False)
  max_distinct: count(required=False)
  tolerance: ratio(required=False)
  silver: choice('keep', 'hash', 'drop', required=False)
  clean: include('clean', required=False)

clean:
  trim: flag(required=False)
  case: choice('lower', 'upper', required=False)
  map: map(text(empty=True), required=False)

rule:
  name: text()
  expression: text()
  description: text(required=False)
  tolerance: ratio(required=False)

post_ingestion_tasks:
  volume_check: include('volume_check', required=False)
  schema_capture: include('schema_capture', required=False)
  contract_check: include('contract_check', required=False)
  distribution_check: include('distribution_check', required=False)
  pii_check: include('pii_check', required=False)

volume_check:
  enabled: flag(required=False)
  min_rows: count(required=False)
  max_rows: count(required=False)
  action: choice('warn', 'quarantine', 'fail', required=False)

schema_capture:
  enabled: flag(required=False)
  additive: choice('warn', 'quarantine', 'fail', required=False)
  breaking: choice('warn', 'quarantine', 'fail', required=False)

contract_check:
  action: choice('warn', 'quarantine', 'fail', required=False)

distribution_check:
  enabled: flag(required=False)
  action: choice('warn', 'quarantine', 'fail', required=False)
  sensitivity: choice('low', 'normal', 'high', required=False)
  mute: list(text(), required=False)

pii_check:
  enabled: flag(required=False)
  action: choice('warn', 'quarantine', 'fail', required=False)
