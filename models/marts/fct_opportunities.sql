select
    opportunity_id,
    account_id,
    close_date,
    stage,
    amount,
    case when stage = 'won' then amount else 0 end as won_amount,
    case when stage = 'open' then amount else 0 end as pipeline_amount,
    _batch_id as batch_id
from {{ ref('sales_salesforce__opportunities') }}
