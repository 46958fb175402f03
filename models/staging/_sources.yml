# Written by `make references` from ingestion/grifo/lake/tables.py.
sources:
- name: control
  description: What Grifo did. Append-only Delta tables in the metadata lakehouse, which hold no row value.
  database: '{{ env_var(''GRIFO_FABRIC_METADATA_LAKEHOUSE'', ''metadata'') if target.type == ''fabric'' else ''lake_metadata'' }}'
  config: {loaded_at_field: load_date_utc}
  tables:
  - name: pipeline_log
    description: One row for each run and YAML file, and one with no file for a run's tasks.
    config:
      freshness: &id001
        warn_after: {count: 26, period: hour}
        error_after: {count: 3, period: day}
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: config_file, description: 'The YAML file''s name, and its parts'}
    - {name: domain, description: 'The YAML file''s name, and its parts'}
    - {name: source, description: 'The YAML file''s name, and its parts'}
    - {name: country, description: 'The YAML file''s name, and its parts'}
    - {name: status, description: '`succeeded`, `quarantined`, `failed`, `skipped` or `interrupted`'}
    - {name: command, description: What ran}
    - {name: environment, description: Where it ran}
    - {name: config_version, description: Changes with any of the YAML}
    - {name: commit_hash, description: The commit that held the YAML}
    - {name: message, description: Why it did not succeed}
    - {name: started_at, description: When it began and ended}
    - {name: ended_at, description: When it began and ended}
    - {name: row_count, description: The rows that landed}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: activity_log
    description: One row for each attempt at a batch, a task or a dbt node.
    config:
      freshness: *id001
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: batch_id, description: The batch}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: task_name, description: The task or the dbt node}
    - {name: layer, description: '`bronze`, the task''s layer, or the node''s schema'}
    - {name: activity, description: '`load`, `release`, `recheck`, `replay`, `task`, `model`, `test` or `seed`'}
    - {name: status, description: 'Of a batch: `published`, `quarantined`, `failed`, `skipped` or `no_change`. Otherwise `succeeded`, `failed`, `warned` or `skipped`'}
    - {name: error_code, description: 'Why it did not succeed, in Grifo''s words'}
    - {name: message, description: 'Why it did not succeed, in Grifo''s words'}
    - {name: runbook_ref, description: Where to turn}
    - {name: config_hash, description: Changes with the meaning of an entity's YAML}
    - {name: commit_hash, description: The commit that held the YAML}
    - {name: snapshot_date, description: The data's day}
    - {name: started_at, description: When it began and ended}
    - {name: ended_at, description: When it began and ended}
    - {name: attempt, description: '1, and higher for each retry'}
    - {name: duration_ms, description: How long it took}
    - {name: rows_read, description: '`rows_landed + rows_rejected + rows_skipped + rows_held`'}
    - {name: rows_landed, description: Published}
    - {name: rows_held, description: 'Parsed, and not published by this attempt. A release is a row of its own'}
    - {name: rows_rejected, description: Could not be parsed}
    - {name: rows_skipped, description: 'Taken by an earlier batch, or set aside as no data'}
    - {name: rows_invalid, description: 'Rows with `_violations`, or those that a failed dbt test returned'}
    - {name: rows_duplicate_key, description: Rows beyond the first of their key}
    - {name: rows_processed, description: 'Of Bronze and Silver, and of other models where the engine reports them'}
    - {name: rows_inserted, description: Of Bronze and Silver}
    - {name: rows_updated, description: Of Bronze and Silver}
    - {name: expected_rows_min, description: 'The expected size, from `volume_check` or else from history'}
    - {name: expected_rows_max, description: 'The expected size, from `volume_check` or else from history'}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: findings
    description: One row for each finding. Its numbers are counts, shares and factors, and never a value.
    columns:
    - {name: finding_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: finding_type, description: '`column_added`, `column_removed`, `column_renamed`, `type_changed`, `format_changed`, `volume_out_of_range`, `contract_violation`, `distribution_shift`, `pii_detected`, `rows_rejected`, `duplicate_delivery`, `duplicate_key`, `file_changed`, `source_differs`, `table_added`, `freshness_breach` or `load_failed`'}
    - {name: check_name, description: Which check}
    - {name: column_name, description: 'As in Bronze, or `_masked_1` and so on for a name that may be a row value'}
    - {name: source_name, description: The source's spelling of the column}
    - {name: previous_source_name, description: Its spelling before a rename}
    - {name: severity, description: '`error` if it stops the batch, `info` if it is additive or only noted, else `warning`'}
    - {name: drift_class, description: '`additive`, `breaking` or `silent`'}
    - {name: action, description: '`warn`, `quarantine` or `fail`'}
    - {name: message, description: The finding in plain words}
    - {name: runbook_ref, description: Where to turn}
    - {name: snapshot_date, description: The data's day}
    - {name: found_at, description: When}
    - {name: affected_rows, description: How many rows it is about}
    - {name: observed, description: What was measured}
    - {name: expected_low, description: The range that was expected}
    - {name: expected_high, description: The range that was expected}
    - {name: confidence, description: From 0 to 1}
    - {name: segment_column, description: The column in one of whose segments it lies. Never the label}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: finding_states
    description: One row for each time that a finding was opened or closed. A commit that closes one is in `yaml_changes`.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: finding_id, description: The finding}
    - {name: incident_id, description: Shared by findings with one cause. Null in a row that closes}
    - {name: outcome, description: '`expected`, `fixed` or `false-alarm`. Null in a row that opens'}
    - {name: closed_by, description: '`person`, `release`, `discard`, `retraction`, `recheck`, `redelivery`, `recovery`, `withdrawal`, `yaml` or `removal`'}
    - {name: reason, description: 'Who decided, and why'}
    - {name: actor, description: 'Who decided, and why'}
    - {name: event_at, description: When}
    - {name: version_number, description: The highest is current}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: quarantine
    description: One row for each hold, release and discard.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: status, description: '`held`, `released` or `discarded`'}
    - {name: reason, description: 'Who decided, and why'}
    - {name: actor, description: 'Who decided, and why'}
    - {name: finding_id, description: The finding that held it}
    - {name: snapshot_date, description: The data's day}
    - {name: event_at, description: When}
    - {name: row_count, description: The batch's size}
    - {name: expected_rows_min, description: 'The expected size, from `volume_check` or else from history'}
    - {name: expected_rows_max, description: 'The expected size, from `volume_check` or else from history'}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: corrections
    description: One row for each time that something was taken back. A rename also has one for each held batch.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: action, description: '`retract`, `full_refresh`, `delete`, `erase`, `screen`, `lift`, `rename` or `drop`'}
    - {name: reason, description: 'Who decided, and why'}
    - {name: actor, description: 'Who decided, and why'}
    - {name: previous_entity_id, description: The entity's id before a rename}
    - {name: snapshot_date, description: The data's day}
    - {name: event_at, description: When}
    - {name: row_count, description: 'The rows that it took out, or carried over'}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: reconciliations
    description: One row for each comparison of an entity's current rows with its source.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: status, description: '`equal`; `repaired` if all that differed was published; else `differs`'}
    - {name: started_by, description: '`load` or `reconcile`'}
    - {name: compared_by, description: '`values` if every row was read, or `hashes` if only those whose hashes differed'}
    - {name: compared_at, description: When its run began}
    - {name: source_rows, description: The source's rows}
    - {name: missing_keys, description: Keys that only the source had}
    - {name: changed_keys, description: Keys whose values differed}
    - {name: extra_keys, description: Keys that the source lacked}
    - {name: unrepaired_keys, description: Keys that still differed afterwards}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: scheduler_locks
    description: One row for each acquire, release and takeover of a lock.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: lock_key, description: The entity}
    - {name: run_id, description: The run}
    - {name: event, description: '`acquire`, `release` or `takeover`'}
    - {name: reason, description: Why it was released or taken over}
    - {name: previous_run_id, description: Whose lease was taken over}
    - {name: host, description: Where the run is}
    - {name: actor, description: Who started it}
    - {name: event_at, description: When}
    - {name: lease_number, description: Rises with each lease of the key}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: column_profiles
    description: One row for each audit and column. The counts are exact.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: column_name, description: 'As in Bronze, or `_masked_1` and so on for a name that may be a row value'}
    - {name: data_type, description: In Bronze}
    - {name: snapshot_date, description: The data's day}
    - {name: audited_at, description: When}
    - {name: audit_number, description: 'A recheck or an erasure has a higher one, and replaces the audit before it'}
    - {name: row_count, description: The batch's size}
    - {name: null_count, description: A rescued value is not among the nulls}
    - {name: rescued_count, description: Values that did not fit the type}
    - {name: distinct_count, description: Different values}
    - {name: invalid_count, description: Values that broke any of the column's checks}
    - {name: is_key, description: Whether it is in the primary key}
    - {name: duplicate_key_count, description: The batch's rows beyond the first of their key}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: check_results
    description: One row for each audit and check.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: check_name, description: As in `_violations`}
    - {name: check_type, description: 'Its kind, such as `min` or `rule`'}
    - {name: column_name, description: 'As in Bronze, or `_masked_1` and so on for a name that may be a row value'}
    - {name: status, description: '`passed`, `tolerated` or `failed`'}
    - {name: snapshot_date, description: The data's day}
    - {name: audited_at, description: When}
    - {name: audit_number, description: 'A recheck or an erasure has a higher one, and replaces the audit before it'}
    - {name: rows_checked, description: The batch's size}
    - {name: rows_failed, description: Rows that broke it}
    - {name: tolerance, description: The share that may}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: publications
    description: One row for each published batch, source file and generation.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: source_key, description: As in Bronze}
    - {name: snapshot_date, description: The data's day}
    - {name: published_at, description: When}
    - {name: batch_seq, description: As in Bronze}
    - {name: publish_seq, description: As in Bronze}
    - {name: generation, description: As in Bronze}
    - {name: row_count, description: The file's rows}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: deliveries
    description: Which published files count, and in what order. Silver follows it. A file gets a new row when its standing changes. Its current row has the table's highest `generation`, and then the highest `version_number`.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: bronze_table, description: As in Bronze}
    - {name: batch_id, description: The batch}
    - {name: source_key, description: As in Bronze}
    - {name: file_key, description: 'The MD5 of Bronze''s `_raw_file`, whose text stays out of these tables'}
    - {name: status, description: '`current` or `superseded`. `fallback` is an earlier snapshot that may hold the last valid row of a rejected key. `replaced` is from before a full refresh, `retracted` has left Bronze, and `deletions` has deleted keys'}
    - {name: cursor_kind, description: Whether the cursor was read as a `number` or a `time`}
    - {name: is_compared, description: Whether a comparison found its rows. They then win over any earlier cursor}
    - {name: extracted_at, description: When the file was read}
    - {name: replaced_at, description: The time of the changed file or the full refresh that took its place}
    - {name: version_number, description: The highest is current}
    - {name: batch_seq, description: As in Bronze}
    - {name: publish_seq, description: As in Bronze}
    - {name: generation, description: As in Bronze}
    - {name: batch_order, description: The higher is the newer}
    - {name: file_number, description: The higher is the newer}
    - {name: row_count, description: The file's rows. The pages of one answer are counted with the first}
    - {name: batch_invalid_count, description: The rows of the whole batch that break the contract}
    - {name: fingerprint, description: 'Changes when Silver must read the file again, or let its rows go'}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
- name: catalog
  description: What Grifo holds and how it is configured. A side effect of loading, never edited by hand.
  database: '{{ env_var(''GRIFO_FABRIC_METADATA_LAKEHOUSE'', ''metadata'') if target.type == ''fabric'' else ''lake_metadata'' }}'
  config: {loaded_at_field: load_date_utc}
  tables:
  - name: entities
    description: One row for each version of an entity.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: config_file, description: 'The YAML file''s name, and its parts'}
    - {name: domain, description: 'The YAML file''s name, and its parts'}
    - {name: source, description: 'The YAML file''s name, and its parts'}
    - {name: country, description: 'The YAML file''s name, and its parts'}
    - {name: entity_name, description: From the YAML}
    - {name: bronze_schema, description: Its Bronze table}
    - {name: bronze_table, description: Its Bronze table}
    - {name: source_type, description: From the YAML}
    - {name: load_mode, description: From the YAML}
    - {name: primary_key, description: From the YAML}
    - {name: description, description: From the YAML}
    - {name: data_owner, description: From the YAML}
    - {name: sensitivity, description: From the YAML}
    - {name: tags, description: 'All its tags, as JSON'}
    - {name: config_hash, description: Changes with the meaning of an entity's YAML}
    - {name: commit_hash, description: The commit that held the YAML}
    - {name: valid_from, description: When this version began}
    - {name: version_number, description: The highest is current}
    - {name: freshness_seconds, description: From the YAML}
    - {name: has_contract, description: Whether it declares columns}
    - {name: is_active, description: False once the YAML no longer has it}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: columns
    description: One row for each version of a column. A held batch adds only the columns that seem to hold PII.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: run_id, description: The run}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: batch_id, description: The batch}
    - {name: column_name, description: 'As in Bronze, or `_masked_1` and so on for a name that may be a row value'}
    - {name: source_name, description: As in the newest published batch}
    - {name: data_type, description: In Bronze}
    - {name: source_type, description: As the source states it}
    - {name: pii_classification, description: '`PII` (tagged or detected), another value of the tag, `none` (declared, with only a sensitivity) or `unclassified`; null for a masked name whose column now shows under its real one'}
    - {name: pii_kind, description: What was detected}
    - {name: sensitivity, description: From the YAML}
    - {name: data_owner, description: From the YAML}
    - {name: description, description: From the YAML}
    - {name: unit, description: From the YAML}
    - {name: snapshot_date, description: The data's day}
    - {name: valid_from, description: When this version began}
    - {name: version_number, description: The highest is current}
    - {name: ordinal_position, description: As in the newest published batch}
    - {name: is_present, description: As in the newest published batch}
    - {name: is_declared, description: From the YAML}
    - {name: is_key, description: From the YAML}
    - {name: is_required, description: From the YAML}
    - {name: is_classified, description: Whether it counts towards coverage}
    - {name: masked_name, description: 'What earlier rows call the column, if its name was masked'}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: config_files
    description: One row for each deployed file.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: environment, description: Where it was deployed}
    - {name: config_version, description: Changes with any of the YAML}
    - {name: config_file, description: The file's name}
    - {name: file_hash, description: Changes with its text}
    - {name: commit_hash, description: The commit that held the YAML}
    - {name: deployed_by, description: Who deployed it}
    - {name: deployed_at, description: When}
    - {name: commit_number, description: The commit's depth in history}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
  - name: yaml_changes
    description: One row for each YAML key that a git commit changed.
    columns:
    - {name: record_id, description: Derives from what the row records}
    - {name: commit_hash, description: The commit that held the YAML}
    - {name: author, description: Of the commit}
    - {name: config_file, description: The file's name}
    - {name: previous_config_file, description: Its name before a rename}
    - {name: entity_id, description: 'The entity, such as `Sales_Shop.Orders`'}
    - {name: column_name, description: 'As in Bronze, or `_masked_1` and so on for a name that may be a row value'}
    - {name: key_path, description: Such as `columns.amount.min`. Null when a whole file or entity changed}
    - {name: key_name, description: The last part of the path}
    - {name: old_value, description: The key's value before and after}
    - {name: new_value, description: The key's value before and after}
    - {name: change_type, description: '`created`, `modified`, `renamed` or `deleted`'}
    - {name: finding_id, description: From the commit's trailer}
    - {name: committed_at, description: The author's time}
    - {name: commit_number, description: The commit's depth in history}
    - {name: format_version, description: 'The format of the row, now 1'}
    - {name: load_date_utc, description: When the row was written}
