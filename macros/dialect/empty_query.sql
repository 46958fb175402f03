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
