# Every column has a kind from a closed list, and a type that suits it. The zero-PII tests check both.
anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &day_key {data_type: integer, config: {meta: {kind: key}}}
  - &code {data_type: varchar(256), config: {meta: {kind: code}}}
  - &name {data_type: varchar(512), config: {meta: {kind: config_name}}}
  - &sentence {data_type: varchar(1024), config: {meta: {kind: code}}}
  - &flag {data_type: boolean, config: {meta: {kind: code}}}
  - &count {data_type: bigint, config: {meta: {kind: count}}}
  - &time {data_type: timestamp, config: {meta: {kind: time}}}
  - &entity_key {name: entity_key, <<: *key, description: The entity.}
  - &country_key {name: country_key, <<: *required_key, description: "The country in the YAML file's name, or ZZ."}
  - &runbook_ref {name: runbook_ref, <<: *key, description: The runbook that says what to do.}
  - &place {entity_key: dim_entities, country_key: dim_countries}
  - &whole_table {config: {tags: [whole_table]}}
  - &unique [{unique: *whole_table}]

models:
  - name: fct_attention
    description: One row per thing that needs a person at the time of the build. A failed dbt node has one per entity.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_attention_relationships
          arguments: {dimensions: {<<: *place, runbook_ref: dim_runbooks}}
    columns:
      - {name: attention_id, <<: *required_key, description: The item., data_tests: *unique}
      - {<<: *entity_key, description: "The entity, if it is about one."}
      - *country_key
      - name: attention_type
        <<: *code
        description: failing, held, task, late, not_loaded, pii, finding, locked, interrupted or undeployed.
      - {name: priority, <<: *count, description: 1 is the most urgent type.}
      - {name: summary, <<: *code, description: What is wrong.}
      - name: subject
        <<: *name
        description: By its type, the error code, batch, task or dbt node, column, type of finding, run or YAML file.
      - {name: finding_id, <<: *key, description: "The finding behind it, if there is one."}
      - {name: finding_count, <<: *count, description: "For an incident, its open findings."}
      - {name: commit_hash, <<: *key, description: "For an undeployed file, its last commit."}
      - *runbook_ref
      - {name: clears_when, <<: *code, description: What takes it off the list at the next build.}
      - {name: next_command, <<: *sentence, description: The command that most likely fits.}
      - {name: since_at, <<: *time, description: When it began.}
      - {name: purpose, <<: *code, description: "When that command fits, and what it does."}
      - {name: message, <<: *sentence, description: Its finding's sentence.}

  - name: fct_remedies
    description: One row per finding and command that deals with it, as the finding and its batch stand now.
    data_tests:
      - grifo.relationships_hold: {<<: *whole_table, name: fct_remedies_relationships, arguments: {dimensions: *place}}
    columns:
      - {name: finding_id, <<: *required_key, description: The finding.}
      - *entity_key
      - *country_key
      - {name: remedy_number, <<: *count, description: 1 is the one that most likely fits.}
      - {name: command, <<: *sentence, description: "Whole, with its ids and its environment."}
      - {name: purpose, <<: *code, description: "When to choose it, and what it does."}
      - {name: is_action, <<: *flag, description: False if it only shows something.}

  - name: fct_finding_status
    description: One row per finding, open or closed, as it stands at the time of the build.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_finding_status_relationships
          arguments:
            dimensions:
              {<<: *place, date_key: dim_dates, data_date_key: dim_data_dates.date_key, runbook_ref: dim_runbooks}
    columns:
      - {name: finding_id, <<: *required_key, description: The finding., data_tests: *unique}
      - {name: incident_id, <<: *required_key, description: Shared by the findings of one cause.}
      - *entity_key
      - *country_key
      - {name: date_key, <<: *day_key, description: The day it was found.}
      - {name: data_date_key, <<: *day_key, description: "The snapshot date, or else the day it was found."}
      - {name: batch_id, <<: *key, description: The batch.}
      - {name: finding_type, <<: *code, description: Such as column_added.}
      - {name: column_name, <<: *name, description: "The Bronze column, if it is about one."}
      - {name: severity, <<: *code, description: "info, warning or error."}
      - *runbook_ref
      - {name: is_open, <<: *flag, description: Whether it waits for an answer.}
      - {name: outcome, <<: *code, description: "expected, fixed or false-alarm; null while it is open."}
      - name: closed_by
        <<: *code
        description: person, commit, release, discard, retraction, recheck, redelivery, recovery, withdrawal, yaml or removal.
      - {name: found_at, <<: *time, description: When it was found.}
      - {name: closed_at, <<: *time, description: When it was closed.}
      - {name: minutes_to_close, <<: *count, description: The time between the two.}
      - {name: status, <<: *code, description: "open, closed, or noted for a change that waits for no answer."}
      - {name: title, <<: *code, description: Such as New column.}
      - {name: message, <<: *sentence, description: As in fct_findings.}
      - {name: check_name, <<: *name, description: The check that raised it.}
      - {name: segment_column, <<: *name, description: The column in one of whose segments it lies.}

  - name: fct_freshness_breaches
    description: One row per time that an entity went past its freshness, whether or not a run noticed.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: fct_freshness_breaches_relationships
          arguments: {dimensions: {<<: *place, date_key: dim_dates}}
    columns:
      - *entity_key
      - *country_key
      - {name: date_key, <<: *day_key, description: The day it began.}
      - {name: finding_id, <<: *key, description: "Its finding, if a run noticed."}
      - {name: due_at, <<: *time, description: When its freshness ran out.}
      - {name: ended_at, <<: *time, description: When the next batch was published; null while it is late.}
      - {name: late_minutes, <<: *count, description: "Until then, or until this build."}
