-- Who changed this column's PII classification, and when?
-- A tag on a file or an entity is inherited, so a change with no column_name concerns all the columns under it.
select
    record_id as change_id,
    config_file,
    entity_id,
    column_name,
    old_value as old_classification,
    new_value as new_classification,
    change_type,
    author,
    committed_at,
    commit_hash,
    finding_id
from {{ ref('stg_catalog__yaml_changes') }}
where key_name = 'security.classification'
