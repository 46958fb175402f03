# A page for each audience. A field is Table.column, or Table.Measure from measures.yml.

Overview: # for those who rely on the data
  slicers: &slicers [Dates.date_day, Entities.domain, Countries.country_name, Entities.data_owner]
  cards:
    - Loads.Success rate
    - Findings.SLA breaches
    - Quarantine.Quarantine backlog
    - Findings.Drift events
    - Coverage.Classification coverage
    - Build.Built at
  charts:
    - type: lineChart
      title: Success rate by day
      fields: {Category: [Dates.date_day], Y: [Loads.Success rate]}
    - type: clusteredBarChart
      title: Findings by country
      fields: {Category: [Countries.country_name], Y: [Findings.Finding count]}
  tables:
    - type: tableEx
      title: Domains
      fields:
        Values:
          - Entities.domain
          - Loads.Success rate
          - Loads.Rows landed
          - Findings.SLA breaches
          - QualityMetrics.Completeness score
          - QualityMetrics.Validity score
          - Coverage.Classification coverage

Operations: # for whoever is on call
  slicers: *slicers
  cards:
    - Loads.Failed loads
    - Tasks.Failed tasks
    - EntityStatus.Late entities
    - Quarantine.Quarantine backlog
    - LockEvents.Active locks
  charts:
    - type: columnChart
      title: Loads by day and result
      fields: {Category: [Dates.date_day], Series: [Loads.status], Y: [Loads.Load attempts]}
    - type: lineChart
      title: Rows landed by day
      fields: {Category: [Dates.date_day], Y: [Loads.Rows landed]}
  tables:
    - type: tableEx
      title: Batches that wait for a decision
      fields:
        Values:
          - Entities.entity_id
          - Quarantine.batch_id
          - Quarantine.finding_type
          - Runbooks.runbook_ref
          - Quarantine.Hours waiting
    - type: tableEx
      title: Failed loads
      fields:
        Values: [Entities.entity_id, Loads.started_at, Loads.error_code, Runbooks.runbook_ref, Loads.Failed loads]

Quality: # for analytics engineers
  slicers: [Dates.date_day, Entities.domain, Countries.country_name, Entities.entity_id]
  cards:
    - QualityMetrics.Completeness score
    - QualityMetrics.Validity score
    - QualityMetrics.Key uniqueness
    - EntityStatus.Schema stability
    - Findings.Drift events
  charts:
    - type: lineChart
      title: Scores by day
      fields: {Category: [Dates.date_day], Y: [QualityMetrics.Completeness score, QualityMetrics.Validity score]}
    - type: columnChart
      title: Drift by week
      fields: {Category: [Dates.week_start_date], Series: [Findings.drift_class], Y: [Findings.Drift events]}
  tables:
    - type: tableEx
      title: Columns
      fields:
        Values:
          - Entities.entity_id
          - QualityMetrics.column_name
          - QualityMetrics.Completeness score
          - QualityMetrics.Validity score
          - QualityMetrics.Uniqueness score
    - type: tableEx
      title: Findings
      fields:
        Values:
          - Findings.finding_id
          - Entities.entity_id
          - Findings.finding_type
          - Findings.column_name
          - Findings.Finding count

Governance: # for data stewards
  slicers: *slicers
  cards:
    - Coverage.Classification coverage
    - Coverage.PII columns
    - ConfigChanges.Config changes
    - ConfigFiles.Stale files
  charts:
    - type: lineChart
      title: Classification coverage by day
      fields: {Category: [Dates.date_day], Y: [Coverage.Classification coverage]}
    - type: clusteredBarChart
      title: PII columns by owner
      fields: {Category: [Entities.data_owner], Y: [Coverage.PII columns]}
  tables:
    - type: tableEx
      title: Columns and their classification
      fields:
        Values:
          - Entities.entity_id
          - Columns.column_name
          - Columns.pii_classification
          - Columns.pii_kind
          - Columns.sensitivity
    - type: tableEx
      title: Changes to the YAML
      fields:
        Values:
          - ConfigChanges.committed_at
          - ConfigFiles.config_file
          - ConfigChanges.key_name
          - ConfigChanges.change_type
          - ConfigChanges.Config changes
