{#
    All that the other Silver macros need to know: the contract in a generated model's `meta.grifo`, and what the
    lake says now. With --no-introspect the lake is taken to match the contract.
#}
{% macro silver_plan(bronze, contract) %}
    {% set lake = grifo.ask_lake(bronze, contract) if flags.INTROSPECT else {} %}
    {% set stored = lake.get('types') %}
    {% set detected = lake.get('detected', []) %}
    {% set columns = {} %}
    {% for column in contract.columns %}
        {% set is_suspected = column.name in detected and not column.get('classified') %}
        {% set treatment = column.get('silver') or ('drop' if is_suspected else 'keep') %}
        {% set is_stored = stored is none or column.name in stored %}
        {% do columns.update({column.name: dict(
            column, silver=treatment, sql=grifo.column_sql(column, treatment, is_stored),
            stored_as=(stored or {}).get(column.name), is_withheld=treatment == 'drop' and not column.get('silver')
        )}) %}
    {% endfor %}

    {% set kept = columns.values() | rejectattr('silver', 'eq', 'drop') | list %}
    {% set key = contract.get('key', []) %}
    {% set cursor = contract.get('cursor') %}
    {% set is_cursor_shown = columns[cursor].silver == 'keep' if cursor in columns else cursor not in detected %}
    {% set plan = {
        'bronze': bronze,
        'entity': contract.entity,
        'mode': contract.mode,
        'columns': columns,
        'kept': kept,
        'key': key,
        'cursor': adapter.quote(cursor) if cursor and (stored is none or cursor in stored) else '_snapshot_date',
        'is_key_shown': key | reject('in', kept | map(attribute='name') | list) | list == [],
        'is_cursor_shown': is_cursor_shown,
        'is_hashed': columns.values() | selectattr('silver', 'eq', 'hash') | list != [],
    } %}
    {% do plan.update({'definition': local_md5(tojson(dict(plan, bronze=none), sort_keys=true))}) %}
    {% do plan.update({'last_published': lake.get('last_published')}) %}
    {{ return(plan) }}
{% endmacro %}


{% macro ask_lake(bronze, contract) %}
    {% set is_ours = grifo.is_about(bronze, contract.entity) %}
    {#- Publications first. Findings are written before them, so a batch is never seen without the PII found in it. -#}
    {% set published %}
        select coalesce(max(publish_seq), 0) as publish_seq from {{ source('control', 'publications') }}
        where {{ is_ours }}
    {% endset %}
    {% set last_published = run_query(published)[0][0] | int %}
    {% set detected %}
        select column_name from {{ source('control', 'findings') }}
        where finding_type = 'pii_detected' and {{ is_ours }}
        union
        select column_name from {{ source('catalog', 'columns') }} where pii_kind is not null and {{ is_ours }}
    {% endset %}
    {% set types = {} %}
    {% for column in adapter.get_column_schema_from_query('select * from ' ~ bronze ~ ' where 1 = 0') %}
        {% do types.update({column.column: column.dtype | string}) %}
    {% endfor %}
    {% set found = run_query(detected).columns[0].values() | map('string') | list %}
    {#- PII found under a masked name can be in any column that was declared after the last load. -#}
    {% if ' _masked_' in ' ' ~ found | join(' ') %}
        {% set declared %}
            select column_name from {{ source('catalog', 'columns') }} where is_declared = 'true' and {{ is_ours }}
        {% endset %}
        {% do found.extend(types | reject('in', run_query(declared).columns[0].values())) %}
    {% endif %}
    {{ return({'last_published': last_published, 'detected': found, 'types': types}) }}
{% endmacro %}


{# True for a control row of this Bronze table, also from before a change in the spelling of the entity's name. #}
{% macro is_about(bronze, entity_id) -%}
    (entity_id = {{ grifo.text(entity_id) }} or entity_id in (
        select known.entity_id from {{ source('catalog', 'entities') }} as known
        where known.bronze_schema = '{{ bronze.schema }}' and known.bronze_table = '{{ bronze.identifier }}'
    ))
{%- endmacro %}


{# dbt finds a node's parents while it parses, when none of the macros above is reached. #}
{% macro depend_on_lake() %}
    {% do source('control', 'publications') %}
    {% do source('control', 'findings') %}
    {% do source('catalog', 'entities') %}
    {% do source('catalog', 'columns') %}
{% endmacro %}


{# The contract of the Silver model for this Bronze table. #}
{% macro contract_of(bronze) %}
    {% set name = bronze.schema ~ '__' ~ bronze.identifier %}
    {{ return(graph.nodes['model.' ~ project_name ~ '.' ~ name].config.meta.grifo) }}
{% endmacro %}
