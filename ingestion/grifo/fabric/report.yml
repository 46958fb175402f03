# A page for each audience. A field is Table.column, or Table.Measure from measures.yml.

Overview: # for those who rely on the data
  slicers: &slicers [Dates.run_day, Entities.domain, Countries.country_name, Entities.data_owner]
  cards:
    - Attention.Needs attention
    - Loads.Success rate
    - FreshnessBreaches.SLA breaches
    - Quarantine.Quarantine backlog
    - Findings.Drift events
    - Coverage.Classification coverage
    - Build.Built at
  charts:
    - type: lineChart
      title: Success rate by day
      fields: {Category: [Dates.run_day], Y: [Loads.Success rate]}
    - type: clusteredBarChart
      title: Findings by country
      fields: {Category: [Countries.country_name], Y: [Findings.Finding count]}
  tables:
    - type: tableEx
      title: Needs attention
      fields:
        Values:
          - Attention.priority
          - Attention.summary
          - Entities.entity_id
          - Attention.subject
          - Attention.message
          - Attention.clears_when
          - Attention.purpose
          - Attention.next_command
          - Attention.Needs attention
    - type: tableEx
      title: Domains
      fields:
        Values:
          - Entities.domain
          - Loads.Success rate
          - Loads.Rows landed
          - FreshnessBreaches.SLA breaches
          - QualityMetrics.Completeness score
          - QualityMetrics.Validity score
          - Coverage.Classification coverage

Operations: # for whoever is on call
  slicers: *slicers
  cards:
    - Loads.Failed loads
    - Tasks.Failed tasks
    - EntityStatus.Late entities
    - EntityStatus.Entities that differ
    - Quarantine.Quarantine backlog
    - LockEvents.Active locks
  charts:
    - type: columnChart
      title: Loads by day and result
      fields: {Category: [Dates.run_day], Series: [Loads.status], Y: [Loads.Load attempts]}
    - type: lineChart
      title: Rows landed by day
      fields: {Category: [Dates.run_day], Y: [Loads.Rows landed]}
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
      title: When each entity last equalled its source
      fields:
        Values: [Entities.entity_id, EntityStatus.Last equal to source, EntityStatus.Entities that differ]
    - type: tableEx
      title: Failed loads
      fields:
        Values: [Entities.entity_id, Loads.started_at, Loads.error_code, Runbooks.runbook_ref, Loads.Failed loads]

Quality: # for analytics engineers
  slicers: [DataDates.data_day, Dates.run_day, Entities.domain, Countries.country_name, Entities.entity_id]
  cards:
    - QualityMetrics.Completeness score
    - QualityMetrics.Validity score
    - QualityMetrics.Key uniqueness
    - EntityStatus.Schema stability
    - Findings.Drift events
    - FindingStatus.Open findings
    - FindingStatus.Hours to close
    - FindingStatus.False alarm share
  charts:
    - type: lineChart
      title: Scores by the data's day
      fields: {Category: [DataDates.data_day], Y: [QualityMetrics.Completeness score, QualityMetrics.Validity score]}
    - type: columnChart
      title: Drift by the data's week
      fields: {Category: [DataDates.week_start_date], Series: [Findings.drift_class], Y: [Findings.Drift events]}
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
      fields: {Category: [Dates.run_day], Y: [Coverage.Classification coverage]}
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
