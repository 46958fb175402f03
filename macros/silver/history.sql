{# What a history needs beside Silver's steps. #}

{# A file's time: midnight of the date in its name (kept in `batch_order`), or else when it was extracted. #}
{% macro delivered_at() -%}
    {%- set days = 'cast(floor(batch_order / 1000000000.0) as int) - 719163' -%}
    case when batch_order < 1000000000 then extracted_at
    else {{ dbt.dateadd('day', days, "cast('1970-01-01' as date)") | trim }} end
{%- endmacro %}


{# A cursor that Silver leaves out or hashes must not show as the time of a version. #}
{% macro stated_at() -%}
    {%- set build = grifo.silver_build() if execute else {} -%}
    {%- set time = grifo.as_utc('_cursor_time') -%}
    {%- if build.get('is_cursor_shown') -%}
    case when _future_batch_seq is null or _is_deleted = 0 and {{ time }} <= _delivered_at
    then coalesce({{ time }}, _delivered_at) else _delivered_at end
    {%- else -%}
    _delivered_at
    {%- endif -%}
{%- endmacro %}


{# A snapshot with no rows has a time too. #}
{% macro snapshot_times() -%}
    {%- if execute -%}
    select age, {{ grifo.as_utc('min(delivered_at)') }} as delivered_at
    from ({{ grifo.deliveries_to_read(grifo.silver_build()) }}) as deliveries
    group by age
    {%- endif -%}
{%- endmacro %}


{# Compares a row with the one before it in `window`. A column that the source did not have yet equals any value. #}
{% macro and_values_are_unchanged(window) %}
    {%- set build = grifo.silver_build() if execute else {} -%}
    {%- for column in build.read if column.name in build.shown and column.name not in build.key -%}
        {%- set name = adapter.quote(column.name) -%}
        {%- set is_text = column.get('type') in ('string', 'json') or 'char' in (build.stored_types or {}).get(column.name, '') | lower -%}
        {%- set value = grifo.exact_text(name) if is_text else name %}
                and (
                    lag({{ value }}) over ({{ window }}) is not distinct from {{ value }}
        {%- if column.name in build.new_columns %}
                    or lag(_batch_order) over ({{ window }}) < {{ build.new_columns[column.name] }}
                    and lag({{ name }}) over ({{ window }}) is null
        {%- endif %}
                )
    {%- endfor -%}
{% endmacro %}


{#
    The columns that the source gained after its first batch, each with the `batch_order` at which it did. The catalog
    can learn of a column late, as when its name was masked or a replay filled it in, so a value in Bronze counts too.
#}
{% macro new_columns(build) %}
    {% set first_seen %}
        select catalogued.column_name, min(deliveries.batch_order) as batch_order,
            rank() over (order by min(deliveries.batch_seq)) as arrival
        from {{ source('catalog', 'columns') }} as catalogued
        inner join ({{ grifo.deliveries(build.bronze) }}) as deliveries on catalogued.batch_id = deliveries.batch_id
        where catalogued.is_present = 1
        group by catalogued.column_name
    {% endset %}
    {% set seen = run_query(first_seen).rows %}
    {% set original = seen | selectattr('arrival', 'eq', 1) | map(attribute='column_name') | map('string') | list %}
    {% set found = {} %}
    {% for name in build.shown if name in build.stored_types and name not in original + build.key %}
        {% set first_value %}
            select min(batch_order) as batch_order from ({{ grifo.deliveries(build.bronze) }}) as deliveries
            where batch_seq in (select _batch_seq from {{ build.bronze }} as bronze where {{ adapter.quote(name) }} is not null)
        {% endset %}
        {% set orders = seen | selectattr('column_name', 'eq', name) | map(attribute='batch_order') | list %}
        {% do found.update({name: (orders + [grifo.first_row(first_value).batch_order]) | select | min | default(0) | int}) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{# Whether a build needs only each key's current version. It needs more if a cursor can date a row earlier. #}
{% macro only_adds_later_rows(build, lake) %}
    {{ return(not build.cursor and lake.new_batches and not lake.new_replaced_files and lake.is_later
        and lake.first_new_order > lake.last_built_order) }}
{% endmacro %}


{# Whether a build can be incremental, if need be by reading the new rows' keys again. A late snapshot cannot. #}
{% macro history_can_continue(build, lake) %}
    {% set has_key = build.is_key_shown and build.key | reject('in', build.stored_types) | list == [] %}
    {{ return(has_key and not build.contract.get('parent')
        and (build.contract.mode != 'snapshot' or grifo.only_adds_later_rows(build, lake))) }}
{% endmacro %}


{# The stored versions that an incremental build replaces. #}
{% macro is_restated(build) -%}
    {{ '1 = 1' if build.reads_keys_again else '_valid_to is null' }}
{%- endmacro %}


{% macro history_changes(build, staged, is_replaced) %}
    {% set counts %}
        {%- if is_replaced %}
        select {{ grifo.big_count() }} as staged_rows, 0 as restated from {{ staged }} as staged
        {%- else %}
        select (select {{ grifo.big_count() }} from {{ staged }} as counted where _is_deleted = 0) as staged_rows, {{ grifo.big_count() }} as restated
        from {{ this }} as built
        where _key in (select staged._key from {{ staged }} as staged) and {{ grifo.is_restated(build) }}
        {%- endif %}
    {% endset %}
    {% set found = grifo.first_row(counts) %}
    {% set updated = [found.staged_rows, found.restated] | min %}
    {{ return({
        'row_count': found.staged_rows + (0 if is_replaced else build.rows_before - found.restated),
        'inserted': found.staged_rows - updated,
        'updated': updated,
    }) }}
{% endmacro %}


{# Not a `ref`, or selecting Silver alone would select the test of its history too. #}
{% macro silver_of_tested_history() %}
    {% set silver = graph.nodes[model.attached_node.removesuffix('__history')] %}
    {{ return(api.Relation.create(silver.database, silver.schema, silver.alias)) }}
{% endmacro %}
