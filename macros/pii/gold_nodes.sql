{# Everything that dbt builds in the star's schema, whichever package or project it comes from. #}
{% macro gold_nodes() %}
    {% set found, schema = [], grifo.gold_schema() | lower %}
    {% for node in (graph.nodes.values() if execute else []) %}
        {% if node.resource_type in ('model', 'seed', 'snapshot') and node.schema | lower == schema %}
            {% do found.append(node) %}
        {% endif %}
    {% endfor %}
    {{ return(found | sort(attribute='name')) }}
{% endmacro %}


{# A test's result from faults that were found in the project's graph, as (model, fault) pairs. #}
{% macro report_faults(faults) -%}
    {%- for name, fault in faults -%}
        {%- if flags.WHICH in ('build', 'test') %}{% do log(grifo.gold_schema() ~ '.' ~ name ~ ': ' ~ fault, info=true) %}{% endif -%}
select {{ grifo.text(name) }} as model_name, {{ grifo.text(fault) }} as fault
union all
    {% endfor -%}
select '' as model_name, '' as fault
where 1 = 0
{%- endmacro %}
