{# The secret of keyed_hash, or null. It is read where the SQL runs, so it is in no compiled file and no log. #}
{% macro hash_key() %}
    {{- return(adapter.dispatch('hash_key', 'grifo')()) -}}
{% endmacro %}

{# The lake plugin sets this from GRIFO_HASH_KEY. #}
{% macro default__hash_key() -%}
    cast(getvariable('grifo_hash_key') as varchar)
{%- endmacro %}

{% macro fabric__hash_key() -%}
    (select max(secret.hash_key) from grifo_private.hash_key as secret)
{%- endmacro %}


{# sha256(key + sha256(key + text)) in lower-case hex, which is the same on both engines. Null stays null. #}
{% macro keyed_hash(text) %}
    {%- set prefixed_sha256 = adapter.dispatch('prefixed_sha256', 'grifo') -%}
    {{- prefixed_sha256(grifo.hash_key(), prefixed_sha256(grifo.hash_key(), text)) -}}
{% endmacro %}

{% macro default__prefixed_sha256(prefix, text) -%}
    sha256({{ prefix }} || {{ text }})
{%- endmacro %}

{% macro fabric__prefixed_sha256(prefix, text) -%}
    lower(convert(varchar(64), hashbytes('SHA2_256', {{ prefix }} + {{ text }}), 2))
{%- endmacro %}


{# For a call block, whose body is the SQL of a value of the `declared` type. #}
{% macro hashed(declared) %}
    {{- grifo.keyed_hash(grifo.as_text(caller() | trim, declared)) -}}
{% endmacro %}
