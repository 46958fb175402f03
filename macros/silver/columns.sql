{# A column's value in Silver: trimmed, cased, mapped and then hashed, as far as its YAML asks. #}
{% macro column_sql(column, treatment, is_stored) %}
    {% set declared = column.get('type') %}
    {% set clean = column.get('clean', {}) %}
    {% set value = adapter.quote(column.name) if is_stored else 'cast(null as ' ~ grifo.engine_type(declared) ~ ')' %}
    {% set value = grifo.as_text(value, declared) if clean or treatment == 'hash' else value %}
    {% set value = 'trim(' ~ value ~ ')' if clean.get('trim') else value %}
    {% set value = clean.case ~ '(' ~ value ~ ')' if clean.get('case') else value %}
    {% if clean.get('map') %}
        {% set value -%}
            case {{ value }}
            {%- for old, new in clean.map.items() %} when {{ grifo.text(old) }} then {{ grifo.text(new) }}{% endfor %}
            else {{ value }} end
        {%- endset %}
    {% endif %}
    {{ return(grifo.keyed_hash(value) if treatment == 'hash' else value) }}
{% endmacro %}


{# One text for a key of any width, because a merge cannot match on a part that is null. #}
{% macro key_sql(plan) %}
    {% set parts = [] %}
    {% for name in plan.key %}
        {% set text = grifo.as_text(plan.columns[name].sql, plan.columns[name].get('type')) %}
        {% set part -%}
            case when {{ text }} is null then '-' else concat('+', replace({{ text }}, '|', '||')) end
        {%- endset %}
        {% do parts.append(part) %}
    {% endfor %}
    {{ return(dbt.hash("concat(" ~ parts | join(", '|', ") ~ ", '|')") | trim) }}
{% endmacro %}


{# The contract's columns and Bronze's lineage. `_rescued` stays behind, since it can hold any column's value. #}
{% macro shown_columns(plan) %}
    {% set names = [] %}
    {% for column in plan.kept %}
        {% do names.append(adapter.quote(column.name)) %}
    {% endfor %}
    {{ return(names + grifo.lineage_columns()) }}
{% endmacro %}


{% macro lineage_columns() %}
    {{ return([
        '_run_id', '_batch_id', '_batch_seq', '_publish_seq', '_generation', '_snapshot_date', '_load_date_utc',
        '_raw_file', '_source_key', '_row_number'
    ]) }}
{% endmacro %}
