with versions as (
    select
        *,
        row_number() over (partition by account_id order by _valid_from desc) as recency
    from {{ ref('sales_salesforce__accounts__history') }}
),

-- A deleted account leaves Silver, while its opportunities stay. The history still has its last version.
accounts as (
    select * from versions
    where recency = 1
),

account_ids as (
    select account_id from accounts
    union
    select account_id from {{ ref('sales_salesforce__opportunities') }}
)

select
    account_ids.account_id,
    coalesce(accounts.company, 'Unknown') as company,
    coalesce(accounts.segment, 'unknown') as segment,
    coalesce(accounts.country_code, 'ZZ') as country_code,
    accounts._valid_from as changed_at,
    accounts._valid_to as deleted_at
from account_ids
left join accounts on account_ids.account_id = accounts.account_id
