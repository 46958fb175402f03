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
    where _violations is not null
)

{{ grifo.select_silver('cleaned') }}
