-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
-- depends_on: {{ ref('sales_salesforce__accounts') }}
{{ config(materialized='grifo_silver') }}
-- Names and values come from the source, so some style rules are off. -- noqa: disable=RF04,RF05,RF06,LT05

with delivered as (
    {{ grifo.delivered_rows(source('sales_salesforce', 'accounts')) }}
),

cleaned as (
    select
        account_id,
        trim({{ grifo.all_spaces() }}company) as company,
        case lower(trim({{ grifo.all_spaces() }}segment))
            when 'smb' then 'small business'
            else lower(trim({{ grifo.all_spaces() }}segment))
        end as segment,
        country_code,
        {{ grifo.lineage_and_order() }}
    from delivered
),

keyed as (
    select
        *,
        {{ grifo.row_key(['account_id']) }} as _key
    from cleaned
),

candidates as (
    select * from keyed
    {{ grifo.union_rows_in_silver('keyed') }}
),

-- `_age` is 1 for the latest snapshot. A `_streak` is a run of consecutive snapshots that have the key.
appearances as (
    select
        *,
        _age - dense_rank() over (partition by _key order by _age) as _streak
    from candidates
),

streaks as (
    select
        *,
        min(_age) over (partition by _key, _streak) - 1 as _missing_at_age
    from appearances
),

snapshots as (
    {{ grifo.snapshot_times() }}
),

-- A rejected row starts no version. Its key is still present, so the version before it goes on.
events as (
    select
        streaks.*,
        streaks._delivered_at as _starts_at,
        least(streaks._replaced_at, snapshots.delivered_at) as _stops_at,
        row_number() over (
            partition by streaks._key
            order by streaks._age asc, streaks._file_number desc, streaks._row_number desc
        ) as _recency
    from streaks
    left join snapshots on streaks._missing_at_age = snapshots.age
    where streaks._violations is null
),

-- A row ends when a newer row of its key starts, so versions cannot overlap. `least` ignores nulls.
spans as (
    select
        *,
        least(_stops_at, min(_starts_at) over (
            partition by _key order by _recency rows between unbounded preceding and 1 preceding
        )) as _valid_to
    from events
),

-- Deletions, and rows that lasted no time, are not versions. They only end the row before them.
marked as (
    select
        *,
        case when _is_deleted = 1 or _valid_to <= _starts_at then 1 else 0 end as _is_void
    from spans
),

compared as (
    select
        *,
        case
            when
                lag(_valid_to) over (partition by _key, _is_void order by _recency desc) = _starts_at
                {{ grifo.and_values_are_unchanged('partition by _key, _is_void order by _recency desc') }}
                then 0
            else 1
        end as _is_change
    from marked
),

-- Consecutive equal rows make one version. It keeps the last row, and takes its start from the first.
versions as (
    select
        *,
        max(case when _is_change = 1 then _starts_at end) over (
            partition by _key, _is_void order by _recency desc rows unbounded preceding
        ) as _valid_from,
        lead(_is_change, 1, 1) over (partition by _key, _is_void order by _recency desc) as _is_last
    from compared
)

{{ grifo.select_silver('versions') }}
