{% macro rebuild_marker() %}
    {{ return('-- Rebuilt from all of Bronze.') }}
{% endmacro %}


{#
    Overrides dbt's own, so that a Silver model can ask for its table to be replaced.
    The answer is read from the compiled SQL: asking the lake twice could give a full refresh only the new rows.
#}
{% macro should_full_refresh() %}
    {% set opening_comments = (model.get('compiled_code') or '').partition('\nselect')[0] %}
    {{ return(grifo.rebuild_marker() in opening_comments or dbt.should_full_refresh()) }}
{% endmacro %}
