-- Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
{{ config(materialized='table') }}

{{ grifo.silver_rejects(source('sales_salesforce', 'opportunities')) }}
