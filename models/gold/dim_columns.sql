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

pii_before_rename as (
    select distinct
        {{ grifo.entity_key('renames.entity_id') }} as entity_key,
        versions.column_name
    from {{ ref('stg_control__corrections') }} as renames
    inner join versions on {{ grifo.entity_key('renames.previous_entity_id') }} = versions.entity_key
    where versions.pii_classification = 'PII' and versions.valid_from <= renames.event_at
),

ranked as (
    select
        versions.*,
        {{ grifo.flag('versions.valid_from <= endings.ended_at') }} as is_purged,
        {{ grifo.flag("versions.pii_classification = 'PII' or earlier.column_name is not null") }} as has_pii,
        min(versions.valid_from) over (partition by versions.entity_key, versions.column_name) as first_seen_at,
        row_number() over (
            partition by versions.entity_key, versions.column_name
            order by versions.version_number desc, versions.is_present desc
        ) as recency
    from versions
    left join endings on versions.entity_key = endings.ended_key
    left join pii_before_rename as earlier
        on versions.entity_key = earlier.entity_key and versions.column_name = earlier.column_name
),

histories as (
    select
        *,
        max(has_pii * (1 - is_purged)) over (partition by entity_key, column_name) as was_pii
    from ranked
),

unpublished as (
    select unpublished.* from {{ ref('int_unpublished_columns') }} as unpublished
    left join endings on unpublished.entity_key = endings.ended_key
    where endings.ended_at is null or unpublished.kept_at > endings.ended_at
),

catalogued as (
    select
        histories.*,
        case
            -- A masked name loses its classification to the real name, once that may be shown.
            when histories.is_purged = 1 or histories.pii_classification is null then null
            -- It never landed under this name, and a recheck has read it into another column.
            when histories.is_declared = 0 and histories.data_type is null and unpublished.is_in_latest_audit = 0
                then null
            when histories.pii_classification = 'PII' and (histories.is_classified = 1 or histories.pii_kind is null)
                then 'tagged'
            -- Taking a column out of the YAML takes its tag away, and leaves its values in Bronze.
            when histories.pii_classification = 'PII' or (histories.was_pii = 1 and histories.is_declared = 0)
                then 'suspected'
        end as pii_status
    from histories
    left join unpublished
        on histories.entity_key = unpublished.entity_key and histories.column_name = unpublished.column_name
    where histories.recency = 1
),

entity_versions as (
    select
        *,
        {{ grifo.entity_key('entity_id') }} as entity_key,
        max(case when is_pii = 1 then coalesce(valid_to, '9999-12-31') end) over (
            partition by {{ grifo.entity_key('entity_id') }}
        ) as tagged_until
    from {{ ref('stg_catalog__entities') }}
),

-- No audit looks for PII in an entity that is tagged as a whole, so none of these reached the catalog as PII.
uncatalogued as (
    select
        unpublished.*,
        entities.sensitivity,
        entities.data_owner,
        case when entities.is_pii = 1 then 'PII' else 'unclassified' end as pii_classification,
        case when entities.is_pii = 1 then 'tagged' else 'suspected' end as pii_status
    from unpublished
    inner join entity_versions as entities on unpublished.entity_key = entities.entity_key and entities.valid_to is null
    where
        unpublished.is_in_latest_audit = 1
        and unpublished.first_seen_at < entities.tagged_until
        and not exists (
            select 1 from catalogued
            where
                catalogued.entity_key = unpublished.entity_key
                and catalogued.column_name = unpublished.column_name
                and catalogued.is_purged = 0
                and (catalogued.is_declared = 1 or catalogued.is_present = 1 or catalogued.pii_status is not null)
        )
),

known as ( -- noqa: disable=LT09,AL03
    select
        entity_key, column_name, data_type, pii_classification, pii_status, sensitivity, data_owner, first_seen_at,
        valid_from as changed_at, source_name, ordinal_position, pii_kind,
        is_classified, is_present, is_declared, is_key, is_required
    from catalogued
    where
        not exists (
            select 1 from uncatalogued
            where uncatalogued.entity_key = catalogued.entity_key and uncatalogued.column_name = catalogued.column_name
        )
    union all
    select
        entity_key, column_name, data_type, pii_classification, pii_status, sensitivity, data_owner, first_seen_at,
        kept_at, null, null, null, 0, 0, 0, 0, 0
    from uncatalogued
),

latest as (
    select
        concat(entity_key, '.', column_name) as column_key,
        {{ grifo.country_key(grifo.config_file_of('entity_key')) }} as country_key,
        {{ grifo.masked_if_personal('source_name') }} as source_name,
        {{ grifo.flag("pii_classification = 'PII'") }} as is_pii,
        entity_key, column_name, data_type, pii_classification, pii_status, sensitivity, data_owner, first_seen_at,
        changed_at, ordinal_position, pii_kind, is_classified, is_present, is_declared, is_key, is_required
    from known
) -- noqa: enable=LT09,AL03

{{ grifo.select_contract('latest') }}
