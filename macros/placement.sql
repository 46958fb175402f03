{# A model is built in the schema named after its top folder, such as silver or gold, unless it sets `schema`. #}
{% macro generate_schema_name(custom_schema_name, node) %}
    {{- (custom_schema_name or grifo.top_folder(node) or target.schema) | trim -}}
{% endmacro %}


{% macro generate_database_name(custom_database_name, node) %}
    {%- set is_gold = (node.config.schema or grifo.top_folder(node)) == 'gold' -%}
    {{- (custom_database_name or (is_gold and grifo.gold_database()) or target.database) | trim -}}
{% endmacro %}


{% macro top_folder(node) %}
    {{ return(node.fqn[1] if node.resource_type == 'model' and node.fqn | length > 2 else none) }}
{% endmacro %}
