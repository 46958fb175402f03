select
    record_id,
    commit_hash,
    author,
    config_file,
    previous_config_file,
    entity_id,
    column_name,
    key_path,
    key_name,
    old_value,
    new_value,
    change_type,
    finding_id,
    committed_at,
    commit_number,
    load_date_utc
from {{ grifo.first_copies(source('catalog', 'yaml_changes')) }}
