{# Gold may descend from the control and catalog tables and from seeds, and from nothing else. #}
{% macro row_data_ancestors() %}
    {#- A table or file that is named without ref() or source() is in no lineage, so the code is searched for one. -#}
    {% set table = '\\S*\\b(silver|marts|lake_bronze)\\W?\\.' %}
    {% set file = "(read_\\w+|\\w+_scan)\\s*\\(|'[^']+\\.\\w+'" %}
    {% set bypass = '(?i)\\b(from|join)\\s+(' ~ table ~ '|' ~ file ~ ')' %}
    {% set faults = [] %}
    {% for node in grifo.gold_nodes() %}
        {% for ancestor in grifo.lineage(node.unique_id, {}).values() %}
            {% if ancestor.resource_type == 'source' %}
                {% set holds_rows = ancestor.package_name != 'grifo' or ancestor.schema not in ('control', 'catalog') %}
            {% else %}
                {% set holds_rows = ancestor.schema | lower in ('silver', 'marts') %}
            {% endif %}
            {% if holds_rows %}
                {% do faults.append((node.name, 'It descends from ' ~ ancestor.unique_id ~ ', which holds rows.')) %}
            {% elif grifo.is_adopted() and node.package_name == 'grifo' and ancestor.package_name != 'grifo' %}
                {% do faults.append((node.name, 'It reads ' ~ ancestor.unique_id ~ ' in place of the model of that name '
                    ~ 'in Grifo. Run `grifo init --existing` again.')) %}
            {% elif modules.re.search(bypass, ancestor.get('raw_code', '')) %}
                {% do faults.append((node.name, ancestor.unique_id ~ ' reads rows without ref() or source().')) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(faults) }}
{% endmacro %}


{# Adds a node and all its ancestors to `seen`, by id. #}
{% macro lineage(unique_id, seen) %}
    {% if unique_id not in seen %}
        {% set node = graph.nodes.get(unique_id) or graph.sources.get(unique_id) %}
        {% do seen.update({unique_id: node}) %}
        {% for parent in (node.depends_on.get('nodes', []) if node and node.get('depends_on') else []) %}
            {% do grifo.lineage(parent, seen) %}
        {% endfor %}
    {% endif %}
    {{ return(seen) }}
{% endmacro %}
