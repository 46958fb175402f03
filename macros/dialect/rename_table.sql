{# As text, so that it can be one statement of a transaction. #}
{% macro rename_table_sql(table, name) %}
    {{- return(adapter.dispatch('rename_table_sql', 'grifo')(table, name)) -}}
{% endmacro %}

{% macro default__rename_table_sql(table, name) -%}
    alter table {{ table }} rename to {{ adapter.quote(name) }}
{%- endmacro %}

{% macro fabric__rename_table_sql(table, name) -%}
    EXEC sp_rename '{{ table.schema }}.{{ table.identifier }}', '{{ name }}'
{%- endmacro %}
