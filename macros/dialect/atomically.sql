{# These statements as one text, of which all take effect or none. #}
{% macro atomically(statements) %}
    {{- return(adapter.dispatch('atomically', 'grifo')(statements)) -}}
{% endmacro %}

{# dbt has a transaction open around every model. #}
{% macro default__atomically(statements) -%}
    {{ statements | join(';\n') }};
{%- endmacro %}

{# dbt-fabric commits each statement by itself, and T-SQL goes on to the next statement after most errors. #}
{% macro fabric__atomically(statements) -%}
begin try
    begin transaction;
    {{ statements | join(';\n') }};
    commit transaction;
end try
begin catch
    if @@trancount > 0 rollback transaction;
    throw;
end catch;
{%- endmacro %}
