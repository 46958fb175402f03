anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &time {data_type: timestamp, config: {meta: {kind: time}}}
  - &count {data_type: bigint, config: {meta: {kind: count}}}
  - &code {data_type: varchar(256), config: {meta: {kind: code}}}
  - &whole_table {config: {tags: [whole_table]}}

models:
  - name: fct_reconciliations
    description: One row per comparison of an entity's current rows with its source. It holds no key and no value.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_reconciliations_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries, date_key: dim_dates}}
    columns:
      - {name: reconciliation_id, <<: *required_key, description: The comparison., data_tests: [{unique: *whole_table}]}
      - {name: entity_key, <<: *key, description: The entity.}
      - {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
      - {name: date_key, data_type: integer, config: {meta: {kind: key}}, description: The day it was made.}
      - {name: run_id, <<: *key, description: The run that made it.}
      - {name: status, <<: *code, description: "equal, repaired or differs."}
      - {name: started_by, <<: *code, description: load or reconcile.}
      - {name: compared_by, <<: *code, description: "values if every row was read, else hashes."}
      - {name: source_rows, <<: *count, description: The source's rows.}
      - {name: missing_keys, <<: *count, description: Keys that only the source had.}
      - {name: changed_keys, <<: *count, description: Keys whose values differed.}
      - {name: extra_keys, <<: *count, description: Keys that the source lacked.}
      - {name: unrepaired_keys, <<: *count, description: Keys that still differed afterwards.}
      - {name: compared_at, <<: *time, description: When its run began.}
      - {name: load_date_utc, <<: *time, description: When its source row was written.}
