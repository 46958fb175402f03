{#- A batch is replaced whole, because a later audit can have other columns than the first. -#}
{{ config(materialized='incremental', unique_key='batch_id') }}

with
{% if grifo.adds_to_built() %}
    built as (
        select
            batch_id,
            max(entity_key) as entity_key,
            max(audit_number) as audit_number,
            count(*) as column_count,
            max({{ grifo.flag('is_published = 1') }}) as is_published,
            max(load_date_utc) as load_date_utc
        from {{ this }}
        group by batch_id
    ),
{% endif %}

-- An undeclared column has no profile in a batch that lacks it. After a week it is taken to be gone for good.
absences as (
    select distinct
        audited.batch_id,
        removals.column_name
    from {{ ref('fct_findings') }} as removals
    inner join {{ ref('int_audited_batches') }} as audited
        on
            removals.entity_key = {{ grifo.entity_key('audited.current_entity_id') }}
            and audited.audited_at between removals.found_at and {{ dbt.dateadd('day', 7, 'removals.found_at') | trim }}
    where
        removals.finding_type = 'column_removed'
        and not exists (
            select 1 from {{ ref('stg_control__column_profiles') }} as profiles
            where
                profiles.batch_id = audited.batch_id
                and profiles.audit_number = audited.audit_number
                and profiles.column_name = removals.column_name
        )
),

batches as (
    select audited.*
    from {{ ref('int_audited_batches') }} as audited
    {% if grifo.adds_to_built() %}
        left join built on audited.batch_id = built.batch_id
        -- Past the watermark; or behind it, but late, audited again, released or renamed since.
        where
            built.batch_id is null
            or built.audit_number <> audited.audit_number
            or built.is_published <> audited.is_published
            or built.load_date_utc <> audited.load_date_utc
            or built.entity_key <> {{ grifo.entity_key('audited.current_entity_id') }}
            or built.column_count <> audited.column_count + (
                select count(*) from absences
                where absences.batch_id = audited.batch_id
            )
    {% endif %}
),

profiles as ( -- noqa: disable=LT09,AL03
    select
        counted.batch_id, counted.column_name, counted.is_key, counted.null_count, counted.rescued_count,
        counted.distinct_count, counted.invalid_count
    from {{ ref('stg_control__column_profiles') }} as counted
    inner join batches on counted.batch_id = batches.batch_id and counted.audit_number = batches.audit_number
    union all
    select absences.batch_id, absences.column_name, 0, batches.row_count, 0, 0, 0 from absences
    inner join batches on absences.batch_id = batches.batch_id
),

-- The profiles of earlier releases do not count a batch's repeated keys, and its attempts do.
attempts as ( -- noqa: enable=LT09,AL03
    select
        activities.batch_id,
        activities.rows_duplicate_key,
        row_number() over (partition by activities.batch_id order by activities.ended_at desc) as recency
    from {{ ref('stg_control__activity_log') }} as activities
    inner join batches on activities.batch_id = batches.batch_id and batches.duplicate_key_count is null
),

counts as (
    select
        batches.*,
        {%- for name in ['column_name', 'is_key', 'null_count', 'distinct_count', 'invalid_count'] %}
            profiles.{{ name }},
        {%- endfor %}
        -- A value that did not fit its type is null in Bronze, yet it was delivered: it is invalid, not missing.
        batches.row_count - profiles.null_count as filled_count,
        batches.row_count - profiles.null_count - profiles.rescued_count as typed_count,
        batches.row_count - profiles.invalid_count as valid_count,
        batches.row_count - coalesce(batches.duplicate_key_count, attempts.rows_duplicate_key) as first_row_count,
        {{ grifo.flag('profiles.is_key = 1 and batches.key_column_count > 1') }} as is_part_of_key
    from profiles
    inner join batches on profiles.batch_id = batches.batch_id
    left join attempts on batches.batch_id = attempts.batch_id and attempts.recency = 1
),

-- One column of a key repeats by design, so each is given the uniqueness of the whole key.
compared as (
    select
        *,
        case when is_part_of_key = 1 then row_count else typed_count end as compared_count,
        case when is_part_of_key = 1 then first_row_count else distinct_count end as unique_count
    from counts
),

metrics as (
    select
        {{ grifo.star_keys('current_entity_id', 'snapshot_date') }},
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
        case when column_name = first_key_column then compared_count else 0 end as key_count,
        case when column_name = first_key_column then unique_count else 0 end as distinct_key_count,
        {{ grifo.ratio('filled_count', 'row_count') }} as completeness,
        {{ grifo.ratio('unique_count', 'compared_count') }} as uniqueness,
        {{ grifo.ratio('valid_count', 'row_count') }} as validity,
        audited_at,
        load_date_utc
    from compared
)

{{ grifo.select_contract('metrics') }}
