select
    record_id,
    lock_key,
    run_id,
    event,
    previous_run_id,
    event_at,
    lease_number,
    load_date_utc
from {{ grifo.first_copies(source('control', 'scheduler_locks')) }}
