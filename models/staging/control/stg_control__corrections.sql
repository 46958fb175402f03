-- The reason and the actor are free text, so they stay behind.
select
    record_id,
    run_id,
    entity_id,
    batch_id,
    action,
    previous_entity_id,
    snapshot_date,
    event_at,
    row_count,
    load_date_utc
from {{ grifo.first_copies(source('control', 'corrections')) }}
