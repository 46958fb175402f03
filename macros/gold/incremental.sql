{#
    The rows of a control or catalog table, once each. A killed run can write a row twice: the first copy counts.
    An incremental model gets only the rows that it lacks, however late they come. The rows of one commit share a
    stamp, so counting by stamp finds the few commits worth reading.
#}
{% macro first_copies(relation, id='record_id') -%}
(
    select
        written.*,
        row_number() over (partition by written.{{ id }} order by written.load_date_utc) as copy_number
    from {{ relation }} as written
    {%- if grifo.adds_to_built() %}
    where written.load_date_utc in (
        select incomplete.load_date_utc from (
            select load_date_utc, count(*) as stamped from {{ relation }} group by load_date_utc
            except
            select load_date_utc, count(*) as stamped from {{ this }} group by load_date_utc
        ) as incomplete
    )
    and not exists (
        select 1 from {{ this }} as kept
        where kept.{{ id }} = written.{{ id }} and kept.load_date_utc <= written.load_date_utc
    )
    {%- endif %}
) as copies
where copy_number = 1
{%- endmacro %}


{#
    True for a row that an incremental fact must take: one past the watermark, or one that the fact lacks.
    A watermark alone would lose rows, because a commit, or Fabric's sync of it, can arrive after a later one.
#}
{% macro is_new(rows, key, follows_renames=false) -%}
    {%- if grifo.adds_to_built() -%}
    (
        {{ rows }}.load_date_utc > (select max(built.load_date_utc) from {{ this }} as built)
        or not exists (
            select 1 from {{ this }} as built
            where built.{{ key }} = {{ rows }}.{{ key }} and built.load_date_utc = {{ rows }}.load_date_utc
                {%- if follows_renames %} and built.entity_key = {{ grifo.entity_key(rows ~ '.current_entity_id') }}{% endif %}
        )
    )
    {%- else -%}
    1 = 1
    {%- endif -%}
{%- endmacro %}


{# As `is_incremental`, but false for a table that lacks a declared column: all its rows are then replaced. #}
{% macro adds_to_built() %}
    {% if not model.get('columns') or not is_incremental() %}
        {{ return(is_incremental()) }}
    {% endif %}
    {% set built = adapter.get_columns_in_relation(this) | map(attribute='name') | list %}
    {{ return(model.columns | reject('in', built) | list == []) }}
{% endmacro %}


{# The incremental strategy `replace_rows`: dbt's delete+insert, in one transaction on Fabric too. #}
{% macro get_incremental_replace_rows_sql(arg_dict) %}
    {%- set target, new_rows, key = arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key -%}
    {%- set columns = get_quoted_csv(arg_dict.dest_columns | map(attribute='name')) -%}
    {%- set delete -%}
        delete from {{ target }} where exists (
            select 1 from {{ new_rows }} as new_rows
            where new_rows.{{ key }} = {{ target }}.{{ key }}
        )
    {%- endset -%}
    {%- set insert -%}
        insert into {{ target }} ({{ columns }}) select {{ columns }} from {{ new_rows }}
    {%- endset -%}
    {{ grifo.atomically([delete, insert]) }}
{% endmacro %}
