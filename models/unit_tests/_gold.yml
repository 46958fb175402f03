# These run in this repository only: they test Grifo's logic, not a project's data, and Fabric cannot nest their CTEs.
anchors:
  - &on_duckdb {enabled: "{{ target.type == 'duckdb' }}"}
  - &first_of_march {env_vars: {GRIFO_NOW: "2026-03-01T12:00:00+00:00"}}

unit_tests:
  - name: scores_come_from_the_latest_audit
    description: >-
      A value that does not fit its type is present but invalid, and an empty batch has no score. A batch that an
      earlier release stored gets the uniqueness of its whole key too.
    model: fct_quality_metrics
    config: *on_duckdb
    overrides: {macros: {is_incremental: false}}
    given:
      - {input: ref('fct_findings'), rows: []}
      - {input: ref('stg_control__activity_log'), rows: [{batch_id: stored, rows_duplicate_key: 1}]}
      - input: ref('int_audited_batches')
        rows:
          - {batch_id: full, audit_number: 2, row_count: 10, current_entity_id: Sales_Shop_MX.Orders}
          - {batch_id: empty, audit_number: 1, row_count: 0, current_entity_id: Sales_MX.Old_Orders_US}
          - {batch_id: stored, audit_number: 1, row_count: 10, key_column_count: 2}
      - input: ref('stg_control__column_profiles')
        format: csv
        rows: |
          batch_id,audit_number,null_count,rescued_count,distinct_count,invalid_count,is_key
          full,1,10,0,0,10,false
          full,2,1,1,4,2,false
          empty,1,0,0,0,0,false
          stored,1,0,0,2,0,true
    expect:
      rows:
        - {batch_id: full, country_key: MX, completeness: 0.9, uniqueness: 0.5, validity: 0.8}
        - {batch_id: empty, country_key: ZZ, completeness: null, uniqueness: null, validity: null}
        - {batch_id: stored, country_key: ZZ, completeness: 1, uniqueness: 0.9, validity: 1}

  - name: a_lease_ends_by_its_release_or_by_a_later_lease
    model: fct_lock_events
    config: *on_duckdb
    given:
      - {input: ref('dim_entities'), rows: []}
      - input: ref('stg_control__scheduler_locks')
        format: csv
        rows: |
          record_id,lock_key,lease_number,event
          released,a,1,acquire
          its_release,a,1,release
          dead,b,1,acquire
          taken_over,b,2,takeover
          released_too_late,b,1,release
    expect:
      format: csv
      rows: |
        lock_event_id,is_active
        released,0
        its_release,0
        dead,0
        taken_over,1
        released_too_late,0

  - name: only_a_published_batch_keeps_an_entity_fresh
    description: Stability counts batches, not findings, and neither a silent change nor one older than 90 days.
    model: fct_entity_status
    config: *on_duckdb
    overrides: *first_of_march
    given:
      - {input: ref('fct_reconciliations'), rows: []}
      - input: ref('dim_entities')
        format: csv
        rows: |
          entity_key,freshness_seconds,first_seen_at,is_active
          fresh,86400,2025-01-01,true
          held,86400,2025-01-01,true
          never_loaded,86400,2026-02-01,true
          no_contract,,2025-01-01,true
          removed,86400,2025-01-01,false
      - input: ref('fct_loads')
        format: csv
        rows: |
          entity_key,run_id,batch_id,status,ended_at
          fresh,a,old,published,2025-06-01
          fresh,b,drifted,published,2026-02-01
          fresh,c,shifted,published,2026-03-01
          held,a,landed,published,2026-02-20
          held,b,retracted,published,2026-02-28 23:00:00
          held,c,waiting,quarantined,2026-03-01
      - input: ref('int_batch_status')
        format: csv
        rows: |
          batch_id,status
          old,published
          drifted,published
          shifted,published
          landed,published
          retracted,retracted
          waiting,held
      - input: ref('fct_findings')
        format: csv
        rows: |
          entity_key,batch_id,drift_class
          fresh,old,breaking
          fresh,drifted,additive
          fresh,drifted,breaking
          fresh,shifted,silent
      - {input: ref('fct_quarantine'), rows: []}
      - {input: ref('int_standing_failures'), rows: [{entity_key: fresh}]}
      - {input: ref('dim_columns'), rows: []}
    expect:
      format: csv
      rows: |
        entity_key,is_late,last_status,stability_score
        fresh,0,failed,0.5
        held,1,quarantined,1
        never_loaded,1,,
        no_contract,0,,

  - name: a_file_that_git_had_under_no_real_country_belongs_to_the_unknown_one
    model: dim_config_files
    config: *on_duckdb
    given:
      - {input: ref('dim_entities'), rows: []}
      - {input: ref('dim_countries'), rows: [{country_key: GB}, {country_key: ZZ}]}
      - {input: ref('int_config_changes'), rows: [{config_file: Hr_Pay_UK}, {config_file: Hr_Pay_GB}]}
      - {input: ref('stg_catalog__config_files'), rows: []}
    expect:
      rows: [{config_file: Hr_Pay_UK, country_key: ZZ}, {config_file: Hr_Pay_GB, country_key: GB}]

  - name: a_file_is_undeployed_when_git_is_ahead
    model: dim_config_files
    config: *on_duckdb
    overrides: *first_of_march
    given:
      - {input: ref('dim_entities'), rows: []}
      - {input: ref('dim_countries'), rows: []}
      - input: ref('int_config_changes')
        format: csv
        rows: |
          config_file,previous_config_file,change_type,commit_hash,commit_number,committed_at,is_undeployed
          Hr_Same,,created,one,1,2024-01-01,0
          Hr_Edited,,created,two,2,2026-01-01,0
          Hr_OldName,,created,two,2,2026-01-01,0
          Hr_Edited,,modified,three,3,2026-01-02,1
          Hr_NewName,Hr_OldName,renamed,three,3,2026-01-02,1
      - input: ref('stg_catalog__config_files')
        format: csv
        rows: |
          config_file,commit_hash,deployed_at
          Hr_Edited,three,2026-01-03
          Hr_Same,two,2026-01-04
          Hr_Edited,two,2026-01-04
          Hr_OldName,two,2026-01-04
    expect:
      format: csv
      rows: |
        config_file,is_deleted,is_stale,is_undeployed
        Hr_Same,0,1,0
        Hr_Edited,0,0,1
        Hr_OldName,1,0,1
        Hr_NewName,0,0,1

  - name: a_rollback_leaves_every_later_commit_undeployed
    description: The commit that it goes back to changed no YAML.
    model: int_config_changes
    config: *on_duckdb
    given:
      - input: ref('stg_catalog__yaml_changes')
        format: csv
        rows: |
          commit_hash,commit_number,committed_at
          one,1,2026-01-01
          three,3,2026-01-03
          four,4,2026-01-04
      - input: ref('stg_catalog__config_files')
        rows:
          - {commit_hash: four, commit_number: 4, deployed_at: 2026-01-05}
          - {commit_hash: two, commit_number: 2, deployed_at: 2026-01-06}
    expect:
      rows: [{commit_hash: one, is_undeployed: 0}, {commit_hash: three, is_undeployed: 1}, {commit_hash: four, is_undeployed: 1}]
