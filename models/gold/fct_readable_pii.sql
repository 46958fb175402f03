{#- It has no CTE, so that macros/lineage.sql can put it in an insert. Only a catalogued name leaves. -#}
{% set readable %}(
    select distinct
        entities.entity_key,
        coalesce(entities.country_key, 'ZZ') as country_key,
        {{ grifo.masked_if_personal('lineage.model_name') }} as model_name,
        case when lineage.is_pii = 1 then lineage.source_column end as source_column,
        {{ grifo.flag('lineage.is_pii is null') }} as is_unknown
    from {{ ref('column_lineage') }} as lineage
    left join {{ ref('dim_entities') }} as entities on lineage.entity_id = entities.entity_id
    where lineage.is_hashed = 0 and (lineage.is_pii = 1 or lineage.is_pii is null)
) as readable{% endset %}
{{ grifo.select_contract(readable) }}
