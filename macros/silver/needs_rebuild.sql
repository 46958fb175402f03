{# Whether merging new rows into the existing table would differ from building it afresh. #}
{% macro needs_rebuild(plan) %}
    {#- Without its key or its cursor, a row in Silver cannot be compared with a new one. -#}
    {% if plan.key and not (plan.is_key_shown and plan.is_cursor_shown) %}
        {{ return(true) }}
    {% elif not flags.INTROSPECT %}
        {{ return(false) }}
    {% elif '_definition' not in adapter.get_columns_in_relation(this) | map(attribute='name') %}
        {{ return(true) }}
    {% endif %}

    {% set reasons %}
        select 'empty, or written for another contract' as reason
        where not exists (select 1 from {{ this }} where _definition = {{ grifo.definition_sql(plan) }})

        union all

        select 'holds rows that were replayed or superseded' as reason
        from (select distinct _source_key, _batch_seq, _generation, _load_date_utc from {{ this }}) as built
        where not exists (
            select 1
            from (select distinct _source_key, _batch_seq, _generation, _load_date_utc from {{ plan.bronze }}) as landed
            inner join ({{ grifo.deliveries(plan) }}) as deliveries
                on landed._source_key = _delivered_key and landed._batch_seq = _delivered_seq
            where
                landed._source_key = built._source_key and landed._batch_seq = built._batch_seq
                and landed._generation = built._generation and landed._load_date_utc = built._load_date_utc
                {{ '' if plan.mode == 'snapshot' else 'and _age = 1' }}
        )
        {% if plan.mode == 'snapshot' %}

        union all

        select 'a snapshot was published' as reason
        where (select max(_publish_seq) from {{ this }}) < {{ plan.last_published }}
        {% endif %}
    {% endset %}
    {{ return(run_query(reasons) | length > 0) }}
{% endmacro %}
