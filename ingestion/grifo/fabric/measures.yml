# The semantic model's measures, by table. A score is a ratio of sums, so each row counts once.
Build:
  Built at:
    description: When Gold was built, in UTC. Lateness and ages are measured at this moment.
    dax: MAX('Build'[built_at])
    format: yyyy-mm-dd hh:nn

Loads:
  Load attempts:
    description: Attempts to load, leaving out those that were skipped.
    dax: |-
      CALCULATE(
          COUNTROWS('Loads'),
          KEEPFILTERS('Loads'[activity] = "load"),
          KEEPFILTERS('Loads'[status] <> "skipped")
      )
  Failed loads:
    description: Attempts that failed.
    dax: CALCULATE([Load attempts], KEEPFILTERS('Loads'[status] = "failed"))
  Success rate:
    description: The share of attempts that published a batch or found nothing new. A held batch is no success.
    dax: |-
      VAR Attempts = [Load attempts]
      VAR Successes = CALCULATE([Load attempts], KEEPFILTERS('Loads'[status] IN {"published", "no_change"}))
      RETURN DIVIDE(Successes + 0, Attempts)
    format: &percent 0.0%
  Rows landed:
    description: Rows published to Bronze.
    dax: SUM('Loads'[rows_landed])

Tasks:
  Failed tasks:
    description: Attempts at a task, a dbt model or a dbt test that failed.
    dax: CALCULATE(COUNTROWS('Tasks'), KEEPFILTERS('Tasks'[status] = "failed"))

LockEvents:
  Active locks:
    description: Locks that were held when Gold was built, whatever dates are chosen.
    dax: CALCULATE(COUNTROWS('LockEvents'), KEEPFILTERS('LockEvents'[is_active] = TRUE()), REMOVEFILTERS('Dates'))

Findings:
  Finding count:
    description: Findings, leaving out the holds, releases and discards that follow from them.
    dax: CALCULATE(COUNTROWS('Findings'), KEEPFILTERS('Findings'[event_type] = "finding"))
  Drift events:
    description: Additive, breaking and silent changes in what a source delivers.
    dax: CALCULATE([Finding count], KEEPFILTERS('Findings'[drift_class] IN {"additive", "breaking", "silent"}))

FreshnessBreaches:
  SLA breaches:
    description: Times that an entity went without new data for longer than its freshness.
    dax: COUNTROWS('FreshnessBreaches')

Attention:
  Needs attention:
    description: Things that needed a person when Gold was built, whatever dates are chosen.
    dax: COUNTROWS('Attention')

FindingStatus:
  Open findings:
    description: Findings that wait for an answer, whatever dates are chosen.
    dax: |-
      CALCULATE(
          COUNTROWS('FindingStatus'),
          KEEPFILTERS('FindingStatus'[is_open] = TRUE()),
          REMOVEFILTERS('Dates'),
          REMOVEFILTERS('DataDates')
      )
  Hours to close:
    description: The median time from a finding to its closing.
    dax: DIVIDE(MEDIAN('FindingStatus'[minutes_to_close]), 60)
    format: "#,0.0"
  False alarm share:
    description: The share of closed findings that were closed as false alarms.
    dax: |-
      DIVIDE(
          CALCULATE(COUNTROWS('FindingStatus'), KEEPFILTERS('FindingStatus'[outcome] = "false-alarm")) + 0,
          CALCULATE(COUNTROWS('FindingStatus'), KEEPFILTERS(NOT ISBLANK('FindingStatus'[outcome])))
      )
    format: *percent

Quarantine:
  Quarantine backlog:
    description: Batches that wait for a decision now, whatever dates are chosen.
    dax: |-
      CALCULATE(
          COUNTROWS('Quarantine'),
          KEEPFILTERS('Quarantine'[status] = "held"),
          REMOVEFILTERS('Dates'),
          REMOVEFILTERS('DataDates')
      )
  Hours waiting:
    description: How long the oldest of those batches has waited.
    dax: |-
      CALCULATE(
          DIVIDE(MAX('Quarantine'[held_minutes]), 60),
          KEEPFILTERS('Quarantine'[status] = "held"),
          REMOVEFILTERS('Dates'),
          REMOVEFILTERS('DataDates')
      )
    format: "#,0.0"

