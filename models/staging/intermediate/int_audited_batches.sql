-- A held batch can be audited again after the YAML was fixed. Only its latest audit counts.
with audits as (
    select
        batch_id,
        audit_number,
        count(*) as column_count,
        max(load_date_utc) as load_date_utc,
        row_number() over (partition by batch_id order by audit_number desc) as recency
    from {{ ref('stg_control__column_profiles') }}
    group by batch_id, audit_number
),

published as (
    select batch_id from {{ ref('int_published_batches') }}
)

select
    audits.batch_id,
    audits.audit_number,
    audits.column_count,
    {{ grifo.flag('published.batch_id is not null') }} as is_published,
    audits.load_date_utc
from audits
left join published on audits.batch_id = published.batch_id
where audits.recency = 1
