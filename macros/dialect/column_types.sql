{# The engine's name for a type of the entity YAML. #}
{% macro engine_type(declared) %}
    {{- return(adapter.dispatch('engine_types', 'grifo')().get(declared or 'string', declared)) -}}
{% endmacro %}

{% macro default__engine_types() %}
    {{ return({
        'string': 'varchar', 'json': 'varchar', 'integer': 'bigint', 'float': 'double', 'timestamp': 'timestamptz'
    }) }}
{% endmacro %}

{% macro fabric__engine_types() %}
    {{ return({
        'string': 'varchar(8000)', 'json': 'varchar(8000)', 'integer': 'bigint', 'boolean': 'bit',
        'timestamp': 'datetime2(6)'
    }) }}
{% endmacro %}


{# A value as text that tells it from every other value of its type, which is the YAML's or else the adapter's. #}
{% macro as_text(value, declared) %}
    {{- return(adapter.dispatch('as_text', 'grifo')(value, declared)) -}}
{% endmacro %}

{% macro default__as_text(value, declared) -%}
    cast({{ value }} as varchar)
{%- endmacro %}

{#
    A plain cast keeps six digits of a float, which dbt-fabric reports as a bigint, and takes bytes for characters.
    Without `max`, joining two texts cuts the result at 8,000 bytes.
#}
{% macro fabric__as_text(value, declared) -%}
    {%- set style = {'float': ', 3', 'bigint': ', 3', 'varbinary': ', 2'}.get(declared, '') -%}
    convert(varchar(max), {{ value }}{{ style }})
{%- endmacro %}


{# Opens the argument of `trim`, so that it removes every kind of space. #}
{% macro all_spaces() %}
    {{- return(adapter.dispatch('all_spaces', 'grifo')()) -}}
{% endmacro %}

{% macro default__all_spaces() %}
    {{- return('') -}}
{% endmacro %}

{% macro fabric__all_spaces() %}
    {%- set spaces = ' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000' -%}
    {{- return("'" ~ spaces ~ "' from ") -}}
{% endmacro %}


{# True for a text or binary value of Bronze that the engine may have cut. Empty where it cuts none. #}
{% macro may_be_cut(value) %}
    {{- return(adapter.dispatch('may_be_cut', 'grifo')(value)) -}}
{% endmacro %}

{% macro default__may_be_cut(value) %}
    {{- return('') -}}
{% endmacro %}

{# A SQL endpoint shows 8,000 bytes, and a character has up to four. A load rejects a row by the same limit. #}
{% macro fabric__may_be_cut(value) -%}
    datalength({{ value }}) > 7996
{%- endmacro %}


{# For the rows of Bronze and Silver, since T-SQL's `count` fails above 2,147,483,647. #}
{% macro big_count(value='*') %}
    {{- return(adapter.dispatch('big_count', 'grifo')(value)) -}}
{% endmacro %}

{% macro default__big_count(value) -%}
    count({{ value }})
{%- endmacro %}

{% macro fabric__big_count(value) -%}
    count_big({{ value }})
{%- endmacro %}


{# ISO 8601 text as a point in time, or null. Text with no offset is taken as UTC. #}
{% macro text_as_moment(text) %}
    {{- return(adapter.dispatch('text_as_moment', 'grifo')(text)) -}}
{% endmacro %}

{% macro default__text_as_moment(text) -%}
    try_cast({{ text }} as timestamptz)
{%- endmacro %}

{# Fabric cannot store this type, but can sort by it. #}
{% macro fabric__text_as_moment(text) -%}
    try_cast({{ text }} as datetimeoffset(6))
{%- endmacro %}


{# A date or a time, with or without an offset, in the type of Silver's timestamps. #}
{% macro as_utc(moment) %}
    {{- return(adapter.dispatch('as_utc', 'grifo')(moment)) -}}
{% endmacro %}

{% macro default__as_utc(moment) -%}
    cast({{ moment }} as timestamptz)
{%- endmacro %}

{% macro fabric__as_utc(moment) -%}
    cast(cast({{ moment }} as datetimeoffset(6)) at time zone 'UTC' as datetime2(6))
{%- endmacro %}


{# A value that is equal for two texts only if they are. #}
{% macro exact_text(text) %}
    {{- return(adapter.dispatch('exact_text', 'grifo')(text)) -}}
{% endmacro %}

{% macro default__exact_text(text) -%}
    {{ text }}
{%- endmacro %}

{# T-SQL ignores trailing spaces, and a collation may ignore case. #}
{% macro fabric__exact_text(text) -%}
    hashbytes('SHA2_256', {{ text }})
{%- endmacro %}
