with versions as (
    select
        *,
        {{ grifo.entity_key('entity_id') }} as entity_key,
        min(valid_from) over (partition by {{ grifo.entity_key('entity_id') }}) as first_seen_at,
        row_number() over (
            partition by {{ grifo.entity_key('entity_id') }} order by version_number desc, is_active desc
        ) as recency
    from {{ ref('stg_catalog__entities') }}
),

-- A fact can arrive before its entity's catalog row, and git remembers entities that were never loaded.
mentions as (
    select entity_id from versions
    {%- for model_name in [
        'stg_control__activity_log', 'stg_control__findings', 'stg_control__quarantine',
        'stg_control__column_profiles', 'stg_catalog__columns', 'int_config_changes',
    ] %}
        union
        select distinct entity_id from {{ ref(model_name) }}
    {%- endfor %}
    union
    -- A first load that was killed leaves only its lock.
    select distinct lock_key from {{ ref('stg_control__scheduler_locks') }}
),

members as (
    select
        {{ grifo.entity_key('entity_id') }} as entity_key,
        min(entity_id) as entity_id,
        min({{ grifo.config_file_of('entity_id') }}) as config_file
    from mentions
    where entity_id is not null
    group by {{ grifo.entity_key('entity_id') }}
),

entities as (
    select
        members.entity_key,
        coalesce(versions.entity_id, members.entity_id) as entity_id,
        coalesce(versions.entity_name, substring(members.entity_id, len(members.config_file) + 2, 256)) as entity_name,
        coalesce(versions.config_file, members.config_file) as config_file,
        coalesce(versions.domain, {{ grifo.domain_of('members.config_file') }}) as domain,
        versions.source,
        {{ grifo.country_key('members.config_file') }} as country_key,
        versions.source_type,
        versions.load_mode,
        versions.bronze_schema,
        versions.bronze_table,
        versions.primary_key,
        versions.data_owner,
        versions.sensitivity,
        versions.freshness_seconds,
        {{ grifo.flag('versions.has_contract = 1') }} as has_contract,
        {{ grifo.flag('versions.is_active = 1') }} as is_active,
        versions.commit_hash,
        versions.first_seen_at,
        versions.valid_from as changed_at
    from members
    left join versions on members.entity_key = versions.entity_key and versions.recency = 1
)

{{ grifo.select_contract('entities') }}
