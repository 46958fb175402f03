-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
{{ config(
    materialized='incremental',
    incremental_strategy='delete+insert',
    unique_key='_key',
    meta={'grifo': {
        'entity': 'Sales_Salesforce.Opportunities',
        'mode': 'append',
        'key': ['opportunity_id'],
        'columns': [
            {'name': 'opportunity_id', 'type': 'string'},
            {'name': 'account_id', 'type': 'string'},
            {'name': 'amount', 'type': 'decimal(18,2)'},
            {'name': 'stage', 'type': 'string'},
            {'name': 'close_date', 'type': 'date'},
            {'name': 'contact_email', 'type': 'string', 'silver': 'drop'},
        ],
    }},
) }}

{{ grifo.silver_model(source('sales_salesforce', 'opportunities')) }}
