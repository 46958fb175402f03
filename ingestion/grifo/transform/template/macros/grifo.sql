{# dbt takes these macros only from the root project, so they hand over to Grifo's package from here. #}

{% macro generate_schema_name(custom_schema_name, node) %}
    {{- grifo.generate_schema_name(custom_schema_name, node) -}}
{% endmacro %}

{% macro generate_database_name(custom_database_name, node) %}
    {{- grifo.generate_database_name(custom_database_name, node) -}}
{% endmacro %}

{% macro fabric__get_empty_subquery_sql(select_sql, select_sql_header=none) %}
    {{ return(grifo.fabric__get_empty_subquery_sql(select_sql, select_sql_header)) }}
{% endmacro %}
