{# The start of this dbt run in UTC, or GRIFO_NOW when the clock is simulated. One value for the whole build. #}
{% macro now() %}
    {%- set given = grifo.run_variable('GRIFO_NOW') -%}
    {%- set moment = modules.datetime.datetime.fromisoformat(given) if given else run_started_at -%}
    {%- set utc = moment.astimezone(modules.pytz.utc) if moment.tzinfo else moment -%}
    cast('{{ utc.strftime("%Y-%m-%d %H:%M:%S.%f") }}' as {{ dbt.type_timestamp() }})
{%- endmacro %}


{# A model that needs no more of the clock than this is built by a run only once a day. #}
{% macro today() -%}
    cast({{ grifo.now() }} as date)
{%- endmacro %}


{% macro ago(amount, unit) %}
    {{- return(dbt.dateadd(unit, -amount, grifo.now()) | trim) -}}
{% endmacro %}


{% macro elapsed(unit, since, until) %}
    {{- return(dbt.datediff(since, until, unit) | trim) -}}
{% endmacro %}
