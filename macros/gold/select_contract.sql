{#
    A Gold model's closing select: the declared columns and no others, each cast to its declared type.
    Fabric drops and recreates a table whose types differ from its query's, which breaks a Direct Lake model.
#}
{% macro select_contract(cte) -%}
select
    {%- for column in (model.get('columns') or {}).values() %}
    cast({{ column.name }} as {{ api.Column.translate_type(column.data_type) }}) as {{ column.name }}
    {{- ',' if not loop.last }}
    {%- else %} *
    {%- endfor %}
from {{ cte }}
{%- endmacro %}
