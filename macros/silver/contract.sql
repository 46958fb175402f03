{#
    The settings that the macros in a Silver model read. During a build, they are the materialization's plan.
    For `dbt compile`, `dbt show` and sqlfluff, they describe a full build from a lake that matches the contract.
#}
{% macro silver_build() %}
    {{ return(model.get('grifo_build') or grifo.full_build(model)) }}
{% endmacro %}


{# The same for a test, of the model that it is attached to. #}
{% macro tested_build() %}
    {{ return(grifo.full_build(graph.nodes[model.attached_node])) }}
{% endmacro %}


{#
    `node` is a Silver model, which has the contract in its YAML, or the rejects, history or spans of one.
    `stored_types` has the type of each Bronze column. `suspects` are those that the audit took for personal data.
#}
{% macro full_build(node, stored_types=none, suspects=[]) %}
    {% set bronze = source(*node.sources[0]) %}
    {% set own_contract = node.config.get('meta', {}).get('grifo') %}
    {% set history = node.config.get('meta', {}).get('grifo_history') %}
    {% set is_rejects = not own_contract and not history %}
    {% set main_model = 'model.' ~ node.package_name ~ '.' ~ node.sources[0] | join('__') %}
    {% set contract = own_contract or graph.nodes[main_model].config.meta.grifo %}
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
        'renamed_from': (node if own_contract else graph.nodes[main_model]).config.meta.get('grifo_renamed_from'),
        'stored_types': stored_types,
        'is_rejects': is_rejects,
        'history': history,
        'marks_answers': is_rejects and key and contract.mode != 'snapshot' and not contract.get('parent'),
        'has_deletions': 'deletes' in contract and not is_rejects,
        'is_hashed': contract.columns | selectattr('silver', 'eq', 'hash') | list != [],
        'key': key,
        'cursor': cursor,
        'read': contract.columns | selectattr('name', 'in', kept + key) | list,
        'shown': [] if history == 'spans' else shown,
        'withheld': withheld,
        'is_key_shown': key | reject('in', shown) | list == [],
        'is_cursor_shown': is_cursor_shown,
        'definition_hash': '',
        'is_incremental': false,
        'after_publish_seq': 0,
        'reads_keys_again': false,
        'new_columns': {},
    }) }}
{% endmacro %}


{# The columns of Bronze that `grifo trace` follows. `_rescued` stays behind, since it can hold any column's value. #}
{% macro bronze_lineage() %}
    {{ return([
        '_run_id', '_batch_id', '_batch_seq', '_publish_seq', '_generation', '_snapshot_date', '_load_date_utc',
        '_raw_file', '_source_key', '_row_number'
    ]) }}
{% endmacro %}
