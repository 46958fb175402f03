{#
    One row for each text column of these models that holds something personal: its name and a count, never a value.
    The condition is not a `where`, which the engine would run on every row instead of on each distinct value.
#}
{% macro personal_text(nodes) -%}
    {%- set value_count = 'sum(' ~ grifo.flag(grifo.looks_personal('text_value')) ~ ')' -%}
select model_name, column_name, {{ value_count }} as value_count
from (
    select '' as model_name, '' as column_name, '' as text_value
    {%- for node in nodes %}
    {%- for column in node.columns.values() if modules.re.search('(?i)char|text|string', column.data_type or '') %}
    union all
    select distinct {{ grifo.text(node.name) }}, {{ grifo.text(column.name) }}, {{ adapter.quote(column.name) }}
    from {{ node.relation_name }}
    {%- endfor %}
    {%- endfor %}
) as gold_text
group by model_name, column_name
having {{ value_count }} > 0
{%- endmacro %}


{#
    A test in this package cannot depend on a model that a project adds to Gold, so it could run before that model.
    This hook runs after everything, and scans the added models that the run built or tested.
#}
{% macro scan_added_gold_models(results) %}
    {% if execute and flags.WHICH in ('build', 'run', 'test') %}
        {% set scanned = graph.nodes.get('test.grifo.gold_holds_no_personal_text', {}).get('depends_on', {}).nodes %}
        {% set ran = results | map(attribute='node.unique_id') | list %}
        {% set added = [] %}
        {% for node in grifo.gold_nodes() if node.unique_id not in scanned %}
            {% set is_due = node.unique_id in ran or 'test.grifo.gold_holds_no_personal_text' in ran %}
            {% if is_due and adapter.get_relation(node.database, node.schema, node.alias) %}
                {% do added.append(node) %}
            {% endif %}
        {% endfor %}
        {% set places = [] %}
        {% for row in (run_query(grifo.personal_text(added)) if added else []) %}
            {% do places.append(grifo.gold_schema() ~ '.' ~ row[0] ~ '.' ~ row[1]) %}
        {% endfor %}
        {% if places %}
            {% do exceptions.raise_compiler_error(
                'Text that looks personal is in ' ~ places | join(', ') ~ '. Take it out of Gold, and build again.'
            ) %}
        {% endif %}
    {% endif %}
{% endmacro %}


{# For a name from a source's header or from git history. Nobody can correct it, so it must not fail every build. #}
{% macro masked_if_personal(text) -%}
    case when {{ grifo.looks_personal(text) }} then '_masked' else {{ text }} end
{%- endmacro %}
