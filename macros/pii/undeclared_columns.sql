{# The closed list of what Gold may hold, and the types that fit each kind: text cannot pass as a count. #}
{% macro gold_kinds() %}
    {% set text = 'varchar|char|text|string' %}
    {% set whole = 'smallint|integer|int|bigint' %}
    {{ return({
        'key': text ~ '|' ~ whole,
        'code': text ~ '|' ~ whole ~ '|boolean|bit',
        'config_name': text,
        'count': whole,
        'ratio': 'float|double|real|decimal|numeric',
        'time': 'date|timestamp|datetime2|' ~ whole,
    }) }}
{% endmacro %}


{# An enforced contract makes the declared columns the only ones, so checking the declaration checks the table. #}
{% macro undeclared_columns() %}
    {% set kinds = grifo.gold_kinds() %}
    {% set faults = [] %}
    {% for node in grifo.gold_nodes() %}
        {% if node.resource_type != 'model' or not node.config.contract.enforced %}
            {% do faults.append((node.name, 'Gold takes only models with `contract: {enforced: true}`.')) %}
        {% endif %}
        {% for column in node.columns.values() %}
            {% set kind = (column.config.meta.get('kind') or column.meta.get('kind')) | string | replace(' ', '_') %}
            {% if kind not in kinds %}
                {% do faults.append((node.name, column.name ~ ' needs a `meta.kind`: ' ~ kinds | join(', ') ~ '.')) %}
            {% elif not modules.re.match('(?i)(' ~ kinds[kind] ~ ')(?!.*\\[)', column.data_type or '') %}
                {% do faults.append((node.name, column.name ~ ' has a type that does not fit a ' ~ kind ~ '.')) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(faults) }}
{% endmacro %}
