{# One row for each model, column and Bronze column that it comes from, as of the model's last build. #}
{% macro lineage_log() %}
    {{ return(api.Relation.create(target.database, grifo.state_schema(), 'column_origins', type='table')) }}
{% endmacro %}


{% macro lineage_log_columns() %}
    {{ return({
        'node_id': 'varchar(1024)', 'model_name': 'varchar(512)', 'signature': 'varchar(32)',
        'file_checksum': 'varchar(128)', 'is_followed': 'int', 'column_number': 'int', 'column_name': 'varchar(1024)',
        'bronze_table': 'varchar(512)', 'source_column': 'varchar(1024)', 'is_hashed': 'int',
    }) }}
{% endmacro %}


{#
    Runs after the models, since only then is their SQL compiled. grifo/transform/column_lineage.py parses it. Where dbt
    runs without that module, all lineage is forgotten, and so every model is listed as unknown.
#}
{% macro record_column_lineage(results) %}
    {% set built = results | selectattr('status', 'eq', 'success') | map(attribute='node') | list if grifo.is_building() else [] %}
    {% set models = built | selectattr('resource_type', 'in', ('model', 'snapshot')) | list %}
    {% if models | rejectattr('config.tags', 'eq', ['grifo']) | list %}
        {% set statements = grifo.lineage_changes(results) if api.Column.grifo_follow_columns is defined
            else ['delete from ' ~ grifo.lineage_log()] %}
        {% if statements %}
            {% do grifo.commit_all(statements) %}
            {% do grifo.renew_column_lineage() %}
            {#- The same build may have filled Gold's list before this was known. -#}
            {% for node in models if node.unique_id == 'model.grifo.fct_readable_pii' %}
                {% set list = node.relation_name %}
                {% do grifo.commit_all(['delete from ' ~ list, 'insert into ' ~ list ~ '\n' ~ node.compiled_code]) %}
            {% endfor %}
        {% endif %}
    {% endif %}
{% endmacro %}


{# Rebuilds governance.column_lineage even if the command did not select it. A stale one could miss new PII. #}
{% macro renew_column_lineage() %}
    {% set tables = [] %}
    {% for name in ('dim_entities', 'dim_columns', 'int_dependents', 'column_lineage') %}
        {% set node = graph.nodes['model.grifo.' ~ name] %}
        {% do tables.append(adapter.get_relation(node.database, node.schema, node.alias)) %}
    {% endfor %}
    {% if tables | reject | list == [] %}
        {% do grifo.commit_all(['delete from ' ~ tables[-1], grifo.column_lineage_sql(*tables)]) %}
    {% endif %}
{% endmacro %}


{% macro commit_all(statements) %}
    {% call statement('record_column_lineage') %}{{ grifo.atomically(statements) }}{% endcall %}
    {% do adapter.commit() %}
{% endmacro %}


{% macro lineage_changes(results) %}
    {% set log_table = grifo.lineage_log() %}
    {% set stored = run_query('select * from ' ~ log_table ~ ' order by node_id, column_number').rows %}
    {% set changed = api.Column.grifo_follow_columns(
        graph, results, stored, grifo.stored_columns, grifo.bronze_database(), target.type
    ) %}
    {% set statements = [] %}
    {#- T-SQL takes a thousand rows in one statement. -#}
    {% for ids in changed.node_ids | batch(1000) %}
        {% do statements.append('delete from ' ~ log_table ~ ' where node_id in (' ~ ids | join(', ') ~ ')') %}
    {% endfor %}
    {% for rows in changed.rows | batch(1000) %}
        {% do statements.append('insert into ' ~ log_table ~ ' values ' ~ rows | join(',\n')) %}
    {% endfor %}
    {{ return(statements) }}
{% endmacro %}


{# The names of a node's columns in the warehouse, or none if it has no table. #}
{% macro stored_columns(node) %}
    {% set exists = node.database == grifo.bronze_database() or node.config.get('materialized') != 'ephemeral'
        and adapter.get_relation(node.database, node.schema, node.get('alias') or node.identifier) %}
    {% set query = 'select * from ' ~ node.relation_name ~ ' where 1 = 0' %}
    {{ return(adapter.get_column_schema_from_query(query) | map(attribute='column') | list if exists else []) }}
{% endmacro %}
