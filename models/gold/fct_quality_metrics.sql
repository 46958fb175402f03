{#- A batch is replaced whole, because a later audit can have other columns than the first. -#}
{{ config(materialized='incremental', unique_key='batch_id') }}

with
{% if grifo.adds_to_built() %}
    built as (
        select
            batch_id,
            max(audit_number) as audit_number,
            count(*) as column_count,
            max({{ grifo.flag('is_published = 1') }}) as is_published,
            max(load_date_utc) as load_date_utc
        from {{ this }}
        group by batch_id
    ),
{% endif %}

batches as (
    select audited.*
    from {{ ref('int_audited_batches') }} as audited
    {% if grifo.adds_to_built() %}
        -- Past the watermark; or behind it, but late, audited again or released since.
        where
            audited.load_date_utc > (select max(built.load_date_utc) from built)
            or not exists (
                select 1 from built
                where
                    built.batch_id = audited.batch_id
                    and built.audit_number = audited.audit_number
                    and built.column_count = audited.column_count
                    and built.is_published = audited.is_published
                    and built.load_date_utc = audited.load_date_utc
            )
    {% endif %}
),

counts as (
    select
        profiles.*,
        batches.is_published,
        batches.load_date_utc as batch_load_date_utc,
        -- A value that did not fit its type is null in Bronze, yet it was delivered: it is invalid, not missing.
        profiles.row_count - profiles.null_count as filled_count,
        profiles.row_count - profiles.null_count - profiles.rescued_count as typed_count,
        profiles.row_count - profiles.invalid_count as valid_count
    from {{ ref('stg_control__column_profiles') }} as profiles
    inner join batches on profiles.batch_id = batches.batch_id and profiles.audit_number = batches.audit_number
),

metrics as (
    select
        {{ grifo.star_keys('entity_id', 'snapshot_date') }},
        {{ grifo.date_key('audited_at') }} as run_date_key,
        run_id,
        batch_id,
        snapshot_date,
        column_name,
        is_key,
        is_published,
        audit_number,
        row_count,
        null_count,
        filled_count,
        typed_count,
        distinct_count,
        invalid_count,
        valid_count,
        {{ grifo.ratio('filled_count', 'row_count') }} as completeness,
        {{ grifo.ratio('distinct_count', 'typed_count') }} as uniqueness,
        {{ grifo.ratio('valid_count', 'row_count') }} as validity,
        audited_at,
        batch_load_date_utc as load_date_utc
    from counts
)

{{ grifo.select_contract('metrics') }}
