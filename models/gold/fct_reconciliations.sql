{{ config(materialized='incremental', unique_key='reconciliation_id') }}

with comparisons as (
    select
        *,
        record_id as reconciliation_id
    from {{ ref('stg_control__reconciliations') }}
),

reconciliations as (
    select
        comparisons.*,
        {{ grifo.star_keys('comparisons.entity_id', 'comparisons.compared_at') }}
    from comparisons
    where {{ grifo.is_new('comparisons', 'reconciliation_id') }}
)

{{ grifo.select_contract('reconciliations') }}
