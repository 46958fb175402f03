{{ config(unique_key='finding_id') }}

select
    finding_id,
    run_id,
    entity_id,
    batch_id,
    finding_type,
    check_name,
    column_name,
    segment_column,
    source_name,
    previous_source_name,
    severity,
    drift_class,
    action,
    -- An error can name a host or a secret's variable, and a database's tables are masked nowhere.
    case when finding_type not in ('load_failed', 'table_added') then left(message, 1000) end as message,
    runbook_ref,
    snapshot_date,
    found_at,
    affected_rows,
    observed,
    expected_low,
    expected_high,
    confidence,
    load_date_utc
from {{ grifo.first_copies(source('control', 'findings'), 'finding_id') }}
