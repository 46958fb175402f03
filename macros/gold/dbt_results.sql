{#
    Gold is built while dbt still runs, so it cannot know how that build ends. A hook therefore logs each node that
    failed, and then writes the rows of fct_attention and fct_test_failures again that follow from the log.
#}
{% macro failure_log() %}
    {{ return(api.Relation.create(target.database, grifo.state_schema(), 'dbt_failures', type='table')) }}
{% endmacro %}


{# One row for each failure and Bronze table above its node. dbt's message can quote a row, so it is left out. #}
{% macro failure_log_columns() %}
    {{ return({
        'failure_id': 'varchar(32)', 'node_id': 'varchar(1024)', 'node_name': 'varchar(512)', 'node_type': 'varchar(16)',
        'status': 'varchar(16)', 'row_count': 'bigint', 'run_id': 'varchar(64)', 'environment': 'varchar(256)',
        'dbt_target': 'varchar(256)', 'is_latest': 'int', 'failed_at': dbt.type_timestamp(),
        'bronze_schema': 'varchar(512)', 'bronze_table': 'varchar(512)', 'step_count': 'int',
    }) }}
{% endmacro %}


{# A build in which nothing fails, and nothing had failed, pays for one query. #}
{% macro record_failures(results) %}
    {% set log_table = grifo.failure_log() %}
    {% if not (grifo.is_building() or execute and flags.WHICH in ('test', 'seed') and load_relation(log_table)) %}
        {{ return('') }}
    {% endif %}
    {% set ran = results | rejectattr('status', 'eq', 'skipped') | rejectattr('node.resource_type', 'eq', 'operation') | list %}
    {% set ran_ids = ran | map(attribute='node.unique_id') | list %}
    {% set statements = [] %}
    {% for (id,) in run_query('select distinct node_id from ' ~ log_table ~ ' where is_latest = 1').rows %}
        {% if id in ran_ids or id not in graph.nodes and id not in graph.get('unit_tests', {}) %}
            {% do statements.append('update ' ~ log_table ~ ' set is_latest = 0 where node_id = ' ~ grifo.text(id)) %}
        {% endif %}
    {% endfor %}
    {% set failed = ran | selectattr('status', 'in', ('error', 'fail', 'warn', 'partial success')) | list %}
    {#- T-SQL takes a thousand rows in one statement. -#}
    {% for rows in (grifo.failure_rows(failed) if failed else []) | batch(1000) %}
        {% do statements.append('insert into ' ~ log_table ~ ' values ' ~ rows | join(',\n')) %}
    {% endfor %}
    {% if statements %}
        {% do grifo.commit_all(statements) %}
        {% do grifo.renew_failures_in_gold() %}
    {% endif %}
{% endmacro %}


{% macro failure_rows(failed) %}
    {% set dependents, rows = grifo.bronze_dependents(), [] %}
    {% for result in failed %}
        {% set node = result.node %}
        {% set about = [
            grifo.text('a' ~ local_md5(invocation_id ~ node.unique_id)[:15]),
            grifo.text(node.unique_id),
            grifo.text(node.name[:512]),
            grifo.text('test' if node.resource_type in ('test', 'unit_test') else 'model'),
            grifo.text('warned' if result.status == 'warn' else 'failed'),
            result.failures if result.status in ('fail', 'warn') and result.failures is not none else 'null',
            grifo.text(grifo.run_variable('GRIFO_RUN_ID')),
            grifo.text(grifo.run_variable('GRIFO_ENV')),
            grifo.text(target.name),
            1,
            grifo.now(),
        ] %}
        {% for schema, table, _, _, steps in dependents | selectattr(2, 'eq', node.name) | list or [('', '', '', '', 0)] %}
            {% do rows.append('(' ~ (about + [grifo.text(schema), grifo.text(table), steps]) | join(', ') ~ ')') %}
        {% endfor %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}


{# Also after a build that did not select Gold. One that is missing, or is an earlier release's, is left as it is. #}
{% macro renew_failures_in_gold() %}
    {% set built = {} %}
    {% for id in [
        'model.grifo.fct_attention', 'model.grifo.fct_test_failures', 'model.grifo.dim_entities', 'seed.grifo.grifo_titles',
        'seed.grifo.grifo_remedies', 'model.grifo.int_dependents', 'model.grifo.stg_control__activity_log',
    ] %}
        {% set node = graph.nodes[id] %}
        {% do built.update({node.name: adapter.get_relation(node.database, node.schema, node.alias)}) %}
    {% endfor %}
    {% if built.values() | reject | list or 'purpose' not in adapter.get_columns_in_relation(built.fct_attention) | map(attribute='name') %}
        {{ return('') }}
    {% endif %}
    {% set items = grifo.failed_nodes(built.dim_entities, built.grifo_titles, built.grifo_remedies) %}
    {% set tests = grifo.failed_tests(built.dim_entities, built.int_dependents, built.stg_control__activity_log) %}
    {% do grifo.commit_all([
        'delete from ' ~ built.fct_attention ~ " where attention_id like 'dbt:%'",
        grifo.insert_sql(built.fct_attention, 'model.grifo.fct_attention', items),
        'delete from ' ~ built.fct_test_failures,
        grifo.insert_sql(built.fct_test_failures, 'model.grifo.fct_test_failures', tests),
    ]) %}
{% endmacro %}


{% macro insert_sql(table, node_id, query) -%}
    {%- set columns = graph.nodes[node_id].columns | join(', ') -%}
    insert into {{ table }} ({{ columns }}) select {{ columns }} from ({{ query }}) as renewed
{%- endmacro %}
