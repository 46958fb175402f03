{# Stops a build that would lose rows or show PII. `lake` has the lake's counts, and `last` is the last build. #}
{% macro check_lake(build, lake, last, existing) %}
    {% set entity = build.contract.entity %}
    {% set derive_again = 'Run `grifo ingest`, which derives them again from the journal.' %}
    {% if last.get('last_batch_id') and not lake.files_of_last_batch and not grifo.has_batch(build, last.last_batch_id) %}
        {% if not should_full_refresh() and lake.generation <= last.generation %}
            {% do grifo.refuse(entity, 'neither Bronze nor the control tables have the last batch in this table. Run '
                ~ '`grifo ingest`. If the lake was replaced on purpose, run `dbt build --full-refresh`.') %}
        {% endif %}
    {% elif lake.bronze_generation > lake.generation or grifo.is_ahead_of_control(build, lake, last, existing) %}
        {% do grifo.refuse(entity, 'the control tables lack rows that they should have. ' ~ derive_again) %}
    {% endif %}
    {% if build.renamed_from and not lake.publish_seq and grifo.waits_for_rename(entity, build.renamed_from) %}
        {% do grifo.refuse(entity, 'its rows are still under its former name. Run `grifo ingest ' ~ entity ~ '`.') %}
    {% endif %}
    {% if lake.bronze_rows != lake.landed_rows %}
        {% do grifo.refuse(entity, 'Bronze has ' ~ lake.bronze_rows ~ ' rows where its journal counts '
            ~ lake.landed_rows ~ '. Run `grifo ingest` and, if this stays, `grifo replay ' ~ entity ~ '`.') %}
    {% endif %}
    {% if build.is_hashed and build.publish_seq and not build.hash_key_mark %}
        {% do grifo.refuse(entity, 'a column has `silver: hash`, and there is no key. Set GRIFO_HASH_KEY to a long '
            ~ 'random secret or, on Fabric, put it in the table grifo_private.hash_key.') %}
    {% endif %}
    {% set built = last.publish_seq if last and last.definition_hash == build.definition_hash else 0 %}
    {% if not build.is_rejects and lake.publish_seq > built %}
        {% do grifo.check_value_sizes(build, built) %}
    {% endif %}
    {% for column in build.contract.columns if column.get('is_landed_hash') and column.name in build.stored_types %}
        {% if grifo.first_row('select ' ~ grifo.big_count() ~ ' as found from ' ~ build.bronze ~ ' as bronze where _publish_seq > ' ~ built
            ~ ' and len(' ~ grifo.as_text(adapter.quote(column.name), 'string') ~ ') <> 64').found %}
            {% do grifo.refuse(entity, column.name ~ ' has `land: hash`, and Bronze still has plain values. Run '
                ~ '`grifo ingest`, which hashes them.') %}
        {% endif %}
    {% endfor %}

    {% if lake.bronze_publish_seq > lake.publish_seq and not (build.is_rejects or build.history) %}
        {% do log(entity ~ ': Bronze has batches that wait for their control rows. If no load is running, run '
            ~ '`grifo ingest`.', info=true) %}
    {% endif %}
    {% for name in build.withheld if not (build.is_rejects or build.history) %}
        {% do log(entity ~ ': ' ~ name ~ ' seems to hold personal data, so it is left out of Silver. '
            ~ 'Give it a security.classification tag, or `silver: keep` or `silver: hash`.', info=true) %}
    {% endfor %}
{% endmacro %}


{# Looks for values that Fabric would cut. A load rejects them, but another environment may have loaded some. #}
{% macro check_value_sizes(build, after_publish_seq) %}
    {% set cases = [] %}
    {% for name in (build.shown + build.key) | unique if name in build.stored_types and grifo.has_any_length(build, name) %}
        {% set is_cut = grifo.may_be_cut(adapter.quote(name)) %}
        {% do cases.extend(['when ' ~ is_cut ~ ' then ' ~ grifo.text(name)] if is_cut else []) %}
    {% endfor %}
    {% set longest %}
        select min(case {{ cases | join(' ') }} end) as column_name from {{ build.bronze }} as bronze
        where _publish_seq > {{ after_publish_seq }} and _violations is null
        {{ 'and coalesce(_is_deleted, 0) = 0' if '_is_deleted' in build.stored_types }}
    {% endset %}
    {% set name = cases and grifo.first_row(longest).column_name %}
    {% if name %}
        {% do grifo.refuse(build.contract.entity, name ~ ' has a value that Fabric would cut. Give the column `silver: drop`, '
            ~ 'or run `grifo replay ' ~ build.contract.entity ~ '`, which sends those rows to the rejects.') %}
    {% endif %}
{% endmacro %}


{# Whether the table was built from more than the control tables now say. #}
{% macro is_ahead_of_control(build, lake, last, existing) %}
    {% if last %}
        {{ return((last.generation, last.publish_seq) > (build.generation, build.publish_seq)
            or last.catalog_version > build.catalog_version) }}
    {% elif existing and lake.bronze_publish_seq > lake.publish_seq %}
        {#- An earlier release built it, and kept no log. -#}
        {{ return(grifo.first_row('select ' ~ grifo.big_count() ~ ' as found from ' ~ this
            ~ ' where _publish_seq > ' ~ lake.publish_seq).found) }}
    {% elif lake.bronze_publish_seq and not lake.publish_seq %}
        {#- An earlier release wrote the lake, with publications and no deliveries. -#}
        {{ return(grifo.first_row('select count(*) as found from ' ~ source('control', 'publications')
            ~ ' where ' ~ grifo.is_about(build.bronze, build.contract.entity)).found) }}
    {% endif %}
    {{ return(false) }}
{% endmacro %}


{% macro waits_for_rename(entity, former) %}
    {% set known = run_query('select distinct lower(entity_id) as id from ' ~ source('catalog', 'entities')) | map('first') | list %}
    {{ return(former in known and entity | lower not in known) }}
{% endmacro %}


{% macro has_batch(build, batch_id) %}
    {{ return(grifo.first_row(
        'select ' ~ grifo.big_count() ~ ' as found from ' ~ build.bronze ~ " as bronze where _batch_id = '" ~ batch_id ~ "'"
    ).found) }}
{% endmacro %}


{% macro refuse(entity, reason) %}
    {% do exceptions.raise_compiler_error('Silver of ' ~ entity ~ ' was left as it is: ' ~ reason) %}
{% endmacro %}
