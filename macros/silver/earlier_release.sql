{#
    For the files that Grifo 0.1 wrote. `grifo generate` replaces its models, but a project may have copied one, and
    its macros/grifo.sql stays as it is.
#}

{% macro should_full_refresh() %}
    {{ return(dbt.should_full_refresh()) }}
{% endmacro %}


{% macro silver_model(bronze) %}
    {%- do config(materialized='grifo_silver') -%}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
        {%- set build = grifo.silver_build() -%}
        {%- set is_snapshot = build.contract.mode == 'snapshot' -%}
{{ grifo.cleaned_steps(bronze) }},
        {%- if build.key %}
keyed as (select *, {{ grifo.row_key(build.key) }} as _key from cleaned {{ 'where _violations is null' if not is_snapshot }}),
candidates as (select * from keyed {{ grifo.union_rows_in_silver('keyed') }}),
versions as (
    select
        *,
        dense_rank() over (partition by _key order by _age) as _appearance,
        max(_future_batch_seq) over (partition by _key) as _last_future_batch_seq
    from candidates
),
ranked as (
    select *, row_number() over (
        partition by _key
        order by
            sign(_batch_seq - _last_future_batch_seq) desc, _cursor_time desc, _cursor_number desc,
            _batch_order desc, _file_number desc, _row_number desc
    ) as _recency
    from versions
    where _violations is null {{ 'and _appearance = _age' if is_snapshot }}
),
kept as (select * from ranked where _recency = 1)
        {%- else %}
kept as (select * from cleaned where _violations is null)
        {%- endif %}
{{ grifo.select_silver('kept') }}
    {%- endif -%}
{% endmacro %}


{% macro silver_rejects(bronze) %}
    {%- do config(materialized='grifo_silver') -%}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
{{ grifo.cleaned_steps(bronze) }},
rejected as (select * from cleaned where _violations is not null)
{{ grifo.select_silver('rejected') }}
    {%- endif -%}
{% endmacro %}


{# Those models have their clean-ups in the contract. #}
{% macro cleaned_steps(bronze) -%}
with delivered as ({{ grifo.delivered_rows(bronze) }}),
cleaned as (
    select
        {%- for column in grifo.silver_build().read %}
            {%- set clean, is_hashed = column.get('clean', {}), column.get('silver') == 'hash' %}
            {%- set value = adapter.quote(column.name) %}
            {%- set value = grifo.as_text(value, column.get('type')) if clean or is_hashed else value %}
            {%- set value = 'trim(' ~ value ~ ')' if clean.get('trim') else value %}
            {%- set value = clean.case ~ '(' ~ value ~ ')' if clean.get('case') else value %}
            {%- set mapped -%}
                case {{ value }}
                {%- for old, new in clean.get('map', {}).items() %} when {{ grifo.text(old) }} then {{ grifo.text(new) }}{% endfor %}
                else {{ value }} end
            {%- endset %}
            {%- set value = mapped if clean.get('map') else value %}
        {{ grifo.keyed_hash(value) if is_hashed else value }} as {{ adapter.quote(column.name) }},
        {%- endfor %}
        {{ grifo.lineage_and_order() }}
    from delivered
)
{%- endmacro %}