QualityMetrics:
  Completeness score:
    description: The share of published cells that came with a value.
    dax: |-
      CALCULATE(
          DIVIDE(SUM('QualityMetrics'[filled_count]), SUM('QualityMetrics'[row_count])),
          KEEPFILTERS('QualityMetrics'[is_published] = TRUE())
      )
    format: *percent
  Validity score:
    description: The share of published cells that fit their column's type and checks.
    dax: |-
      CALCULATE(
          DIVIDE(SUM('QualityMetrics'[valid_count]), SUM('QualityMetrics'[row_count])),
          KEEPFILTERS('QualityMetrics'[is_published] = TRUE())
      )
    format: *percent
  Uniqueness score:
    description: The share of published values that differ from the others of their batch and column. A key counts whole.
    dax: |-
      CALCULATE(
          DIVIDE(
              SUMX('QualityMetrics', 'QualityMetrics'[uniqueness] * 'QualityMetrics'[typed_count]),
              SUM('QualityMetrics'[typed_count])
          ),
          KEEPFILTERS('QualityMetrics'[is_published] = TRUE())
      )
    format: *percent
  Key uniqueness:
    description: The share of published rows whose whole key differs from the earlier ones of their batch.
    dax: |-
      CALCULATE(
          DIVIDE(SUM('QualityMetrics'[distinct_key_count]), SUM('QualityMetrics'[key_count])),
          KEEPFILTERS('QualityMetrics'[is_published] = TRUE())
      )
    format: *percent

EntityStatus:
  Late entities:
    description: Entities whose freshness had run out when Gold was built.
    dax: CALCULATE(COUNTROWS('EntityStatus'), KEEPFILTERS('EntityStatus'[is_late] = TRUE()))
  Entities that differ:
    description: Entities that still differed from their source after its last comparison.
    dax: CALCULATE(COUNTROWS('EntityStatus'), KEEPFILTERS('EntityStatus'[differing_key_count] > 0))
  Last equal to source:
    description: When the entity last equalled its source, in UTC. Of several, the earliest.
    dax: MIN('EntityStatus'[last_equal_at])
    format: yyyy-mm-dd hh:nn
  Schema stability:
    description: The share of the last 90 days' batches that came with no additive or breaking change.
    dax: |-
      VAR Batches = SUM('EntityStatus'[recent_batch_count])
      RETURN DIVIDE(Batches - SUM('EntityStatus'[drifted_batch_count]), Batches)
    format: *percent

Coverage:
  Classification coverage:
    description: The share of columns that were classified on the last of the chosen days.
    dax: |-
      VAR FinalDay = CALCULATE(MAX('Coverage'[date_key]), ALLEXCEPT('Coverage', 'Dates'))
      RETURN
          CALCULATE(
              DIVIDE(SUM('Coverage'[classified_count]), SUM('Coverage'[column_count])),
              'Coverage'[date_key] = FinalDay
          )
    format: *percent
  PII columns:
    description: Columns tagged or detected as PII on the last of the chosen days.
    dax: |-
      VAR FinalDay = CALCULATE(MAX('Coverage'[date_key]), ALLEXCEPT('Coverage', 'Dates'))
      RETURN CALCULATE(SUM('Coverage'[pii_count]), 'Coverage'[date_key] = FinalDay)

ConfigChanges:
  Config changes:
    description: YAML keys changed in git.
    dax: COUNTROWS('ConfigChanges')

ConfigFiles:
  Stale files:
    description: YAML files untouched for twelve months.
    dax: CALCULATE(COUNTROWS('ConfigFiles'), KEEPFILTERS('ConfigFiles'[is_stale] = TRUE()))
