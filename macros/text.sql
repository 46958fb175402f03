{# A string literal that holds exactly this text. #}
{% macro text(value) -%}
    '{{ value | replace("'", "''") }}'
{%- endmacro %}
