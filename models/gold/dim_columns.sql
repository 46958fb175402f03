with versions as (
    select
        *,
        {{ grifo.entity_key('entity_id') }} as entity_key
    from {{ ref('stg_catalog__columns') }}
),

ranked as (
    select
        *,
        min(valid_from) over (partition by entity_key, column_name) as first_seen_at,
        row_number() over (
            partition by entity_key, column_name order by version_number desc, is_present desc
        ) as recency
    from versions
),

latest as (
    select
        concat(entity_key, '.', column_name) as column_key,
        entity_key,
        column_name,
        {{ grifo.masked_if_personal('source_name') }} as source_name,
        ordinal_position,
        data_type,
        pii_classification,
        pii_kind,
        sensitivity,
        data_owner,
        {{ grifo.flag("pii_classification = 'PII'") }} as is_pii,
        is_classified,
        is_present,
        is_declared,
        is_key,
        is_required,
        first_seen_at,
        valid_from as changed_at
    from ranked
    where recency = 1
)

{{ grifo.select_contract('latest') }}
