{#
    Compares a whole Silver table, or its rejects, with the journal's row counts.
    It returns each batch with too many rows or too few, and batch 0 if the table is not as its last build left it.
    Its only parent is the model, or selecting a source would select it too.
#}
{% test reconciles_with_bronze(model) %}
    {%- if execute -%}
        {%- set build = grifo.tested_build() -%}
{{ grifo.unreconciled_batches(build, model) }}
union all
select 0 as batch_seq, built.found_rows, logged.row_count as fewest_rows, logged.row_count as most_rows
from (select {{ grifo.big_count() }} as found_rows from {{ model }} as built) as built
cross join ({{ grifo.last_build_sql(model) }}) as logged
cross join (
    select
        coalesce(sum({{ grifo.fingerprint(build) }}), 0) as fingerprint,
        coalesce(sum(row_count), 0) as landed_rows,
        max(publish_seq) as publish_seq
    from ({{ grifo.deliveries(build.bronze) }}) as published
) as journal
where
    built.found_rows <> logged.row_count
    or logged.fingerprint <> journal.fingerprint
    or (select {{ grifo.big_count() }} from {{ build.bronze }} as bronze where bronze._publish_seq <= journal.publish_seq)
    <> journal.landed_rows
    {%- endif -%}
{% endtest %}
