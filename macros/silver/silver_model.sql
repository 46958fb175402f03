{#
    The body of a generated Silver model. It reads forward on `_publish_seq` and merges, and replaces the table
    when rows already in it have lost their place.
#}
{% macro silver_model(bronze) %}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
        {%- set plan = grifo.silver_plan(bronze, model.config.meta.grifo) -%}
        {%- do grifo.check_plan(plan) -%}
        {%- set is_merged = is_incremental() and not grifo.needs_rebuild(plan) -%}
{{ '' if is_merged else grifo.rebuild_marker() }}
select
    {{ grifo.shown_columns(plan) | join(',\n    ') }},
        {%- if plan.key %}
    {{ '_key' if plan.is_key_shown else 'cast(null as varchar(32))' }} as _key,
    {{ '_cursor' if plan.is_cursor_shown else '_snapshot_date' }} as _cursor,
        {%- endif %}
    {{ grifo.definition_sql(plan) }} as _definition
from (
{{ grifo.newest_rows(plan, grifo.rows_to_merge(plan) if is_merged else grifo.candidates(plan)) }}
) as silver_rows
    {%- endif -%}
{% endmacro %}


{# The body of a generated rejects model: the rows of current files that break the contract. #}
{% macro silver_rejects(bronze) %}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
        {%- set plan = grifo.silver_plan(bronze, grifo.contract_of(bronze)) -%}
select
    _violations,
    {{ grifo.shown_columns(plan) | join(',\n    ') }}
from (
{{ grifo.rejected_rows(plan) }}
) as rejected_rows
    {%- endif -%}
{% endmacro %}


{# Newly published rows, with the rows that they compete with: a batch released late can be the older one. #}
{% macro rows_to_merge(plan) -%}
    {%- set is_unread = '_publish_seq > (select coalesce(max(built._publish_seq), 0) from ' ~ this ~ ' as built)' -%}
    {#- A new snapshot replaces the table, so it is never merged. -#}
    {%- set is_new = '1 = 0' if plan.mode == 'snapshot' else is_unread ~ ' and _age = 1 and _violations is null' -%}
    {%- set new_rows = '(' ~ grifo.shaped_rows(plan, is_new) ~ ') as new_rows' -%}
    {%- set columns = (grifo.shown_columns(plan) + (['_key', '_cursor'] if plan.key else [])) | join(', ') -%}
select {{ columns }} from {{ new_rows }}
    {%- if plan.key %}
union all
select {{ columns }} from {{ this }}
where _key in (select new_rows._key from {{ new_rows }})
    {%- endif -%}
{%- endmacro %}


{# Changes with the model's columns, their types and clean-ups, and the hash key. #}
{% macro definition_sql(plan) -%}
    {%- set definition = grifo.text(plan.definition) -%}
    cast(left({{ grifo.keyed_hash(definition) if plan.is_hashed else definition }}, 16) as varchar(16))
{%- endmacro %}


{% macro check_plan(plan) %}
    {% for column in plan.columns.values() if column.is_withheld and flags.WHICH in ('build', 'run') %}
        {% do log(
            plan.entity ~ ': ' ~ column.name ~ ' seems to hold personal data, so it is left out of Silver. '
            ~ 'Give it a security.classification tag, or `silver: keep` or `silver: hash`.', info=true
        ) %}
    {% endfor %}
    {% set key_length = 'select len(' ~ grifo.hash_key() ~ ') as key_length' %}
    {% if plan.is_hashed and plan.last_published and not run_query(key_length)[0][0] %}
        {% do exceptions.raise_compiler_error(
            plan.entity ~ ' has a column with `silver: hash`, and there is no key. Set GRIFO_HASH_KEY to a long random '
            ~ 'secret or, on Fabric, put it in the table grifo_private.hash_key.'
        ) %}
    {% endif %}
{% endmacro %}
