{# Keys are computed from the row alone, so a fact never waits for its dimension and never changes with it. #}

{# Lower case, because Power BI takes two keys that differ only in case for a duplicate. #}
{% macro entity_key(entity_id) -%}
    lower({{ entity_id }})
{%- endmacro %}


{% macro date_key(moment) -%}
    year({{ moment }}) * 10000 + month({{ moment }}) * 100 + day({{ moment }})
{%- endmacro %}


{# `Sales_Shop_MX.Orders` gives `Sales_Shop_MX`. #}
{% macro config_file_of(entity_id) -%}
    left({{ entity_id }}, {{ dbt.position("'.'", "concat(" ~ entity_id ~ ", '.')") | trim }} - 1)
{%- endmacro %}


{# `Sales_Shop_MX` gives MX, and a name with no country gives ZZ, the unknown member. #}
{% macro country_key(config_file) -%}
    {#- `_` is a wildcard to LIKE, and Fabric does not document ESCAPE. No file's name holds a slash. -#}
    case when replace({{ config_file }}, '_', '/') like '%/%/__' then upper(right({{ config_file }}, 2)) else 'ZZ' end
{%- endmacro %}


{% macro star_keys(entity_id, moment) -%}
    {{ grifo.entity_key(entity_id) }} as entity_key,
    {{ grifo.country_key(grifo.config_file_of(entity_id)) }} as country_key,
    {{ grifo.date_key(moment) }} as date_key
{%- endmacro %}


{# `Sales_Shop_MX` gives `Sales`. #}
{% macro domain_of(config_file) -%}
    nullif(left({{ config_file }}, {{ dbt.position("'_'", "concat(" ~ config_file ~ ", '_')") | trim }} - 1), '')
{%- endmacro %}
