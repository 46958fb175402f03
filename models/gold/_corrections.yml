anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &time {data_type: timestamp, config: {meta: {kind: time}}}
  - &whole_table {config: {tags: [whole_table]}}

models:
  - name: fct_corrections
    description: One row per retraction, full refresh, deletion, erasure, rename or drop. It holds no value and no name.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_corrections_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries, date_key: dim_dates}}
    columns:
      - {name: correction_id, <<: *required_key, description: The correction., data_tests: [{unique: *whole_table}]}
      - {name: entity_key, <<: *key, description: The entity.}
      - {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
      - {name: date_key, data_type: integer, config: {meta: {kind: key}}, description: The day it was made.}
      - {name: run_id, <<: *key, description: The run that recorded it.}
      - {name: batch_id, <<: *key, description: "The batch, where it concerns one."}
      - {name: snapshot_date, data_type: date, config: {meta: {kind: time}}, description: That batch's day.}
      - name: action
        data_type: varchar(256)
        config: {meta: {kind: code}}
        description: retract, full_refresh, delete, erase, screen, lift, rename or drop.
      - name: previous_entity_id
        data_type: varchar(512)
        config: {meta: {kind: config_name}}
        description: The entity's id before a rename.
      - {name: row_count, data_type: bigint, config: {meta: {kind: count}}, description: Rows taken out or carried over.}
      - {name: event_at, <<: *time, description: When it was made.}
      - {name: load_date_utc, <<: *time, description: When its source row was written.}
