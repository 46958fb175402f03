# Staging is made of tables, so that a build and its tests see one state of the lake while loads go on.
# Each model keeps the first copy of every id. The Gold tests check that grain where it is used.
models:
  - {name: stg_control__pipeline_log, description: One row per run and YAML file.}
  - {name: stg_control__activity_log, description: One row per attempt at a batch or a task.}
  - name: stg_control__findings
    description: One row per finding.
    # Declared, so that a table of an earlier release takes all its rows again.
    columns: [{name: message, description: The finding's sentence.}]
  - {name: stg_control__finding_states, description: One row per opening or closing of a finding.}
  - {name: stg_control__quarantine, description: "One row per hold, release or discard."}
  - {name: stg_control__reconciliations, description: One row per comparison with a source.}
  - {name: stg_control__corrections, description: One row per correction.}
  - {name: stg_control__scheduler_locks, description: "One row per acquire, release or takeover of a lock."}
  - {name: stg_control__column_profiles, description: One row per audit of a batch and column.}
  - {name: stg_catalog__entities, description: One row per version of an entity.}
  - {name: stg_catalog__columns, description: One row per version of a column.}
  - {name: stg_catalog__config_files, description: One row per deployed file.}
  - name: stg_catalog__yaml_changes
    description: One row per changed YAML key. It has authors and values, which stay out of Gold.
  - name: int_audited_batches
    description: One row per batch that has a profile, for its latest audit.
  - {name: int_dependents, description: One row per Bronze table and dbt node that is built on it.}
  - {name: int_batch_status, description: "One row per batch: published, held, failed, discarded or retracted."}
  - {name: int_entity_renames, description: "One row per rename, with the id that the entity has now."}
  - name: int_unpublished_columns
    description: One row per entity and column of a batch that is not in Bronze, or of an audit that was done again.
  - {name: int_standing_failures, description: One row per failed load that nothing has mended since.}
  - name: int_config_changes
    description: One row per changed YAML key, as Gold may see it. No author, no value, and no name that looks personal.
