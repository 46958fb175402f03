-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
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

-- If a key's latest row breaks the contract, Silver keeps the last valid row of that key.
-- `_age` is 1 for the latest snapshot, 2 for the one before, and so on.
-- `_appearance` equals `_age` only if every snapshot since then has the key.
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
