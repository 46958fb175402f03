select
    record_id,
    run_id,
    entity_id,
    config_file,
    domain,
    source,
    country,
    entity_name,
    bronze_schema,
    bronze_table,
    source_type,
    load_mode,
    primary_key,
    data_owner,
    sensitivity,
    config_hash,
    commit_hash,
    valid_from,
    version_number,
    freshness_seconds,
    has_contract,
    is_active,
    case when lower(tags) like '%"security.classification": "pii"%' then 1 else 0 end as is_pii,
    load_date_utc,
    lead(valid_from) over (
        partition by {{ grifo.entity_key('entity_id') }} order by version_number, is_active
    ) as valid_to
from {{ grifo.first_copies(source('catalog', 'entities')) }}
