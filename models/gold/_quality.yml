# Every column has a kind from a closed list, and a type that suits it. The zero-PII tests check both.
anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &code {data_type: varchar(256), config: {meta: {kind: code}}}
  - &flag {data_type: boolean, config: {meta: {kind: code}}}
  - &name {data_type: varchar(512), config: {meta: {kind: config_name}}}
  - &count {data_type: bigint, config: {meta: {kind: count}}}
  - &ratio {data_type: float(53), config: {meta: {kind: ratio}}}
  - &time {data_type: timestamp, config: {meta: {kind: time}}}
  - &date {data_type: date, config: {meta: {kind: time}}}
  - &date_key {name: date_key, data_type: integer, config: {meta: {kind: key}}}
  - &entity_key {name: entity_key, <<: *key, description: The entity.}
  - &country_key {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
  - &run_id {name: run_id, <<: *key, description: The run that recorded it.}
  - &batch_id {name: batch_id, <<: *key, description: The batch.}
  - &snapshot_date {name: snapshot_date, <<: *date, description: The day that the batch's data is of.}
  - &runbook_ref {name: runbook_ref, <<: *key, description: The runbook that says what to do.}
  - &load_date_utc {name: load_date_utc, <<: *time, description: "When its source row was written: the watermark."}
  - &star {entity_key: dim_entities, country_key: dim_countries, date_key: dim_dates}
  - &star_and_runbooks {<<: *star, runbook_ref: dim_runbooks}
  - &star_of_data {<<: *star, date_key: dim_data_dates, run_date_key: dim_dates.date_key}
  - &run_date_key {<<: *date_key, name: run_date_key, description: The day of the run that recorded it.}
  - &whole_table {config: {tags: [whole_table]}}
  - &unique [{unique: *whole_table}]

models:
  - name: fct_findings
    description: One row per finding or quarantine event. What became of it is in fct_finding_status.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_findings_relationships
          arguments: {dimensions: {<<: *star_of_data, runbook_ref: dim_runbooks}}
    columns:
      - {name: finding_id, <<: *required_key, description: The finding or event., data_tests: *unique}
      - *entity_key
      - *country_key
      - {<<: *date_key, description: "The snapshot date, or the day it was found when there is none."}
      - *run_id
      - *batch_id
      - *snapshot_date
      - {name: event_type, <<: *code, description: "finding, hold, release or discard."}
      - name: finding_type
        <<: *code
        description: Such as column_added. For an event, quarantine_held, quarantine_released or quarantine_discarded.
      - {name: check_name, <<: *name, description: The check that raised it.}
      - {name: column_name, <<: *name, description: "The Bronze column, if it is about one."}
      - {name: source_name, <<: *name, description: The source's spelling of that column.}
      - {name: previous_source_name, <<: *name, description: Its spelling before a rename.}
      - {name: severity, <<: *code, description: "info, warning or error."}
      - {name: drift_class, <<: *code, description: "additive, breaking or silent; null if it is not drift."}
      - {name: action, <<: *code, description: "What it did to the batch: warn, quarantine or fail."}
      - *runbook_ref
      - {name: affected_rows, <<: *count, description: The rows concerned.}
      - {name: observed, <<: *ratio, description: "The count, share or factor that was measured. Never a row's value."}
      - {name: expected_low, <<: *ratio, description: The least that was expected.}
      - {name: expected_high, <<: *ratio, description: The most that was expected.}
      - {name: confidence, <<: *ratio, description: "For a silent change, from 0 to 1."}
      - {name: cause_finding_id, <<: *key, description: "For an event, the finding that held the batch."}
      - {name: found_at, <<: *time, description: When it happened.}
      - *load_date_utc
      - *run_date_key
      - {name: segment_column, <<: *name, description: "The column in one of whose segments it lies. Never the label."}
      - name: message
        data_type: varchar(1024)
        config: {meta: {kind: code}}
        description: Grifo's sentence, of words, counts and shares. Null for an error, whose text stays out of Gold.

  - name: fct_quality_metrics
    description: >-
      One row per batch and column, from the batch's latest audit. To roll a score up, divide the sums of its two
      counts; an average of scores would give a small batch the weight of a large one.
    data_tests:
      - grifo.unique_key:
          {<<: *whole_table, name: fct_quality_metrics_grain, arguments: {columns: [batch_id, column_name]}}
      - grifo.relationships_hold:
          {<<: *whole_table, name: fct_quality_metrics_relationships, arguments: {dimensions: *star_of_data}}
    columns:
      - *entity_key
      - *country_key
      - {<<: *date_key, description: The snapshot date.}
      - *run_id
      - {<<: *batch_id, constraints: [{type: not_null}]}
      - *snapshot_date
      - {name: column_name, <<: *name, description: The Bronze column., constraints: [{type: not_null}]}
      - {name: is_key, <<: *flag, description: Whether the column is part of the primary key.}
      - {name: is_published, <<: *flag, description: "False while the batch is held, and once it is discarded or retracted."}
      - {name: audit_number, <<: *count, description: Rises when a held batch is judged again.}
      - {name: row_count, <<: *count, description: The batch's rows.}
      - {name: null_count, <<: *count, description: Rows that came with no value.}
      - {name: filled_count, <<: *count, description: Rows that came with a value.}
      - {name: typed_count, <<: *count, description: Those whose value fits the column's type.}
      - {name: distinct_count, <<: *count, description: Different values among those.}
      - {name: invalid_count, <<: *count, description: Rows that break the column's type or one of its checks.}
      - {name: valid_count, <<: *count, description: Rows that do not.}
      - {name: completeness, <<: *ratio, description: filled_count / row_count.}
      - {name: uniqueness, <<: *ratio, description: "distinct_count / typed_count; in a key, that of the whole key."}
      - {name: validity, <<: *ratio, description: valid_count / row_count.}
      - {name: audited_at, <<: *time, description: When the batch was audited.}
      - *load_date_utc
      - *run_date_key
      - {name: key_count, <<: *count, description: "The batch's keys, on one column of the key. 0 on every other."}
      - {name: distinct_key_count, <<: *count, description: Different keys among those.}

  - name: fct_quarantine
    description: One row per batch that was ever held, with what became of it.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_quarantine_relationships
          arguments: {dimensions: {<<: *star_and_runbooks, data_date_key: dim_data_dates.date_key}}
    columns:
      - {name: batch_id, <<: *required_key, description: The batch., data_tests: *unique}
      - *entity_key
      - *country_key
      - {<<: *date_key, description: The day it was held.}
      - {<<: *date_key, name: data_date_key, description: The snapshot date.}
      - *run_id
      - *snapshot_date
      - {name: status, <<: *code, description: "held, released or discarded."}
      - {name: finding_id, <<: *key, description: The finding that held it.}
      - {name: finding_type, <<: *code, description: That finding's type.}
      - *runbook_ref
      - {name: row_count, <<: *count, description: The batch's rows.}
      - {name: expected_rows_min, <<: *count, description: The fewest that were expected.}
      - {name: expected_rows_max, <<: *count, description: The most that were expected.}
      - {name: held_at, <<: *time, description: When it was held.}
      - {name: resolved_at, <<: *time, description: When it was released or discarded.}
      - {name: held_minutes, <<: *count, description: "Until it was resolved, or until this build."}

  - name: fct_config_changes
    description: One row per changed YAML key in git, without its author or values.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_config_changes_relationships
          arguments: {dimensions: {entity_key: dim_entities, date_key: dim_dates, config_file: dim_config_files}}
    columns:
      - {name: change_id, <<: *required_key, description: The change., data_tests: *unique}
      - {<<: *entity_key, description: The entity; null for a change to the whole file.}
      - *country_key
      - {<<: *date_key, description: The day of the commit.}
      - {name: config_file, <<: *key, description: "The YAML file, without its ending."}
      - {name: previous_config_file, <<: *name, description: Its name before a rename.}
      - {name: column_name, <<: *name, description: "The column, for a key under one."}
      - {name: key_name, <<: *name, description: "The key, such as min_rows; null for a whole file or entity."}
      - {name: change_type, <<: *code, description: "created, modified, renamed or deleted."}
      - {name: commit_hash, <<: *key, description: The commit.}
      - {name: commit_number, <<: *count, description: Puts the commits in order.}
      - {name: finding_id, <<: *key, description: "The finding that the commit says it answers, in any environment."}
      - {name: committed_at, <<: *time, description: When it was committed.}
      - *load_date_utc
      - {name: is_undeployed, <<: *flag, description: Whether it is later than the deployment; null if none was made.}

  - name: fct_coverage
    description: One row per entity and day, with its columns at the end of that day. Do not add up across days.
    data_tests:
      - grifo.unique_key:
          {<<: *whole_table, name: fct_coverage_grain, arguments: {columns: [entity_key, date_key]}}
      - grifo.relationships_hold:
          {<<: *whole_table, name: fct_coverage_relationships, arguments: {dimensions: *star}}
    columns:
      - *entity_key
      - *country_key
      - {<<: *date_key, description: The day.}
      - {name: coverage_date, <<: *date, description: The day.}
      - {name: column_count, <<: *count, description: The columns that the source delivered.}
      - {name: classified_count, <<: *count, description: Those that were classified.}
      - {name: pii_count, <<: *count, description: Those tagged or detected as PII.}
      - {name: classification_coverage, <<: *ratio, description: classified_count / column_count.}
