anchors:
  - &on_duckdb {enabled: "{{ target.type == 'duckdb' }}"}
  - &first_of_march {env_vars: {GRIFO_NOW: "2026-03-01T12:00:00+00:00"}}
  - &no_failures >-
    select '' as failure_id, '' as entity_key, '' as country_key, '' as node_name, '' as node_type, '' as status,
    '' as run_id, '' as environment, '' as dbt_target, 0 as is_latest, null as failed_at

unit_tests:
  - name: a_failure_stands_beside_a_good_batch_until_it_is_mended_or_discarded
    description: That of an entity which the catalog lacks stands until the YAML changes.
    model: int_standing_failures
    config: *on_duckdb
    given:
      - input: ref('int_batch_status')
        rows: [{batch_id: bad, status: failed}, {batch_id: good, status: published}, {batch_id: gone, status: discarded}]
      - input: ref('stg_control__activity_log')
        rows: [{entity_id: Replayed, activity: replay, ended_at: 2026-01-02}]
      - input: ref('stg_control__pipeline_log')
        rows: [{run_id: one, config_version: a, started_at: 2026-01-01}, {run_id: two, config_version: b, started_at: 2026-01-02}]
      - input: ref('dim_entities')
        format: csv
        rows: |
          entity_key,is_active
          mixed,true
          retried,true
          mended,true
          discarded,true
          replayed,true
          removed,false
          unheard_of,false
      - input: ref('fct_loads')
        format: csv
        rows: |
          load_id,entity_key,run_id,batch_id,activity,status,error_code,attempt,ended_at
          cut_off,mixed,one,bad,load,failed,,1,2026-01-01
          whole,mixed,one,good,load,published,,1,2026-01-02
          locked_out,mixed,two,,load,skipped,,1,2026-01-03
          first_try,retried,one,,load,failed,,1,2026-01-01
          second_try,retried,one,,load,no_change,,2,2026-01-02
          yesterday,mended,one,,load,failed,,1,2026-01-01
          today,mended,two,,load,no_change,,1,2026-01-02
          given_up,discarded,one,gone,load,failed,,1,2026-01-01
          retyped,replayed,one,,load,failed,needs_replay,1,2026-01-01
          before_its_removal,removed,one,,load,failed,,1,2026-01-01
          refused,unheard_of,two,,load,failed,,1,2026-01-02
    expect:
      rows: [{load_id: cut_off}, {load_id: refused}]

  - name: a_name_leads_through_every_later_rename
    description: A takes its name back, and B's name goes to a new entity that is renamed in turn.
    model: int_entity_renames
    config: *on_duckdb
    given:
      - input: ref('stg_control__corrections')
        format: csv
        rows: |
          action,previous_entity_id,entity_id,batch_id,event_at
          rename,A,B,,2026-01-01
          rename,A,B,held,2026-01-01
          rename,B,C,,2026-01-02
          rename,C,A,,2026-01-03
          rename,B,D,,2026-01-04
    expect:
      format: csv
      rows: |
        previous_key,named_at,renamed_at,current_entity_id
        a,1900-01-01,2026-01-01,A
        b,1900-01-01,2026-01-02,A
        c,1900-01-01,2026-01-03,A
        b,2026-01-02,2026-01-04,D

  - name: a_commit_closes_its_finding_and_the_repeats_before_it
    description: A person's later outcome replaces an earlier one.
    model: fct_finding_status
    config: *on_duckdb
    given:
      - {input: ref('grifo_titles'), rows: []}
      - {input: ref('int_config_changes'), rows: [{finding_id: cited, committed_at: 2026-01-03}]}
      - input: ref('fct_findings')
        format: csv
        rows: |
          finding_id,event_type,entity_key,check_name,column_name,found_at,finding_type,severity
          cited,finding,e,magnitude,amount,2026-01-01,distribution_shift,warning
          repeat,finding,e,magnitude,amount,2026-01-02,distribution_shift,warning
          after,finding,e,magnitude,amount,2026-01-04,distribution_shift,warning
          neighbour,finding,e,magnitude,tax,2026-01-01,column_added,info
          decided,finding,e,volume,,2026-01-01,distribution_shift,warning
          noted,finding,e,spread,tax,2026-01-01,distribution_shift,info
          event,hold,e,,,2026-01-01,quarantine_held,error
      - input: ref('stg_control__finding_states')
        format: csv
        rows: |
          finding_id,incident_id,outcome,closed_by,event_at,version_number
          cited,one,,,,1
          repeat,one,,,,2
          after,one,,,,3
          neighbour,one,,,,1
          decided,two,,,,1
          decided,,expected,person,2026-01-01 00:30:00,4
          decided,,false-alarm,person,2026-01-01 01:00:00,5
    expect:
      format: csv
      rows: |
        finding_id,incident_id,is_open,outcome,closed_by,minutes_to_close
        cited,one,0,fixed,commit,2880
        repeat,one,0,fixed,commit,1440
        after,one,1,,,
        neighbour,one,1,,,
        decided,two,0,false-alarm,person,60
        noted,noted,0,,,

  - name: a_breach_needs_no_finding_and_follows_the_freshness_of_its_time
    model: fct_freshness_breaches
    config: *on_duckdb
    overrides: *first_of_march
    given:
      - {input: ref('int_entity_renames'), rows: []}
      - {input: ref('fct_entity_status'), rows: [{entity_key: still, is_late: true, due_at: 2026-03-01}]}
      - input: ref('fct_findings')
        rows: [{finding_id: told, entity_key: still, finding_type: freshness_breach, found_at: 2026-03-01 06:00:00}]
      - input: ref('dim_entities')
        rows: [{entity_key: once, first_seen_at: 2026-01-01}, {entity_key: still, first_seen_at: 2026-01-01}]
      - input: ref('stg_catalog__entities')
        format: csv
        rows: |
          entity_id,version_number,is_active,freshness_seconds,valid_from
          Once,1,true,,2026-01-01
          Once,2,true,129600,2026-01-10
      - input: ref('fct_loads')
        format: csv
        rows: |
          entity_key,status,ended_at
          once,published,2026-01-09
          once,published,2026-01-10
          once,failed,2026-01-11
          once,published,2026-01-12
    expect:
      format: csv
      rows: |
        entity_key,late_minutes,finding_id
        once,720,
        still,720,told

  - name: each_cause_is_listed_once
    description: A late entity whose batch is held is held. A step's failed dbt nodes stand in for it.
    model: fct_attention
    config: *on_duckdb
    overrides: {macros: {grifo.logged_failures: *no_failures}}
    given:
      - {input: ref('grifo_titles')}
      - {input: ref('grifo_remedies')}
      - {input: ref('dim_entities'), rows: [{entity_key: a, entity_id: A b}]}
      - {input: ref('dim_build'), rows: [{built_at: 2026-03-01, environment: prod}]}
      - {input: ref('int_batch_status'), rows: [{batch_id: any}]}
      - {input: ref('int_standing_failures'), rows: [{load_id: f, entity_key: a, error_code: away}]}
      - {input: ref('fct_remedies'), rows: [{finding_id: holds, remedy_number: 1, is_action: true, command: discard}]}
      - {input: ref('stg_control__pipeline_log'), rows: []}
      - input: ref('stg_control__activity_log')
        format: csv
        rows: |
          task_name,record_id,run_id,activity,status,error_code,started_at,ended_at
          export,t,one,task,failed,,2026-01-01,2026-01-03
          export,b,two,task,skipped,,2026-01-04,2026-01-04
          removed,c,one,task,failed,,2026-01-01,2026-01-03
          removed,d,two,task,skipped,removed,2026-01-04,2026-01-04
          silver,h,two,task,failed,dbt_failed,2026-01-04,2026-01-06
          broken_model,i,two,model,failed,,2026-01-05,2026-01-05
      - {input: ref('fct_entity_status'), rows: [{entity_key: a, is_late: true}, {entity_key: b, is_late: true}]}
      - {input: ref('fct_freshness_breaches'), rows: [{entity_key: a}, {entity_key: b}]}
      - {input: ref('fct_lock_events'), rows: [{lock_event_id: l, entity_key: a, is_active: true}, {is_active: false}]}
      - {input: ref('dim_config_files'), rows: [{config_file: Hr_New, is_undeployed: true}, {config_file: Hr_Old}]}
      - input: ref('fct_quarantine')
        rows: [{batch_id: waits, entity_key: b, status: held, finding_id: holds}, {entity_key: a, status: released}]
      - input: ref('dim_columns')
        format: csv
        rows: |
          column_key,entity_key,column_name,pii_status,is_present
          a.email,a,email,suspected,true
          a.phone,a,phone,tagged,true
      - input: ref('fct_finding_status')
        format: csv
        rows: |
          finding_id,incident_id,entity_key,batch_id,finding_type,check_name,column_name,is_open
          fails,i1,a,,load_failed,away,,true
          holds,i2,b,waits,volume_out_of_range,,,true
          overdue,i3,b,,freshness_breach,,,true
          personal,i4,a,in,pii_detected,,email,true
          delay,i5,a,in,distribution_shift,,delay,true
          taxi,i5,a,in,distribution_shift,,taxi,true
          done,i6,a,in,distribution_shift,,gate,false
    expect:
      format: csv
      rows: |
        attention_id,finding_id,finding_count,next_command
        failing:f,fails,,grifo ingest 'A b' --env prod
        held:waits,holds,,discard
        task:t,,,grifo run --resume --env prod
        late:a,,,grifo ingest 'A b' --env prod
        pii:a.email,personal,,grifo ingest 'A b' --env prod
        finding:delay,delay,2,grifo findings list --env prod
        locked:l,,,grifo ingest 'A b' --env prod
        undeployed:Hr_New,,,grifo deploy --env prod

  - name: effects_follow_the_commit_that_each_load_ran
    description: The fix is never deployed. The deployed commit changed no YAML, so it is placed by its deployment.
    model: fct_config_effects
    config: *on_duckdb
    given:
      - {input: ref('fct_findings'), rows: []}
      - {input: ref('stg_catalog__config_files'), rows: [{commit_hash: readme, deployed_at: 2026-01-03}]}
      - input: ref('fct_config_changes')
        format: csv
        rows: |
          entity_key,key_name,commit_hash,commit_number,committed_at
          e,path,first,1,2025-01-01
          e,min_rows,strict,2,2026-01-01
          e,min_rows,fix,4,2026-01-05
      - input: ref('fct_loads')
        format: csv
        rows: |
          entity_key,activity,batch_id,status,commit_hash,started_at
          e,load,b1,published,first,2026-01-02
          e,load,b2,quarantined,readme,2026-01-04
          e,load,b3,quarantined,readme,2026-01-06
    expect:
      format: csv
      rows: |
        commit_hash,first_run_at,batch_count_before,held_count_before,batch_count_after,held_count_after
        first,2026-01-02,0,0,3,2
        strict,2026-01-04,1,0,2,2
        fix,,2,1,0,0

  - name: unpublished_columns_follow_their_entity_through_renames
    model: int_unpublished_columns
    config: *on_duckdb
    given:
      - input: ref('int_audited_batches')
        format: csv
        rows: |
          batch_id,audit_number,is_published
          rechecked,2,1
          held,1,0
          discarded,1,0
      - input: ref('stg_control__column_profiles')
        format: csv
        rows: |
          entity_id,batch_id,audit_number,column_name,audited_at
          Other,rechecked,1,pay,2026-01-01
          Other,rechecked,2,salary,2026-01-01
          A,held,1,waits,2026-01-01
          A,discarded,1,given_up,2026-01-01
      - input: ref('stg_control__corrections')
        format: csv
        rows: |
          action,previous_entity_id,entity_id,batch_id,event_at
          rename,A,B,,2026-01-02
          rename,B,C,held,2026-01-03
    expect:
      format: csv
      rows: |
        entity_key,column_name,is_in_latest_audit
        other,pay,0
        a,waits,1
        a,given_up,1
        b,waits,1
        b,given_up,1
        c,waits,1

  - name: pii_is_listed_for_as_long_as_the_lake_holds_it
    model: dim_columns
    config: *on_duckdb
    given:
      - input: ref('stg_control__corrections')
        rows: [{entity_id: Dropped, action: drop, event_at: 2026-01-02}]
      - input: ref('stg_catalog__entities')
        format: csv
        rows: |
          entity_id,is_pii,valid_to
          E,0,
          Whole,1,
          Dropped,1,
          Once,1,2026-01-02
          Once,0,
      - input: ref('int_unpublished_columns')
        format: csv
        rows: |
          entity_key,column_name,is_in_latest_audit,first_seen_at,kept_at
          e,harmless,1,2026-01-01,2026-01-01
          e,rechecked,0,2026-01-01,2026-01-01
          whole,held,1,2026-01-01,2026-01-01
          whole,exempt,1,2026-01-01,2026-01-01
          whole,retracted,1,2026-01-01,2026-01-01
          dropped,held_and_purged,1,2026-01-01,2026-01-01
          once,held_under_the_tag,1,2026-01-01,2026-01-01
          once,held_after_the_tag,1,2026-01-03,2026-01-03
      - input: ref('stg_catalog__columns')
        format: csv
        rows: |
          entity_id,column_name,version_number,pii_classification,pii_kind,is_declared,is_classified,valid_from
          E,tagged,1,PII,,true,true,2026-01-01
          E,detected,1,PII,email,false,false,2026-01-01
          E,undeclared,1,PII,,true,true,2026-01-01
          E,undeclared,2,unclassified,,false,false,2026-01-02
          E,cleared,1,PII,email,false,false,2026-01-01
          E,cleared,2,none,,true,true,2026-01-02
          Dropped,purged,1,PII,,false,false,2026-01-02
          E,rechecked,1,PII,email,false,false,2026-01-01
          Whole,exempt,1,none,,true,true,2026-01-01
          Whole,retracted,1,unclassified,,false,false,2026-01-01
    expect:
      format: csv
      rows: |
        column_name,pii_status
        tagged,tagged
        detected,suspected
        undeclared,suspected
        cleared,
        purged,
        rechecked,
        held,tagged
        exempt,
        retracted,tagged
        held_under_the_tag,suspected
