-- The catalog learns a column when its batch is published, but the raw files of every other batch hold theirs too.
with profiles as (
    select
        {{ grifo.entity_key('profiles.entity_id') }} as entity_key,
        profiles.batch_id,
        profiles.column_name,
        profiles.data_type,
        profiles.audited_at,
        {{ grifo.flag('profiles.audit_number = batches.audit_number') }} as is_in_latest_audit
    from {{ ref('stg_control__column_profiles') }} as profiles
    inner join {{ ref('int_audited_batches') }} as batches on profiles.batch_id = batches.batch_id
    where batches.is_published = 0 or profiles.audit_number < batches.audit_number
),

sightings as (
    select
        entity_key,
        column_name,
        data_type,
        audited_at,
        audited_at as kept_at,
        is_in_latest_audit
    from profiles
    union all
    -- The files go on under a new id. Each rename names the batches that are then held, and no others.
    select
        {{ grifo.entity_key('renames.entity_id') }} as entity_key,
        profiles.column_name,
        profiles.data_type,
        profiles.audited_at,
        renames.event_at as kept_at,
        profiles.is_in_latest_audit
    from profiles
    inner join {{ ref('stg_control__corrections') }} as renames
        on
            profiles.batch_id = renames.batch_id
            or profiles.entity_key = {{ grifo.entity_key('renames.previous_entity_id') }}
    where renames.action = 'rename' and profiles.audited_at <= renames.event_at
)

select
    entity_key,
    column_name,
    max(data_type) as data_type,
    min(audited_at) as first_seen_at,
    max(kept_at) as kept_at,
    max(is_in_latest_audit) as is_in_latest_audit
from sightings
group by entity_key, column_name
