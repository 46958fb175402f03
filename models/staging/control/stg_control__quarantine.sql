select
    record_id,
    run_id,
    entity_id,
    batch_id,
    status,
    finding_id,
    snapshot_date,
    event_at,
    row_count,
    expected_rows_min,
    expected_rows_max,
    load_date_utc
from {{ grifo.first_copies(source('control', 'quarantine')) }}
