{#
    Every key of a fact is in its dimension; `dimensions` maps each key to the dimension that has it, or to
    `dimension.column` where it has another name there.
    dbt's own `relationships` needs a node for each key, and a nested CTE, which is only a preview on Fabric.
#}
{% test relationships_hold(model, dimensions) %}
{%- for key, target in dimensions.items() %}
{%- set dimension, _, column = target.partition('.') %}
select '{{ key }}' as broken_key
from (select distinct {{ key }} from {{ model }} where {{ key }} is not null) as used
where not exists (select 1 from {{ ref(dimension) }} as known where known.{{ column or key }} = used.{{ key }})
{{ 'union all' if not loop.last }}
{%- endfor %}
{% endtest %}
