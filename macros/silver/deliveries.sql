{% macro deliveries(bronze) -%}
    {%- set is_its_own = "bronze_table = '" ~ bronze.schema ~ '.' ~ bronze.identifier ~ "'" -%}
    {{ grifo.latest_deliveries(source('control', 'deliveries'), is_its_own) }}
{%- endmacro %}


{# The files that a build reads. `age` is 1 for the newest batch among them. #}
{% macro deliveries_to_read(build) -%}
    {%- set after = 0 if grifo.reads_old_deletions(build) or build.reads_keys_again else build.after_publish_seq -%}
    select *, dense_rank() over (order by batch_order desc) as age
        {{- ', ' ~ grifo.delivered_at() ~ ' as delivered_at' if build.history }}
    from ({{ grifo.deliveries(build.bronze) }}) as published
    where {{ grifo.counts_for(build) }} and publish_seq > {{ after }}
        {{- ' and publish_seq <= ' ~ build.publish_seq if 'publish_seq' in build }}
{%- endmacro %}


{# True for a delivery whose rows may be in this model. #}
{% macro counts_for(build) -%}
    (status in ('current'{{ ", 'fallback'" if build.key and not build.is_rejects }}{{ ", 'deletions'" if build.has_deletions }})
    {{- " or status = 'superseded'" if build.history and build.contract.mode == 'snapshot' }}
    {{- ' or replaced_at > ' ~ grifo.delivered_at() if build.history }})
{%- endmacro %}


{# Deleted rows are not in Silver. A build reads them again, so that a late older row cannot bring a key back. #}
{% macro reads_old_deletions(build) %}
    {{ return(build.is_incremental and not build.history and build.has_deletions and build.contract.deletes == 'when') }}
{% endmacro %}


{% macro is_from_delivery(rows) -%}
    {{ rows }}._batch_seq = deliveries.batch_seq
    and {{ rows }}._source_key = deliveries.source_key
    and {{ dbt.hash(rows ~ '._raw_file') | trim }} = deliveries.file_key
{%- endmacro %}


{#
    Returns each batch that has too many or too few rows in `rows`, by the journal's counts. It does not use the
    model's SQL. The expected count is a range for a batch that is partly superseded, for a child, and for an entity
    with a key. With no cursor and no deletions, the newest batch must give at least one row.
#}
{% macro unreconciled_batches(build, rows) -%}
    {%- set is_deduplicated = build.key and not build.is_rejects -%}
    {%- set wanted = 'invalid_rows' if build.is_rejects else 'landed_rows - invalid_rows' -%}
select batch_seq, sum(found_rows) as found_rows, sum(fewest_rows) as fewest_rows, sum(most_rows) as most_rows
from (
    select _batch_seq as batch_seq, {{ grifo.big_count() }} as found_rows, 0 as fewest_rows, 0 as most_rows
    from {{ rows }} as built
    {%- if build.is_incremental %}
    where _publish_seq > {{ build.after_publish_seq }}
    {%- endif %}
    group by _batch_seq
    union all
    select
        batch_seq,
        0 as found_rows,
        {%- if build.contract.get('parent') or is_deduplicated and (build.cursor or build.has_deletions) %}
        0 as fewest_rows,
        {%- elif not is_deduplicated %}
        greatest({{ wanted }} - (landed_rows - counted_rows), 0) as fewest_rows,
        {%- else %}
        {{ grifo.flag('age = 1 and counted_rows > invalid_rows') }} as fewest_rows,
        {%- endif %}
        least({{ wanted }}, counted_rows) as most_rows
    from (
        select
            batch_seq,
            max(publish_seq) as publish_seq,
            row_number() over (order by max(batch_order) desc) as age,
            sum(row_count) as landed_rows,
            sum(case when {{ grifo.counts_for(build) }} then row_count else 0 end) as counted_rows,
            max(batch_invalid_count) as invalid_rows
        from ({{ grifo.deliveries(build.bronze) }}) as published
        {{ 'where publish_seq <= ' ~ build.publish_seq if 'publish_seq' in build }}
        group by batch_seq
    ) as batches
    where publish_seq > {{ build.after_publish_seq }}
) as counts
group by batch_seq
having sum(found_rows) not between sum(fewest_rows) and sum(most_rows)
{%- endmacro %}
