{# Null when there is nothing to divide by. The cast keeps Fabric from dividing whole numbers. #}
{% macro ratio(part, whole) -%}
    cast({{ part }} as float(53)) / nullif({{ whole }}, 0)
{%- endmacro %}


{# 1 or 0, since Fabric cannot use a condition as a value. #}
{% macro flag(condition) -%}
    case when {{ condition }} then 1 else 0 end
{%- endmacro %}
