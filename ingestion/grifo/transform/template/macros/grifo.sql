{# dbt takes these macros only from the root project, so they hand over to Grifo's package from here. #}

{% macro generate_schema_name(custom_schema_name, node) %}
    {{- require_grifo() ~ grifo.generate_schema_name(custom_schema_name, node) -}}
{% endmacro %}

{% macro generate_database_name(custom_database_name, node) %}
    {{- require_grifo() ~ grifo.generate_database_name(custom_database_name, node) -}}
{% endmacro %}

{% macro fabric__get_empty_subquery_sql(select_sql, select_sql_header=none) %}
    {{ return(grifo.fabric__get_empty_subquery_sql(select_sql, select_sql_header)) }}
{% endmacro %}


{% macro require_grifo() %}
    {%- if grifo is not defined -%}
        {%- do exceptions.raise_compiler_error("Grifo's dbt package is not installed. Run `grifo generate`.") -%}
    {%- endif -%}
{% endmacro %}
