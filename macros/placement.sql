{#
    dbt applies these macros to this package's nodes, and to no others. A project from `grifo init` calls the first two
    for its own models: each is built in the schema named after its top folder, such as silver, unless it sets `schema`.
#}
{% macro generate_schema_name(custom_schema_name, node) %}
    {%- if grifo.is_adopted() -%}
        {{- grifo.adopted_schema_name(custom_schema_name, node) -}}
    {%- else -%}
        {{- (custom_schema_name or grifo.top_folder(node) or target.schema) | trim -}}
    {%- endif -%}
{% endmacro %}


{% macro generate_database_name(custom_database_name, node) %}
    {%- set is_gold = ((not grifo.is_adopted() and node.config.schema) or grifo.top_folder(node)) == 'gold' -%}
    {{- (custom_database_name or (is_gold and grifo.gold_database()) or target.database) | trim -}}
{% endmacro %}


{# The console and the semantic model read Gold's tables by name, whatever rule a project has for its own. #}
{% macro generate_alias_name(custom_alias_name=none, node=none) %}
    {{- (custom_alias_name or node.name) | trim -}}
{% endmacro %}


{% macro top_folder(node) %}
    {{ return(node.fqn[1] if node.resource_type == 'model' and node.fqn | length > 2 else none) }}
{% endmacro %}


{# True in a project that `grifo init --existing` added Grifo to. #}
{% macro is_adopted() %}
    {{ return(var('grifo_existing_project', false)) }}
{% endmacro %}


{#
    The name that the project's generate_schema_name gives a custom schema such as grifo_gold. Many projects ignore
    custom schemas outside production. The custom name is then appended, so that Gold keeps a schema to itself.
#}
{% macro adopted_schema_name(custom_schema_name, node) %}
    {% set naming = context.get(project_name, {}).get('generate_schema_name') or dbt.generate_schema_name %}
    {% if node.resource_type not in ('model', 'seed') %}
        {{ return(naming(custom_schema_name, node) | trim) }}
    {% endif %}
    {% set own = 'grifo_' ~ (grifo.top_folder(node) or 'staging') %}
    {% set named = naming(own, node) | trim %}
    {{ return(named if own in named | lower else named ~ '_' ~ own) }}
{% endmacro %}


{# The star's schema, at run time. #}
{% macro gold_schema() %}
    {{ return(graph.nodes['model.grifo.dim_build'].schema if execute and grifo.is_adopted() else 'gold') }}
{% endmacro %}


{# Named in the same way as Gold's schema, so that two developers in one warehouse each have their own. #}
{% macro state_schema() %}
    {% set beside_gold = modules.re.sub('(?i)grifo_gold', 'grifo_state', grifo.gold_schema()) %}
    {{ return(beside_gold if grifo.is_adopted() else 'grifo_state') }}
{% endmacro %}


{% macro bronze_database() %}
    {{ return(env_var('GRIFO_FABRIC_BRONZE_LAKEHOUSE', 'bronze') if target.type == 'fabric' else 'lake_bronze') }}
{% endmacro %}
