{# A mark of what each of Grifo's own tables was last built from. `grifo run` leaves out those whose mark still fits. #}
{% macro input_log() %}
    {{ return(api.Relation.create(target.database, grifo.state_schema(), 'gold_inputs', type='table')) }}
{% endmacro %}


{% macro input_log_columns() %}
    {{ return({
        'node_id': 'varchar(256)', 'schema_name': 'varchar(256)', 'table_name': 'varchar(256)', 'mark': 'varchar(64)',
    }) }}
{% endmacro %}


{# Only a run gives marks. Any other build, which could be partial or empty, takes away those of what it touched. #}
{% macro record_inputs(results) %}
    {% set marks = fromjson(grifo.run_variable('GRIFO_INPUT_MARKS') or '{}') %}
    {% set touched, rows = [], [] %}
    {% for result in results if 'grifo' in result.node.tags and result.node.resource_type in ('model', 'seed') %}
        {% set node = result.node %}
        {% do touched.append(grifo.text(node.unique_id)) %}
        {% if result.status == 'success' and node.unique_id in marks %}
            {% set cells = [touched[-1], grifo.text(node.schema), grifo.text(node.alias), grifo.text(marks[node.unique_id])] %}
            {% do rows.append('(' ~ cells | join(', ') ~ ')') %}
        {% endif %}
    {% endfor %}
    {% if touched and flags.WHICH in ('build', 'run', 'seed') and (grifo.is_building() or load_relation(grifo.input_log())) %}
        {% set forget = 'delete from ' ~ grifo.input_log() ~ ' where node_id in (' ~ touched | join(', ') ~ ')' %}
        {% set remember = 'insert into ' ~ grifo.input_log() ~ ' values ' ~ rows | join(',\n') %}
        {% do grifo.commit_all([forget, remember] if rows else [forget]) %}
    {% endif %}
{% endmacro %}
