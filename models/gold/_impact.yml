anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &code {data_type: varchar(256), config: {meta: {kind: code}}}
  - &name {data_type: varchar(512), config: {meta: {kind: config_name}}}
  - &count {data_type: bigint, config: {meta: {kind: count}}}
  - &country_key {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
  - &whole_table {config: {tags: [whole_table]}}

models:
  - name: fct_dependents
    description: One row per entity, and model or exposure that is built on it, as dbt's graph is now.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_dependents_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries}}
    columns:
      - {name: entity_key, <<: *required_key, description: The entity.}
      - *country_key
      - {name: dependent_name, <<: *name, description: Its name in dbt.}
      - {name: dependent_type, <<: *code, description: "model, snapshot or exposure."}
      - {name: step_count, <<: *count, description: "1 if it reads Bronze, 2 if it reads such a model, and so on."}

  - name: fct_readable_pii
    description: One row per model and PII column that it holds unhashed, and per model that may hold one.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_readable_pii_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries}}
    columns:
      - {name: entity_key, <<: *key, description: "The entity that it comes from, if that is known."}
      - *country_key
      - {name: model_name, <<: *name, description: Its name in dbt.}
      - {name: source_column, <<: *name, description: The column in Bronze. Null if it is unknown.}
      - {name: is_unknown, data_type: boolean, config: {meta: {kind: code}}, description: Whether it only may hold PII.}

  - name: fct_test_failures
    description: One row per run of a dbt test that failed or warned, and entity that it reads. Count by task_id.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_test_failures_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries, date_key: dim_dates}}
    columns:
      - {name: task_id, <<: *required_key, description: The attempt. That of a run of Grifo is also in fct_tasks.}
      - {name: entity_key, <<: *key, description: "The entity. Null if the test reads none, or no longer exists."}
      - *country_key
      - {name: date_key, data_type: integer, config: {meta: {kind: key}}, description: The day it ran.}
      - {name: run_id, <<: *key, description: The run that recorded it; null for a plain dbt command.}
      - {name: test_name, <<: *name, description: Its name in dbt.}
      - {name: status, <<: *code, description: failed or warned.}
      - {name: row_count, <<: *count, description: The rows that the test returned. Null if it could not run.}
      - {name: is_latest, data_type: boolean, config: {meta: {kind: code}}, description: Whether it still stands.}
      - {name: ended_at, data_type: timestamp, config: {meta: {kind: time}}, description: When it ended.}
