{#
    The query from which dbt learns a model's columns, to check its contract. dbt-fabric puts the model in a CTE, and
    Fabric's nested CTEs are a preview that fails on some references. A model that ends in `from name` needs none.
#}
{% macro fabric__get_empty_subquery_sql(select_sql, select_sql_header=none) %}
    {%- if modules.re.search('\\nfrom \\w+\\s*$', select_sql) -%}
        {{ select_sql }} where 0 = 1
    {%- else -%}
        {{ dbt.fabric__get_empty_subquery_sql(select_sql, select_sql_header) }}
    {%- endif -%}
{% endmacro %}


{# dbt prefers this to its own for this package's nodes, so an adopted project needs no override of its own. #}
{% macro get_empty_subquery_sql(select_sql, select_sql_header=none) %}
    {% set macro = grifo.fabric__get_empty_subquery_sql if target.type == 'fabric' else dbt.get_empty_subquery_sql %}
    {{ return(macro(select_sql, select_sql_header)) }}
{% endmacro %}
