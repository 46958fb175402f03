-- A batch is counted again at a recheck, a release or an erasure. Only its latest counts are used.
with audits as (
    select
        batch_id,
        audit_number,
        max(entity_id) as entity_id,
        max(run_id) as run_id,
        max(snapshot_date) as snapshot_date,
        max(audited_at) as audited_at,
        max(row_count) as row_count,
        count(*) as column_count,
        sum({{ grifo.flag('is_key = 1') }}) as key_column_count,
        min(case when is_key = 1 then column_name end) as first_key_column,
        max(duplicate_key_count) as duplicate_key_count,
        max(load_date_utc) as load_date_utc,
        row_number() over (partition by batch_id order by audit_number desc) as recency
    from {{ ref('stg_control__column_profiles') }}
    group by batch_id, audit_number
)

select
    {%- for name in [
        'batch_id', 'audit_number', 'current_entity_id', 'run_id', 'snapshot_date', 'audited_at', 'row_count',
        'column_count', 'key_column_count', 'first_key_column', 'duplicate_key_count', 'load_date_utc',
    ] %}
        audits.{{ name }},
    {%- endfor %}
    {{ grifo.flag("batches.status = 'published'") }} as is_published
from {{ grifo.following_renames('audits', 'audited_at') }} as audits
left join {{ ref('int_batch_status') }} as batches on audits.batch_id = batches.batch_id
where audits.recency = 1
