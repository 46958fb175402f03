task_file:
  tasks: list(include('task'), required=False)

task:
  name: text()
  type: choice('dbt', 'command', 'fabric_pipeline', 'fabric_notebook')
  layer: choice('bronze', 'silver', 'marts', 'gold', 'other', required=False)
  depends_on: list(text(), required=False)
  select: text(required=False)
  command: text(required=False)
  item_id: text(required=False)
  parameters: map(text(empty=True), required=False)
  timeout: duration(required=False)
  on_error: choice('fail', 'warn', required=False)
