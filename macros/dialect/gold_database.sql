{# On Fabric, Gold can have a Warehouse of its own, so that its readers need no right on Silver. #}
{% macro gold_database() %}
    {{ return(adapter.dispatch('gold_database', 'grifo')()) }}
{% endmacro %}

{% macro default__gold_database() %}
    {{ return(none) }}
{% endmacro %}

{% macro fabric__gold_database() %}
    {{ return(env_var('GRIFO_FABRIC_GOLD_WAREHOUSE', '')) }}
{% endmacro %}
