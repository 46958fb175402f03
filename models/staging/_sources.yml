sources:
  - name: control
    description: What Grifo did. Append-only Delta tables in the metadata lakehouse, which hold no row value.
    database: &metadata_lakehouse >-
      {{ env_var('GRIFO_FABRIC_METADATA_LAKEHOUSE', 'metadata') if target.type == 'fabric' else 'lake_metadata' }}
    config:
      loaded_at_field: load_date_utc
    tables:
      # Only a run writes every time. The other tables are rightly quiet while nothing changes.
      - name: pipeline_log
        description: One row per run and YAML file.
        config:
          freshness: &daily
            warn_after: {count: 26, period: hour}
            error_after: {count: 3, period: day}
      - name: activity_log
        description: One row per attempt at a batch or a task.
        config:
          freshness: *daily
      - {name: findings, description: One row per finding.}
      - {name: quarantine, description: "One row per hold, release or discard."}
      - {name: scheduler_locks, description: "One row per acquire, release or takeover of a lock."}
      - {name: column_profiles, description: One row per audit of a batch and column.}
      - {name: check_results, description: One row per audit of a batch and check.}
      - {name: publications, description: "One row per published batch, source file and generation."}
      - {name: deliveries, description: "One row per published file and change in its standing. Silver follows it."}

  - name: catalog
    description: What Grifo holds and how it is configured. A side effect of loading, never edited by hand.
    database: *metadata_lakehouse
    tables:
      - {name: entities, description: One row per version of an entity.}
      - {name: columns, description: One row per version of a column.}
      - {name: config_files, description: One row per deployed file.}
      - {name: yaml_changes, description: One row per changed YAML key in git.}
