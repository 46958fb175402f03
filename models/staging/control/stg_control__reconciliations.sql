select
    record_id,
    run_id,
    entity_id,
    status,
    started_by,
    compared_by,
    source_rows,
    missing_keys,
    changed_keys,
    extra_keys,
    unrepaired_keys,
    compared_at,
    load_date_utc
from {{ grifo.first_copies(source('control', 'reconciliations')) }}
