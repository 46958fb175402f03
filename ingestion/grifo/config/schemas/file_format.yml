format:
  type: choice('csv', 'json', 'jsonl', 'parquet', 'xlsx', required=False)
  delimiter: text(required=False)
  encoding: text(required=False)
  decimal: choice('.', ',', required=False)
  null_values: list(text(empty=True), required=False)
  tolerance: ratio(required=False)
