-- An old commit can hold any text where a name belongs, and history cannot be corrected.
select
    record_id as change_id,
    {%- for name in ['config_file', 'previous_config_file', 'entity_id', 'column_name'] %}
        {{ grifo.masked_if_personal(name) }} as {{ name }},
    {%- endfor %}
    -- The keys of a value mapping are row values.
    case when key_path like '%.map.%' then 'map' else {{ grifo.masked_if_personal('key_name') }} end as key_name,
    change_type,
    finding_id,
    commit_hash,
    commit_number,
    committed_at,
    load_date_utc
from {{ ref('stg_catalog__yaml_changes') }}
