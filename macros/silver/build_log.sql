{#
    One row for each build of a Silver table, written in the transaction that changed the table. Rows are only added,
    because Fabric lets two transactions insert into one table, but not update it. `grifo run` reads it too.
#}
{% macro build_log() %}
    {{ return(api.Relation.create(target.database, grifo.state_schema(), 'silver_builds', type='table')) }}
{% endmacro %}


{% macro build_log_columns() %}
    {{ return({
        'schema_name': 'varchar(256)', 'table_name': 'varchar(256)', 'build_number': 'bigint',
        'model_version': 'varchar(32)', 'definition_hash': 'varchar(16)', 'hash_key_mark': 'varchar(16)',
        'parent_mark': 'varchar(64)', 'catalog_version': 'bigint', 'publish_seq': 'bigint', 'generation': 'bigint',
        'fingerprint': 'bigint', 'last_batch_id': 'varchar(64)', 'row_count': 'bigint',
    }) }}
{% endmacro %}


{# Run once before the models, which would otherwise race to create them. #}
{% macro create_logs() %}
    {% set logs = [
        (grifo.build_log(), grifo.build_log_columns()),
        (grifo.lineage_log(), grifo.lineage_log_columns()),
        (grifo.failure_log(), grifo.failure_log_columns()),
        (grifo.input_log(), grifo.input_log_columns()),
    ] %}
    {% for log_table, columns in logs if grifo.is_building() and not load_relation(log_table) %}
        {% do adapter.create_schema(log_table) %}
        {% call statement('create_log') %}
            create table {{ log_table }} (
                {%- for name, data_type in columns.items() %}
                {{ name }} {{ data_type }}{{ ',' if not loop.last }}
                {%- endfor %}
            )
        {% endcall %}
        {% do adapter.commit() %}
    {% endfor %}
{% endmacro %}


{% macro is_building() %}
    {{ return(execute and flags.WHICH in ('build', 'run', 'snapshot')) }}
{% endmacro %}


{% macro last_build_sql(table) -%}
    {%- set is_its_own = 'schema_name = ' ~ grifo.text(table.schema) ~ ' and table_name = ' ~ grifo.text(table.identifier) -%}
    {{ grifo.latest_builds(grifo.build_log(), is_its_own) }}
{%- endmacro %}


{% macro log_build_sql(table, build, row_count) -%}
    {%- set values = dict(build, schema_name=table.schema, table_name=table.identifier, row_count=row_count) -%}
    insert into {{ grifo.build_log() }} ({{ grifo.build_log_columns() | join(', ') }}) values (
        {%- for name in grifo.build_log_columns() -%}
            {{ grifo.text(values[name]) if values[name] is string else values[name] }}{{ ', ' if not loop.last }}
        {%- endfor -%}
    )
{%- endmacro %}
