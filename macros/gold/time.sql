{# The start of this dbt run in UTC, or GRIFO_NOW when the clock is simulated. One value for the whole build. #}
{% macro now() %}
    {#- Read only at run time: dbt parses the project again whenever a variable that it saw while parsing changes. -#}
    {%- set given = env_var('GRIFO_NOW', '') if execute else '' -%}
    {%- set moment = modules.datetime.datetime.fromisoformat(given) if given else run_started_at -%}
    {%- set utc = moment.astimezone(modules.pytz.utc) if moment.tzinfo else moment -%}
    cast('{{ utc.strftime("%Y-%m-%d %H:%M:%S.%f") }}' as {{ dbt.type_timestamp() }})
{%- endmacro %}


{% macro ago(amount, unit) %}
    {{- return(dbt.dateadd(unit, -amount, grifo.now()) | trim) -}}
{% endmacro %}


{% macro elapsed(unit, since, until) %}
    {{- return(dbt.datediff(since, until, unit) | trim) -}}
{% endmacro %}
