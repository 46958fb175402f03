-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
{{ config(
    materialized='incremental',
    incremental_strategy='delete+insert',
    unique_key='_key',
    meta={'grifo': {
        'entity': 'Sales_Salesforce.Accounts',
        'mode': 'snapshot',
        'key': ['account_id'],
        'columns': [
            {'name': 'account_id', 'type': 'string'},
            {'name': 'company', 'type': 'string', 'clean': {'trim': true}},
            {'name': 'segment', 'type': 'string', 'clean': {'trim': true, 'case': 'lower', 'map': {'smb': 'small business'}}},
            {'name': 'country_code', 'type': 'string'},
        ],
    }},
) }}

{{ grifo.silver_model(source('sales_salesforce', 'accounts')) }}
