with dependents as (
    select
        entities.entity_key,
        entities.country_key,
        {{ grifo.masked_if_personal('nodes.node_name') }} as dependent_name,
        nodes.node_type as dependent_type,
        nodes.step_count
    from {{ ref('int_dependents') }} as nodes
    inner join {{ ref('dim_entities') }} as entities
        on nodes.bronze_schema = entities.bronze_schema and nodes.bronze_table = entities.bronze_table
    where nodes.node_type in ('model', 'snapshot', 'exposure')
)

{{ grifo.select_contract('dependents') }}
