{#
    Builds a generated Silver model, its rejects or its history. It plans the build, renders the model into a table
    beside the target, checks that table against the journal's counts, and only then changes the target.
#}
{% materialization grifo_silver, default %}
    {% set table = this.incorporate(type='table') %}
    {% set existing = load_cached_relation(this) %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks, inside_transaction=true) }}

    {% set build = grifo.plan_build(existing) %}
    {% set changes = {'row_count': build.rows_before, 'inserted': 0, 'updated': 0} %}
    {% set statements = [] %}
    {% set is_replaced = not build.is_current and (not build.is_incremental or build.contract.mode == 'snapshot' and not build.history) %}
    {% if not build.is_current %}
        {% set staged = table.incorporate(path={'identifier': table.identifier ~ '__staged'}) %}
        {% do model.update({'grifo_build': build}) %}
        {% call statement('main') %}
            drop table if exists {{ staged }};
            create table {{ staged }} as
            {{ render(model.raw_code) }}
        {% endcall %}
        {% set changes = (grifo.history_changes if build.history else grifo.check_staged)(build, staged, is_replaced) %}
        {% set statements = grifo.replace_sql(existing, table, staged) if is_replaced else grifo.merge_sql(build, table, staged) %}
    {% endif %}
    {% call statement('apply') %}
        {{ grifo.atomically(statements + [grifo.log_build_sql(table, build, changes.row_count)]) }}
    {% endcall %}
    {#- grifo/transform/results.py reads the counts from this message. -#}
    {% set code = 'MERGED' if build.is_incremental or build.is_current else 'REBUILT' %}
    {% do store_raw_result(
        'main',
        code=code,
        message=code ~ ' ' ~ changes.inserted ~ ' inserted, ' ~ changes.updated ~ ' updated',
        rows_affected=changes.inserted + changes.updated,
    ) %}

    {{ run_hooks(post_hooks, inside_transaction=true) }}
    {% do apply_grants(table, config.get('grants'), should_revoke=should_revoke(existing, false)) %}
    {% do persist_docs(table, model) %}
    {% do adapter.commit() %}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}


{# Fails unless the staged rows fit the journal's counts. Returns what they will change. #}
{% macro check_staged(build, staged, is_replaced) %}
    {% set is_live = '_is_deleted = 0' if build.has_deletions and not is_replaced else '1 = 1' %}
    {% set counts %}
        select
            (select count(*) from ({{ grifo.unreconciled_batches(build, staged) }}) as faults) as faults,
            (select {{ grifo.big_count() }} from {{ staged }} as counted where {{ is_live }}) as staged_rows,
            {%- if build.has_keys_before %}
            {{ grifo.big_count() }} as known_keys,
            {{ grifo.big_count('case when not (' ~ is_live ~ ') then 1 end') }} as deleted,
            {{ grifo.big_count('case when built._batch_id <> staged._batch_id or built._row_number <> staged._row_number'
                ~ ' or built._source_key <> staged._source_key then 1 end') }} as updated
        from {{ this }} as built
        inner join {{ staged }} as staged on built._key = staged._key
            {%- else %}
            0 as known_keys,
            0 as deleted,
            0 as updated
            {%- endif %}
    {% endset %}
    {% set found = grifo.first_row(counts) %}
    {% if found.faults %}
        {% do grifo.refuse(build.contract.entity, "the model's rows do not fit the journal's counts. Run `grifo generate` "
            ~ 'if the model was edited, or else `grifo replay ' ~ build.contract.entity ~ '`.') %}
    {% endif %}
    {% set inserted = found.staged_rows - (found.known_keys - found.deleted) %}
    {{ return({
        'row_count': found.staged_rows if is_replaced else build.rows_before + inserted - found.deleted,
        'inserted': inserted,
        'updated': found.updated,
    }) }}
{% endmacro %}


{# Both tables came from the same model and definition, so they have the same columns, but for `_is_deleted`. #}
{% macro merge_sql(build, table, staged) %}
    {% set delete = 'delete from ' ~ table ~ ' where _key in (select staged._key from ' ~ staged ~ ' as staged)' %}
    {% set delete = delete ~ ' and ' ~ grifo.is_restated(build) if build.history else delete %}
    {% set rows = 'select * from ' ~ staged %}
    {% if build.has_deletions or build.history %}
        {% set columns = adapter.get_column_schema_from_query('select * from ' ~ table ~ ' where 1 = 0') %}
        {% set rows = 'select ' ~ columns | map(attribute='quoted') | join(', ') ~ ' from ' ~ staged ~ ' where _is_deleted = 0' %}
    {% endif %}
    {{ return(([delete] if build.has_keys_before else []) + ['insert into ' ~ table ~ ' ' ~ rows, 'drop table ' ~ staged]) }}
{% endmacro %}
