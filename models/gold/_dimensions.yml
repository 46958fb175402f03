# Every column has a kind from a closed list, and a type that suits it. The zero-PII tests check both.
anchors:
  - &key {data_type: varchar(512), config: {meta: {kind: key}}}
  - &required_key {<<: *key, constraints: [{type: not_null}]}
  - &code {data_type: varchar(256), config: {meta: {kind: code}}}
  - &flag {data_type: boolean, config: {meta: {kind: code}}}
  - &name {data_type: varchar(512), config: {meta: {kind: config_name}}}
  - &count {data_type: bigint, config: {meta: {kind: count}}}
  - &time {data_type: timestamp, config: {meta: {kind: time}}}
  - &date {data_type: date, config: {meta: {kind: time}}}
  - &date_part {data_type: integer, config: {meta: {kind: time}}}
  - &one_side [grifo.unique_in_power_bi]
  - &whole_table {config: {tags: [whole_table]}}
  - &unique [{unique: *whole_table}]

models:
  - name: dim_entities
    description: One row per entity, as it is declared now. One that was removed from the YAML stays, inactive.
    columns:
      - {name: entity_key, <<: *required_key, description: The entity id in lower case., data_tests: *one_side}
      - {name: entity_id, <<: *name, description: "File and name, such as Sales_Salesforce.Opportunities."}
      - {name: entity_name, <<: *name, description: The name in the YAML.}
      - {name: config_file, <<: *name, description: "The YAML file, without its ending."}
      - {name: domain, <<: *name, description: The first part of the file's name.}
      - {name: source, <<: *name, description: "The second part of the file's name: the source system."}
      - {name: country_key, <<: *required_key, description: "The country in the file's name, or ZZ."}
      - {name: source_type, <<: *code, description: "file, relational or rest."}
      - {name: load_mode, <<: *code, description: "append, snapshot, delta or sync."}
      - {name: bronze_schema, <<: *name, description: The schema of its Bronze table.}
      - {name: bronze_table, <<: *name, description: The name of its Bronze table.}
      - {name: primary_key, <<: *name, description: The names of its key columns.}
      - {name: data_owner, <<: *name, description: The team in governance.data_owner.}
      - {name: sensitivity, <<: *name, description: The tag security.sensitivity.}
      - {name: freshness_seconds, <<: *count, description: The longest that it may go without new data.}
      - {name: has_contract, <<: *flag, description: Whether it declares columns.}
      - {name: is_active, <<: *flag, description: Whether the YAML still declares it.}
      - {name: commit_hash, <<: *key, description: The commit of its current YAML; null for an uncommitted edit.}
      - {name: first_seen_at, <<: *time, description: When a run first met it; null if only git knows it.}
      - {name: changed_at, <<: *time, description: When a run first met its current version.}

  - name: dim_columns
    description: One row per column that an entity has or once had. Count only those that are present.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: dim_columns_relationships
          arguments: {dimensions: {entity_key: dim_entities, country_key: dim_countries}}
    columns:
      - {name: column_key, <<: *required_key, description: The entity's key and the column's name., data_tests: *unique}
      - {name: entity_key, <<: *required_key, description: Its entity.}
      - {name: country_key, <<: *required_key, description: "Its entity's country, or ZZ."}
      - {name: column_name, <<: *name, description: The name in Bronze; _masked_N for one that looks like a value.}
      - {name: source_name, <<: *name, description: The source's own spelling.}
      - {name: ordinal_position, <<: *count, description: Its place among the entity's columns.}
      - {name: data_type, <<: *code, description: Its type in Bronze.}
      - {name: pii_classification, <<: *name, description: "PII, another tag, none or unclassified."}
      - {name: pii_kind, <<: *code, description: "The personal data that the audit detected, such as email."}
      - {name: sensitivity, <<: *name, description: The nearest security.sensitivity tag.}
      - {name: data_owner, <<: *name, description: The nearest governance.data_owner tag.}
      - {name: is_pii, <<: *flag, description: "Tagged as PII, or detected and not yet tagged."}
      - name: pii_status
        <<: *code
        description: tagged or suspected for PII that the lake holds, whether or not it is still delivered; else null.
      - {name: is_classified, <<: *flag, description: Whether it counts as classified in the coverage.}
      - {name: is_present, <<: *flag, description: Whether the source still delivers it.}
      - {name: is_declared, <<: *flag, description: Whether the contract names it.}
      - {name: is_key, <<: *flag, description: Whether it is part of the primary key.}
      - {name: is_required, <<: *flag, description: Whether the contract requires a value.}
      - {name: first_seen_at, <<: *time, description: When it entered the catalog.}
      - {name: changed_at, <<: *time, description: When its current version did.}

  - name: dim_config_files
    description: One row per YAML file that git, a deployment or a run has seen.
    data_tests:
      - grifo.relationships_hold:
          <<: *whole_table
          name: dim_config_files_relationships
          arguments: {dimensions: {country_key: dim_countries}}
    columns:
      - name: config_file
        <<: *required_key
        description: The file, without its ending. Of names that differ only in case, the one that git had last.
        data_tests: *one_side
      - {name: domain, <<: *name, description: The first part of its name.}
      - {name: country_key, <<: *required_key, description: "The country in its name, or ZZ."}
      - {name: entity_count, <<: *count, description: Its active entities.}
      - {name: first_committed_at, <<: *time, description: Its first commit.}
      - {name: last_committed_at, <<: *time, description: The last commit that changed its meaning.}
      - {name: last_commit_hash, <<: *key, description: That commit.}
      - {name: is_deleted, <<: *flag, description: Whether that commit deleted or renamed it.}
      - {name: is_stale, <<: *flag, description: Untouched for twelve months.}
      - {name: deployed_commit_hash, <<: *key, description: "The commit of the latest deployment, if that has the file."}
      - {name: deployed_at, <<: *time, description: When that was deployed.}
      - {name: is_undeployed, <<: *flag, description: Whether git is ahead of the deployment; null if none was made.}

  - name: dim_countries
    description: One row per ISO 3166 country, and ZZ for a source that names none.
    columns:
      - {name: country_key, <<: *required_key, description: The two-letter code., data_tests: *unique}
      - {name: country_code, <<: *code, description: "The two-letter code, to show."}
      - {name: country_code_3, <<: *code, description: The three-letter code.}
      - {name: country_name, <<: *code, description: The English name.}

  - name: dim_dates
    description: The day on which a run or a commit did something. One row per day in UTC, in whole years up to this one.
    columns:
      - &date_key
        name: date_key
        data_type: integer
        config: {meta: {kind: key}}
        constraints: [{type: not_null}]
        description: The day as the number YYYYMMDD.
        data_tests: *unique
      - {name: date_day, <<: *date, description: The day.}
      - {name: run_day, <<: *date, description: "The same day, named apart from the data's day."}
      - &week {name: week_start_date, <<: *date, description: The Monday of its week.}
      - &year {name: year_number, <<: *date_part, description: The year.}
      - &quarter {name: quarter_number, <<: *date_part, description: "The quarter, from 1 to 4."}
      - &month {name: month_number, <<: *date_part, description: "The month, from 1 to 12."}
      - {name: month_name, <<: *code, description: Jan to Dec.}
      - &weekday {name: weekday_number, <<: *date_part, description: From 1 for Monday to 7.}
      - {name: weekday_name, <<: *code, description: Mon to Sun.}
      - {name: is_weekend, <<: *flag, description: Saturday or Sunday.}

  - name: dim_data_dates
    description: The day that a batch's data is of, which is its snapshot date. It has the days of dim_dates.
    columns:
      - *date_key
      - {name: data_day, <<: *date, description: The day.}
      - *week
      - *year
      - *quarter
      - *month
      - *weekday

  - name: dim_runbooks
    description: One row per runbook.
    columns:
      - {name: runbook_ref, <<: *required_key, description: "Such as CFG-SCHEMA-01.", data_tests: *unique}
      - {name: runbook_title, <<: *code, description: The situation that it deals with.}
      - {name: runbook_area, <<: *code, description: "Configuration, Data quality, Governance or Operations."}
      - {name: runbook_path, <<: *code, description: Its page in Grifo's repository.}

  - name: dim_build
    description: One row, which says how old the rest of Gold is.
    columns:
      - name: built_at
        <<: *time
        constraints: [{type: not_null}]
        description: When this build started. Lateness and ages are measured at this moment.
      - {name: last_run_at, <<: *time, description: The end of the latest run that it includes.}
      - {name: environment, <<: *name, description: The environment in which its commands run.}
