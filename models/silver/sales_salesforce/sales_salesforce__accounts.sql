-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
{{ config(materialized='grifo_silver') }}
-- The source chose the names and values. -- noqa: disable=RF04,RF05,RF06,LT05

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

-- `_age` is 1 for the latest snapshot.
-- A key that it rejects keeps its last valid row, if every snapshot since has had that key.
appearances as (
    select
        *,
        dense_rank() over (partition by _key order by _age) as _appearance
    from candidates
),

ranked as (
    select
        *,
        row_number() over (
            partition by _key
            order by _batch_order desc, _file_number desc, _row_number desc
        ) as _recency
    from appearances
    where _violations is null and _appearance = _age
),

newest as (
    select * from ranked
    where _recency = 1
)

{{ grifo.select_silver('newest') }}
