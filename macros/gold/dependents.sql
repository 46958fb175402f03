{#
    Each Bronze source with every node below it in dbt's graph, as (schema, table, name, type, steps). Fabric has no
    recursive query, so the graph is walked here.
#}
{% macro bronze_dependents() %}
    {% if not execute %}{{ return([]) }}{% endif %}
    {% set children = {} %}
    {% for node in graph.nodes.values() | list + graph.exposures.values() | list %}
        {% for parent in node.depends_on.get('nodes', []) %}
            {% do children.setdefault(parent, []).append(node) %}
        {% endfor %}
    {% endfor %}
    {% set found = [] %}
    {% for table in graph.sources.values() if table.database == grifo.bronze_database() %}
        {% set reached, steps = [table], {table.unique_id: 0} %}
        {#- The list grows while it is read, so each node is first met by its shortest path. -#}
        {% for parent in reached %}
            {% for node in children.get(parent.unique_id, []) if node.unique_id not in steps %}
                {% set step = steps[parent.unique_id] + 1 %}
                {% do steps.update({node.unique_id: step}) %}
                {% do reached.append(node) %}
                {% do found.append((table.schema, table.identifier, node.name, grifo.dependent_type(node), step)) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro dependent_type(node) %}
    {% set is_auxiliary = node.config.get('materialized') == 'grifo_silver' and 'grifo' not in node.config.meta
        and node.config.meta.get('grifo_history') != 'versions' %}
    {{ return('auxiliary' if is_auxiliary else node.resource_type) }}
{% endmacro %}
