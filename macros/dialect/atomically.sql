{# These statements as one text, of which all take effect or none. #}
{% macro atomically(statements) %}
    {{- return(adapter.dispatch('atomically', 'grifo')(statements)) -}}
{% endmacro %}

{# dbt has a transaction open around every model. #}
{% macro default__atomically(statements) -%}
    {{ statements | join(';\n') }};
{%- endmacro %}

{# T-SQL goes on after most errors, even after one that has ended the transaction. #}
{% macro fabric__atomically(statements) -%}
begin try
    {{ statements | join(';\n') }};
end try
begin catch
    throw;
end catch;
{%- endmacro %}
