-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
{{ config(materialized='grifo_silver') }}
-- Names and values come from the source, so some style rules are off. -- noqa: disable=RF04,RF05,RF06,LT05

with delivered as (
    {{ grifo.delivered_rows(source('sales_salesforce', 'opportunities')) }}
),

cleaned as (
    select
        opportunity_id,
        account_id,
        amount,
        stage,
        close_date,
        {{ grifo.lineage_and_order() }}
    from delivered
    where _violations is null
),

keyed as (
    select
        *,
        {{ grifo.row_key(['opportunity_id']) }} as _key
    from cleaned
),

candidates as (
    select * from keyed
    {{ grifo.union_rows_in_silver('keyed') }}
),

ranked as (
    select
        *,
        row_number() over (
            partition by _key
            order by _batch_order desc, _file_number desc, _row_number desc
        ) as _recency
    from candidates
),

newest as (
    select * from ranked
    where _recency = 1
)

{{ grifo.select_silver('newest') }}
