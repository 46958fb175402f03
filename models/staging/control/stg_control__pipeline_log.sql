select
    record_id,
    run_id,
    config_file,
    domain,
    source,
    country,
    status,
    command,
    environment,
    config_version,
    commit_hash,
    started_at,
    ended_at,
    row_count,
    load_date_utc
from {{ grifo.first_copies(source('control', 'pipeline_log')) }}
