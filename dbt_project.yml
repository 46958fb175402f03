# This folder is both the example project and the dbt package that `grifo init` installs in other projects.
name: grifo
version: "0.3.0"
profile: grifo
require-dbt-version: [">=1.12.0", "<2.0.0"]

flags:
  send_anonymous_usage_stats: false

clean-targets: [target, logs]

on-run-start:
  - "{{ grifo.create_logs() }}"

on-run-end:
  - "{{ grifo.record_inputs(results) }}"
  - "{{ grifo.record_failures(results) }}"
  - "{{ grifo.record_column_lineage(results) }}"
  - "{{ grifo.scan_added_gold_models(results) }}"

# A model's folder is its schema: see macros/placement.sql.
models:
  grifo:
    +materialized: table
    staging:
      +tags: [grifo]
      control:
        +materialized: incremental
        +incremental_strategy: replace_rows
        +unique_key: record_id
        +on_schema_change: append_new_columns
    governance:
      +tags: [grifo]
    gold:
      +tags: [grifo]
      +contract: {enforced: true}
      +incremental_strategy: replace_rows
      +on_schema_change: append_new_columns

seeds:
  grifo:
    +schema: staging
    +tags: [grifo]
