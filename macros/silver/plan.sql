{# Asks the lake and the warehouse what this build must do. It fails rather than build from a damaged lake. #}
{% macro plan_build(existing) %}
    {% set build = grifo.full_build(model) %}
    {% set bronze, contract = build.bronze, build.contract %}
    {% set stored_types = {} %}
    {% for column in adapter.get_column_schema_from_query('select * from ' ~ bronze ~ ' where 1 = 0') %}
        {% do stored_types.update({column.column: column.dtype | string}) %}
    {% endfor %}
    {% set logged = grifo.first_row(grifo.last_build_sql(this)) %}
    {% set last = logged if existing else {} %}

    {#- Deliveries first. They are written last, so a batch is never seen without the PII that was found in it. -#}
    {% set lake = grifo.first_row(grifo.lake_account_sql(build, last)) %}
    {% set catalog = grifo.ask_catalog(bronze, contract, stored_types) %}
    {% set build = grifo.full_build(model, stored_types, catalog.suspects) %}
    {% set types = stored_types.items() | selectattr(0, 'in', build.shown + build.key + [build.cursor]) | sort %}
    {#- A child follows its parent's rows, so it is built anew whenever those may have changed. -#}
    {% set followed = contract.get('parent') and ref(contract.parent ~ ('__spans' if build.history else '')) %}
    {% set parent = grifo.first_row(grifo.last_build_sql(followed)) if followed else {} %}
    {% set marks = {
        'hash_key_mark': lake.hash_key_mark or '',
        'parent_mark': parent.definition_hash ~ parent.fingerprint if parent else '',
    } %}
    {% if build.history %}
        {% do marks.update({'new_columns': grifo.new_columns(build)}) %}
    {% endif %}
    {% do build.update(marks) %}
    {% do build.update({
        'build_number': logged.get('build_number', 0) + 1,
        'model_version': contract.get('version', ''),
        'catalog_version': catalog.version,
        'publish_seq': lake.publish_seq,
        'generation': lake.generation,
        'fingerprint': lake.fingerprint,
        'last_batch_id': lake.last_batch_id or '',
        'new_batches': lake.new_batches,
        'definition_hash': local_md5(tojson(
            [model.raw_code, contract, types, build.shown, build.is_cursor_shown, marks], sort_keys=true
        ))[:16],
    }) %}
    {% do grifo.check_lake(build, lake, last, existing) %}

    {% set is_intact = last and not should_full_refresh() and last.definition_hash == build.definition_hash
        and last.fingerprint == lake.built_fingerprint and last.row_count == lake.table_rows %}
    {% set is_incremental = is_intact and grifo.can_continue(build, lake) %}
    {% set reads_keys_again = is_incremental and build.history and not grifo.only_adds_later_rows(build, lake) %}
    {% do build.update({
        'is_current': is_intact and last.publish_seq == build.publish_seq,
        'is_incremental': is_incremental,
        'after_publish_seq': last.publish_seq if is_incremental else 0,
        'first_publish_seq': last.publish_seq + 1 if is_incremental and not reads_keys_again else lake.first_publish_seq,
        'reads_keys_again': reads_keys_again,
        'rows_before': lake.table_rows,
        'has_keys_before': last and build.key and build.is_key_shown and not build.is_rejects,
    }) %}
    {{ return(build) }}
{% endmacro %}


{# Whether the table and the new batches together give what all of Bronze would. #}
{% macro can_continue(build, lake) %}
    {% set is_in_order = lake.first_new_order > lake.last_built_order %}
    {% if build.history %}
        {{ return(grifo.history_can_continue(build, lake)) }}
    {% elif build.marks_answers %}
        {#- A new valid row may set `_is_answered` on an old reject. -#}
        {{ return(not lake.fingerprint) }}
    {% elif build.is_rejects or not build.key %}
        {{ return(build.contract.mode != 'snapshot') }}
    {% elif not (build.is_key_shown and build.is_cursor_shown) %}
        {#- A row in Silver cannot be compared with a new one. -#}
        {{ return(false) }}
    {% elif build.contract.mode == 'snapshot' and not lake.new_batches %}
        {#- The new snapshot was retracted, so there is none to carry the rows over. -#}
        {{ return(false) }}
    {% endif %}
    {#- A late snapshot affects later ones. So does a late batch after a deletion, a repair or a future cursor. -#}
    {{ return(is_in_order or not (build.contract.mode == 'snapshot' or lake.overruling_files or build.has_deletions)) }}
{% endmacro %}


{# One row of counts, from the journal, Bronze, the table and its `last` build. #}
{% macro lake_account_sql(build, last) -%}
    {%- set is_built = 'publish_seq <= ' ~ last.get('publish_seq', 0) -%}
    select
        journal.*,
        (
            select {{ grifo.big_count() }} from {{ build.bronze }} as bronze
            where bronze._publish_seq <= journal.publish_seq and bronze._generation = journal.generation
        ) as bronze_rows,
        (select coalesce(max(_publish_seq), 0) from {{ build.bronze }} as bronze) as bronze_publish_seq,
        (select coalesce(max(_generation), 0) from {{ build.bronze }} as bronze) as bronze_generation,
        {{ '(select ' ~ grifo.big_count() ~ ' from ' ~ this ~ ')' if last else 0 }} as table_rows,
        {{ 'left(' ~ grifo.keyed_hash("'grifo'") ~ ', 16)' if build.is_hashed else "''" }} as hash_key_mark
    from (
        select
            coalesce(max(publish_seq), 0) as publish_seq,
            coalesce(max(generation), 0) as generation,
            coalesce(sum(row_count), 0) as landed_rows,
            coalesce(sum({{ grifo.fingerprint(build) }}), 0) as fingerprint,
            coalesce(sum(case when {{ is_built }} then {{ grifo.fingerprint(build) }} end), 0) as built_fingerprint,
            coalesce(max(case when {{ is_built }} then batch_order end), 0) as last_built_order,
            coalesce(min(case when not {{ is_built }} then batch_order end), 0) as first_new_order,
            coalesce(min(case when {{ grifo.counts_for(build) }} then publish_seq end), 1) as first_publish_seq,
            count(distinct case when not {{ is_built }} and {{ grifo.counts_for(build) }} then batch_seq end) as new_batches,
            {%- if build.history %}
            {{ grifo.flag('min(case when not ' ~ is_built ~ ' then delivered_at end) > max(case when ' ~ is_built ~ ' then delivered_at end)') }}
                as is_later,
            count(case when not {{ is_built }} then replaced_at end) as new_replaced_files,
            {%- endif %}
            count(case when cursor_kind = 'time' or is_compared = 1 then 1 end) as overruling_files,
            count(case when batch_id = '{{ last.get('last_batch_id') }}' then 1 end) as files_of_last_batch,
            max(case when publish_seq = last_with_rows then batch_id end) as last_batch_id
        from (
            select *, max(case when row_count > 0 then publish_seq end) over () as last_with_rows
                {{- ', ' ~ grifo.delivered_at() ~ ' as delivered_at' if build.history }}
            from ({{ grifo.deliveries(build.bronze) }}) as published
        ) as files
    ) as journal
{%- endmacro %}


{# The columns that may hold personal data, and how far the catalog has come. #}
{% macro ask_catalog(bronze, contract, stored_types) %}
    {% set is_ours = grifo.is_about(bronze, contract.entity) %}
    {% set mentions %}
        select column_name, max(is_pii) as is_pii, max(is_declared) as is_declared, max(version_number) as version_number
        from (
            select
                column_name,
                {{ grifo.flag("pii_classification = 'PII'") }} as is_pii,
                cast(is_declared as int) as is_declared,
                version_number
            from {{ source('catalog', 'columns') }} where {{ is_ours }}
            union all
            select column_name, 1 as is_pii, 0 as is_declared, 0 as version_number
            from {{ source('control', 'findings') }} where finding_type = 'pii_detected' and {{ is_ours }}
        ) as mentions
        group by column_name
    {% endset %}
    {% set columns = run_query(mentions).rows %}
    {% set suspects = columns | selectattr('is_pii') | map(attribute='column_name') | map('string') | list %}
    {#- PII found under a masked name can be in any column that was declared after the last load. -#}
    {% if modules.re.search('(?m)^_masked', suspects | join('\n')) %}
        {% set declared = columns | selectattr('is_declared') | map(attribute='column_name') | map('string') | list %}
        {% do suspects.extend(stored_types | reject('in', declared)) %}
    {% endif %}
    {{ return({'suspects': suspects, 'version': columns | map(attribute='version_number') | max | default(0) | int}) }}
{% endmacro %}


{# True for a control row of this Bronze table, also from before a change in the spelling of the entity's name. #}
{% macro is_about(bronze, entity_id) -%}
    (entity_id = {{ grifo.text(entity_id) }} or entity_id in (
        select known.entity_id from {{ source('catalog', 'entities') }} as known
        where known.bronze_schema = '{{ bronze.schema }}' and known.bronze_table = '{{ bronze.identifier }}'
    ))
{%- endmacro %}


{# As a dictionary with whole numbers, which is empty if the query has no row. #}
{% macro first_row(sql) %}
    {% set values = {} %}
    {% for row in run_query(sql).rows[:1] %}
        {% for name, value in row.items() %}
            {% do values.update({name: value | int if value is number else value}) %}
        {% endfor %}
    {% endfor %}
    {{ return(values) }}
{% endmacro %}
