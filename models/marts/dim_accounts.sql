with accounts as (
    select * from {{ ref('sales_salesforce__accounts') }}
),

-- A deleted account leaves Silver, while its opportunities stay.
account_ids as (
    select account_id from accounts
    union
    select account_id from {{ ref('sales_salesforce__opportunities') }}
)

select
    account_ids.account_id,
    coalesce(accounts.company, 'Unknown') as company,
    coalesce(accounts.segment, 'unknown') as segment,
    coalesce(accounts.country_code, 'ZZ') as country_code
from account_ids
left join accounts on account_ids.account_id = accounts.account_id
