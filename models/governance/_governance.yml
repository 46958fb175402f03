# These answer a data steward's questions. Some name authors and YAML values, so they are not part of Gold.
anchors:
  - &whole_table {config: {tags: [whole_table]}}
  - &unique [{unique: *whole_table}]

models:
  - name: pii_classification_changes
    description: One row per change of a security.classification tag in git, with its author.
    columns:
      - {name: change_id, data_tests: *unique}

  - name: changes_before_quarantine
    description: >-
      One row per entity, day with a held batch, and YAML change on that day or the seven before. A day with no change
      has one row. The rates are held batches over all batches: in the week before, on the day, and in the week after.
    data_tests:
      - grifo.unique_key:
          <<: *whole_table
          name: changes_before_quarantine_grain
          arguments: {columns: [entity_id, spike_date, change_id]}

  - name: untouched_config_files
    description: One row per YAML file with no commit in twelve months, with its rows in the last two periods of 90 days.
    columns:
      - {name: config_file, data_tests: *unique}

  - name: sources_added_by_quarter
    description: One row per quarter up to the current one, with the YAML files and the entities that git saw created.
    data_tests:
      - grifo.unique_key:
          {<<: *whole_table, name: sources_added_by_quarter_grain, arguments: {columns: [year_number, quarter_number]}}

  - name: data_inventory
    description: One row per entity that has landed, with its owner, its PII columns and its classification coverage.
    columns:
      - {name: entity_id, data_tests: *unique}

  - name: column_lineage
    description: >-
      One row per column of a model, and Bronze column that it is made from. A model whose SQL cannot be followed has
      one row per entity that it reads, with is_unknown, and with a null for is_pii.
