{# The rows of `relation`, each with the `current_entity_id` that its entity has after all renames since `moment`. #}
{% macro following_renames(relation, moment) -%}
(
    select logged.*, coalesce(renames.current_entity_id, logged.entity_id) as current_entity_id
    from {{ relation }} as logged
    left join {{ ref('int_entity_renames') }} as renames
        on {{ grifo.entity_key('logged.entity_id') }} = renames.previous_key
        and logged.{{ moment }} > renames.named_at
        and logged.{{ moment }} <= renames.renamed_at
)
{%- endmacro %}
