select
    record_id,
    run_id,
    entity_id,
    batch_id,
    source_key,
    snapshot_date,
    published_at,
    batch_seq,
    publish_seq,
    generation,
    row_count,
    load_date_utc
from {{ grifo.first_copies(source('control', 'publications')) }}
