with versions as (
    select
        *,
        {{ grifo.entity_key('entity_id') }} as entity_key
    from {{ ref('stg_catalog__columns') }}
),

-- From then on the lake holds nothing under that name.
endings as (
    select
        {{ grifo.entity_key('coalesce(previous_entity_id, entity_id)') }} as ended_key,
        max(event_at) as ended_at
    from {{ ref('stg_control__corrections') }}
    where action in ('drop', 'rename')
    group by {{ grifo.entity_key('coalesce(previous_entity_id, entity_id)') }}
),

ranked as (
    select
        versions.*,
        {{ grifo.flag('versions.valid_from <= endings.ended_at') }} as is_purged,
        min(versions.valid_from) over (partition by versions.entity_key, versions.column_name) as first_seen_at,
        row_number() over (
            partition by versions.entity_key, versions.column_name
            order by versions.version_number desc, versions.is_present desc
        ) as recency
    from versions
    left join endings on versions.entity_key = endings.ended_key
),

histories as (
    select
        *,
        max({{ grifo.flag("pii_classification = 'PII' and is_purged = 0") }}) over (
            partition by entity_key, column_name
        ) as was_pii
    from ranked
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
        case
            when is_purged = 1 then null
            when pii_classification = 'PII' and (is_classified = 1 or pii_kind is null) then 'tagged'
            -- Taking a column out of the YAML takes its tag away, and leaves its values in Bronze.
            when pii_classification = 'PII' or (was_pii = 1 and is_declared = 0) then 'suspected'
        end as pii_status,
        is_classified,
        is_present,
        is_declared,
        is_key,
        is_required,
        first_seen_at,
        valid_from as changed_at
    from histories
    where recency = 1
)

{{ grifo.select_contract('latest') }}
