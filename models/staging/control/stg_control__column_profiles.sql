select
    record_id,
    run_id,
    entity_id,
    batch_id,
    column_name,
    data_type,
    snapshot_date,
    audited_at,
    audit_number,
    row_count,
    null_count,
    rescued_count,
    distinct_count,
    invalid_count,
    is_key,
    load_date_utc
from {{ grifo.first_copies(source('control', 'column_profiles')) }}
