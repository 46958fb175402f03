select
    record_id,
    run_id,
    entity_id,
    batch_id,
    check_name,
    check_type,
    column_name,
    status,
    snapshot_date,
    audited_at,
    audit_number,
    rows_checked,
    rows_failed,
    tolerance,
    load_date_utc
from {{ grifo.first_copies(source('control', 'check_results')) }}
