{{ config(materialized='incremental', unique_key='reconciliation_id') }}

with comparisons as (
    select
        *,
        record_id as reconciliation_id
    from {{ grifo.following_renames(ref('stg_control__reconciliations'), 'compared_at') }} as followed
),

reconciliations as (
    select
        comparisons.*,
        {{ grifo.star_keys('comparisons.current_entity_id', 'comparisons.compared_at') }}
    from comparisons
    where {{ grifo.is_new('comparisons', 'reconciliation_id', follows_renames=true) }}
)

{{ grifo.select_contract('reconciliations') }}
