{#
    Which Bronze rows belong in Silver. Each macro gives a select with no CTE, so that Fabric accepts it inside
    another, and inside a test.
#}

{# A batch whose control rows are still being written waits for the next build. #}
{% macro is_logged(plan, publish_seq) -%}
    {{ '1 = 1' if plan.last_published is none else publish_seq ~ ' <= ' ~ plan.last_published }}
{%- endmacro %}


{#
    One row per delivered file. `_age` is 1 for one that counts, and higher for one that a corrected file or a later
    snapshot has replaced. An empty file replaces too, and only control.publications knows of it.
#}
{% macro deliveries(plan) -%}
select
    _source_key as _delivered_key,
    _batch_seq as _delivered_seq,
    {%- if plan.mode == 'snapshot' %}
    dense_rank() over (order by _snapshot_date desc, _batch_seq desc) as _age
    {%- elif plan.mode == 'append' %}
    dense_rank() over (partition by _source_key order by _batch_seq desc) as _age
    {%- else %}
    1 as _age
    {%- endif %}
from (
    select distinct _source_key, _batch_seq, _snapshot_date from {{ plan.bronze }}
    where {{ grifo.is_logged(plan, '_publish_seq') }}
    union
    select source_key, batch_seq, snapshot_date from {{ source('control', 'publications') }}
    where row_count = 0 and {{ grifo.is_logged(plan, 'publish_seq') }}
        and {{ grifo.is_about(plan.bronze, plan.entity) }}
) as delivered
{%- endmacro %}


{# Bronze rows in Silver's shape. #}
{% macro shaped_rows(plan, condition) -%}
select
    {%- for column in plan.kept %}
    {{ column.sql }} as {{ adapter.quote(column.name) }},
    {%- endfor %}
    {{ grifo.lineage_columns() | join(', ') }},
    {%- if plan.key %}
    {{ grifo.key_sql(plan) }} as _key,
    {{ plan.cursor }} as _cursor,
    {%- endif %}
    _violations,
    _age
from {{ plan.bronze }}
inner join ({{ grifo.deliveries(plan) }}) as deliveries on _source_key = _delivered_key and _batch_seq = _delivered_seq
where {{ condition }}
{%- endmacro %}


{#
    The valid rows that may stand for their key. A key that the latest snapshot rejects is not deleted: it keeps its
    last valid row, provided that every snapshot since has had the key.
#}
{% macro candidates(plan) -%}
    {%- if plan.mode == 'snapshot' and plan.key -%}
select * from (
    select versions.*, dense_rank() over (partition by _key order by _age) as _appearance
    from (
        {{ grifo.shaped_rows(plan, '_age = 1') }}
        union all
        select * from ({{ grifo.shaped_rows(plan, '_age > 1') }}) as earlier
        where _key in (select rejected._key from ({{ grifo.rejected_rows(plan) }}) as rejected)
    ) as versions
) as appearances
where _violations is null and _appearance = _age
    {%- else -%}
{{ grifo.shaped_rows(plan, '_age = 1 and _violations is null') }}
    {%- endif -%}
{%- endmacro %}


{% macro rejected_rows(plan) -%}
    {{ grifo.shaped_rows(plan, '_age = 1 and _violations is not null') }}
{%- endmacro %}


{# The newest row of each key. Within a batch, files count in the order of their names: part-9 before part-10. #}
{% macro newest_rows(plan, rows) -%}
    {#- `_raw_file` is this, and then the file's own name. -#}
    {%- set before_name = ['Files/raw', plan.bronze.schema, plan.bronze.identifier, 'YYYY/MM/DD', '#' * 16] -%}
    {%- if plan.key -%}
select * from (
    select
        candidates.*,
        row_number() over (
            partition by _key
            order by
                _cursor desc, _batch_seq desc, len(_raw_file) desc,
                substring(_raw_file, {{ before_name | join('/') | length + 1 }}, 200) desc, _source_key desc, _row_number desc
        ) as _recency
    from ({{ rows }}) as candidates
) as ranked
where _recency = 1
    {%- else -%}
{{ rows }}
    {%- endif -%}
{%- endmacro %}
