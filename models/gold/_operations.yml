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
  - &date_key {name: date_key, data_type: integer, config: {meta: {kind: key}}}
  - &entity_key {name: entity_key, <<: *key, description: The entity.}
  - &country_key {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
  - &run_id {name: run_id, <<: *key, description: The run that recorded it.}
  - &batch_id {name: batch_id, <<: *key, description: The batch.}
  - &snapshot_date {name: snapshot_date, data_type: date, config: {meta: {kind: time}}, description: The data's day.}
  - &runbook_ref {name: runbook_ref, <<: *key, description: The runbook that says what to do.}
  - &load_date_utc {name: load_date_utc, <<: *time, description: "When its source row was written: the watermark."}
  - &star {entity_key: dim_entities, country_key: dim_countries, date_key: dim_dates}
  - &star_and_runbooks {<<: *star, runbook_ref: dim_runbooks}
  - &started_at {name: started_at, <<: *time, description: When it started.}
  - &ended_at {name: ended_at, <<: *time, description: When it ended.}
  - &attempt {name: attempt, <<: *count, description: "1, and higher for each retry."}
  - &duration_ms {name: duration_ms, <<: *count, description: How long it took.}
  - &error_code {name: error_code, <<: *code, description: Why it failed. The control table has the message.}
  - &whole_table {config: {tags: [whole_table]}}
  - &unique [{unique: *whole_table}]

models:
  - name: fct_loads
    description: One row per attempt to load an entity or a batch. A held batch gets a second row when it is released.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_loads_relationships
          arguments: {dimensions: {<<: *star_and_runbooks, data_date_key: dim_data_dates.date_key}}
    columns:
      - {name: load_id, <<: *required_key, description: The attempt., data_tests: *unique}
      - *entity_key
      - *country_key
      - {<<: *date_key, description: The day it started.}
      - *run_id
      - {<<: *batch_id, description: The batch; null when none was made.}
      - *snapshot_date
      - {name: activity, <<: *code, description: "load, release or recheck."}
      - {name: status, <<: *code, description: "published, quarantined, failed, skipped or no_change."}
      - *attempt
      - *error_code
      - *runbook_ref
      - {name: commit_hash, <<: *key, description: The commit of the YAML that it used.}
      - {name: rows_read, <<: *count, description: "Landed, held, rejected and skipped together."}
      - {name: rows_landed, <<: *count, description: Rows published to Bronze. Each row counts here once.}
      - {name: rows_held, <<: *count, description: Rows kept back.}
      - {name: rows_rejected, <<: *count, description: Lines that could not be parsed.}
      - {name: rows_skipped, <<: *count, description: Rows that had landed before or are no data.}
      - {name: rows_invalid, <<: *count, description: Rows that break the contract.}
      - {name: rows_duplicate_key, <<: *count, description: Rows beyond the first of their key.}
      - {name: expected_rows_min, <<: *count, description: The fewest that were expected.}
      - {name: expected_rows_max, <<: *count, description: The most that were expected.}
      - *started_at
      - *ended_at
      - *duration_ms
      - *load_date_utc
      - {<<: *date_key, name: data_date_key, description: The snapshot date.}

  - name: fct_tasks
    description: One row per attempt at anything but a load, such as a task, a dbt model or test, or a replay.
    data_tests:
      - grifo.relationships_hold:
          {<<: *whole_table, name: fct_tasks_relationships, arguments: {dimensions: *star_and_runbooks}}
    columns:
      - {name: task_id, <<: *required_key, description: The attempt., data_tests: *unique}
      - {<<: *entity_key, description: "The entity, if it is about one."}
      - *country_key
      - {<<: *date_key, description: The day it started.}
      - *run_id
      - {name: task_name, <<: *name, description: "The name of the task, model or test."}
      - {name: layer, <<: *code, description: "Such as silver or gold."}
      - {name: activity, <<: *code, description: "task, model, test, seed or replay."}
      - {name: status, <<: *code, description: "succeeded, failed, warned or skipped."}
      - *attempt
      - *error_code
      - *runbook_ref
      - {name: rows_processed, <<: *count, description: Where the engine reports it.}
      - {name: rows_inserted, <<: *count, description: Where the engine reports it.}
      - {name: rows_updated, <<: *count, description: Where the engine reports it.}
      - *started_at
      - *ended_at
      - *duration_ms
      - *load_date_utc

  - name: fct_runs
    description: One row per run and YAML file. Count runs by their distinct run_id.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_runs_relationships
          arguments: {dimensions: {country_key: dim_countries, date_key: dim_dates}}
    columns:
      - {name: run_file_id, <<: *required_key, description: The run and file., data_tests: *unique}
      - *country_key
      - {<<: *date_key, description: The day it started.}
      - {<<: *run_id, description: The run.}
      - {name: config_file, <<: *name, description: The YAML file; null for a run of tasks only.}
      - {name: domain, <<: *name, description: The first part of the file's name.}
      - {name: source, <<: *name, description: The second part.}
      - {name: command, <<: *code, description: "The command, such as ingest or run."}
      - {name: environment, <<: *name, description: The environment of grifo.yml.}
      - {name: status, <<: *code, description: "succeeded, quarantined, failed, skipped or interrupted."}
      - {name: config_version, <<: *key, description: A hash of all the YAML that it used.}
      - {name: commit_hash, <<: *key, description: The commit of the file.}
      - {name: row_count, <<: *count, description: Rows published to Bronze.}
      - *started_at
      - *ended_at
      - {name: duration_seconds, <<: *count, description: How long it took.}
      - *load_date_utc

  - name: fct_lock_events
    description: One row per acquire, release or takeover of a lock.
    data_tests:
      - grifo.relationships_hold:
          {<<: *whole_table, name: fct_lock_events_relationships, arguments: {dimensions: *star_and_runbooks}}
    columns:
      - {name: lock_event_id, <<: *required_key, description: The event., data_tests: *unique}
      - {<<: *entity_key, description: "The entity, for a lock on one."}
      - *country_key
      - {<<: *date_key, description: The day it happened.}
      - *run_id
      - {name: previous_run_id, <<: *key, description: The run that lost the lock in a takeover.}
      - {name: lock_key, <<: *name, description: What was locked.}
      - {name: lease_number, <<: *count, description: Rises with each lease of the key.}
      - {name: event, <<: *code, description: "acquire, release or takeover."}
      - {name: is_active, <<: *flag, description: Whether it began a lease that has not ended.}
      - *runbook_ref
      - {name: event_at, <<: *time, description: When it happened.}
      - *load_date_utc

  - name: fct_entity_status
    description: One row per active or failing entity, as it stands at the time of the build.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_entity_status_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries}}
    columns:
      - {<<: *entity_key, constraints: [{type: not_null}], data_tests: *unique}
      - *country_key
      - {name: last_status, <<: *code, description: "failed while a failure stands, else what became of its last load."}
      - {name: last_attempt_at, <<: *time, description: When that was.}
      - {name: last_loaded_at, <<: *time, description: When a batch was last published.}
      - {name: last_compared_at, <<: *time, description: When it was last compared with its source.}
      - {name: last_equal_at, <<: *time, description: "When it last equalled its source, or was repaired to."}
      - {name: differing_key_count, <<: *count, description: Keys that still differed after the last comparison.}
      - {name: due_at, <<: *time, description: When its freshness runs out; null if it declares none.}
      - {name: is_late, <<: *flag, description: Whether that has passed.}
      - {name: held_batch_count, <<: *count, description: Batches that wait for a decision.}
      - {name: recent_batch_count, <<: *count, description: Batches in the last 90 days.}
      - {name: drifted_batch_count, <<: *count, description: Those with an additive or breaking change.}
      - {name: stability_score, <<: *ratio, description: 1 - drifted_batch_count / recent_batch_count.}
      - {name: column_count, <<: *count, description: The columns that the source delivers.}
      - {name: classified_count, <<: *count, description: Those that are classified.}
      - {name: pii_count, <<: *count, description: Those tagged or detected as PII.}
      - {name: classification_coverage, <<: *ratio, description: classified_count / column_count.}
      - {name: last_run_id, <<: *key, description: The run of its last load.}
      - {name: last_rows_landed, <<: *count, description: The rows that this run published.}
