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
    where _violations is not null
),

delivered_again as (
    {{ grifo.delivered_rows(source('sales_salesforce', 'opportunities')) }}
),

valid as (
    select
        opportunity_id,
        _batch_order
    from delivered_again
    where _violations is null
),

-- `_is_answered` is 1 when a later batch has a valid row for the same key.
marked as (
    select
        *,
        case
            when exists (
                select 1 from valid
                where
                    valid._batch_order > cleaned._batch_order
                    and {{ grifo.has_same_key(['opportunity_id'], 'valid', 'cleaned') }}
            ) then 1
            else 0
        end as _is_answered
    from cleaned
)

{{ grifo.select_silver('marked') }}
