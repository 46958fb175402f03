select
    record_id,
    environment,
    config_version,
    config_file,
    file_hash,
    commit_hash,
    commit_number,
    deployed_at,
    load_date_utc
from {{ grifo.first_copies(source('catalog', 'config_files')) }}
