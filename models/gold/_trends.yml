# Every column has a kind from a closed list, and a type that suits it. The zero-PII tests check both.
anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &count {data_type: bigint, config: {meta: {kind: count}}}
  - &time {data_type: timestamp, config: {meta: {kind: time}}}
  - &date_key {name: date_key, data_type: integer, config: {meta: {kind: key}}}
  - &entity_key {name: entity_key, <<: *required_key, description: The entity.}
  - &country_key {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
  - &star {entity_key: dim_entities, country_key: dim_countries, date_key: dim_dates}
  - &whole_table {config: {tags: [whole_table]}}

models:
  - name: fct_entity_days
    description: >-
      One row per entity and day, up to the day of the build. The last three counts are as they stood when the day
      ended, so do not add them up across days.
    data_tests:
      - grifo.unique_key:
          {<<: *whole_table, name: fct_entity_days_grain, arguments: {columns: [entity_key, date_key]}}
      - grifo.relationships_hold:
          {<<: *whole_table, name: fct_entity_days_relationships, arguments: {dimensions: *star}}
    columns:
      - *entity_key
      - *country_key
      - {<<: *date_key, description: The day.}
      - {name: load_count, <<: *count, description: "Attempts to load, without skipped ones, releases and rechecks."}
      - {name: succeeded_count, <<: *count, description: Those that published a batch or found nothing new.}
      - {name: held_count, <<: *count, description: Those whose batch was held.}
      - {name: failed_count, <<: *count, description: Those that failed.}
      - {name: duration_ms, <<: *count, description: How long those attempts took together.}
      - {name: rows_landed, <<: *count, description: "Rows published to Bronze, by a release too."}
      - {name: late_count, <<: *count, description: "1 if it was past the freshness that it declares now, else 0."}
      - {name: waiting_batch_count, <<: *count, description: Batches that waited for a decision.}
      - {name: active_lock_count, <<: *count, description: "1 if a lease on it had not ended, else 0."}

  - name: fct_config_effects
    description: One row per commit and entity whose YAML it changed, with a week of batches that ran it and a week that did not.
    data_tests:
      - grifo.unique_key:
          {<<: *whole_table, name: fct_config_effects_grain, arguments: {columns: [commit_hash, entity_key]}}
      - grifo.relationships_hold:
          {<<: *whole_table, name: fct_config_effects_relationships, arguments: {dimensions: *star}}
    columns:
      - *entity_key
      - *country_key
      - {<<: *date_key, description: The day of the commit.}
      - {name: commit_hash, <<: *required_key, description: The commit.}
      - {name: finding_id, <<: *key, description: The finding that the commit says it answers.}
      - {name: committed_at, <<: *time, description: When it was committed.}
      - {name: first_run_at, <<: *time, description: When a load first ran it; null while none has.}
      - {name: batch_count_before, <<: *count, description: Batches that ran without it in the seven days before that.}
      - {name: held_count_before, <<: *count, description: Those that were held.}
      - {name: flagged_count_before, <<: *count, description: Those with any finding.}
      - {name: batch_count_after, <<: *count, description: Batches that ran it in the first seven days.}
      - {name: held_count_after, <<: *count, description: Those that were held.}
      - {name: flagged_count_after, <<: *count, description: Those with any finding.}
