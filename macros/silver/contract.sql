{# What the generated YAML says about the entity of a Silver model, of its rejects, or of a test on either. #}
{% macro silver_contract(bronze) %}
    {% set own = model.config.get('meta', {}).get('grifo') %}
    {% set name = 'model.' ~ project_name ~ '.' ~ bronze.schema ~ '__' ~ bronze.identifier %}
    {{ return(own or graph.nodes[name].config.meta.grifo) }}
{% endmacro %}


{#
    What the macros in a Silver model go by. While the materialization renders the model, that is its plan for this
    build. For `dbt compile`, `dbt show` and sqlfluff it is a full build from a lake that matches the contract.
#}
{% macro silver_build() %}
    {% if model.get('grifo_build') %}
        {{ return(model.grifo_build) }}
    {% endif %}
    {% set bronze = source(*model.sources[0]) %}
    {{ return(grifo.full_build(bronze, grifo.silver_contract(bronze), stored_types=none, suspects=[])) }}
{% endmacro %}


{# `stored_types` has the type of each Bronze column. `suspects` are those that the audit took for personal data. #}
{% macro full_build(bronze, contract, stored_types, suspects) %}
    {% set withheld = contract.columns | selectattr('name', 'in', suspects)
        | rejectattr('silver') | rejectattr('classified') | map(attribute='name') | list %}
    {% set kept = contract.columns | rejectattr('silver', 'eq', 'drop') | map(attribute='name') | list %}
    {% set shown = kept | reject('in', withheld) | list %}
    {% set key, cursor = contract.get('key', []), contract.get('cursor') %}
    {% set declared_cursor = contract.columns | selectattr('name', 'eq', cursor) | first %}
    {% set is_cursor_shown = cursor in shown and declared_cursor.silver != 'hash' if declared_cursor
        else cursor not in suspects %}
    {{ return({
        'bronze': bronze,
        'contract': contract,
        'stored_types': stored_types,
        'is_rejects': not model.config.get('meta', {}).get('grifo'),
        'is_hashed': contract.columns | selectattr('silver', 'eq', 'hash') | list != [],
        'key': key,
        'cursor': cursor,
        'read': contract.columns | selectattr('name', 'in', kept + key) | list,
        'shown': shown,
        'withheld': withheld,
        'is_key_shown': key | reject('in', shown) | list == [],
        'is_cursor_shown': is_cursor_shown,
        'definition_hash': '',
        'is_incremental': false,
        'after_publish_seq': 0,
    }) }}
{% endmacro %}


{# The columns of Bronze that `grifo trace` follows. `_rescued` stays behind, since it can hold any column's value. #}
{% macro bronze_lineage() %}
    {{ return([
        '_run_id', '_batch_id', '_batch_seq', '_publish_seq', '_generation', '_snapshot_date', '_load_date_utc',
        '_raw_file', '_source_key', '_row_number'
    ]) }}
{% endmacro %}
