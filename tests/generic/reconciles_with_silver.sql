{#
    Returns each version that overlaps the next, and each current row that the history and its Silver table do not
    share. The two are compared only if they were built from the same batches.
#}
{% test reconciles_with_silver(model) %}
    {%- if execute -%}
        {%- set silver = grifo.silver_of_tested_history() -%}
select _batch_id, _row_number, 'overlaps' as fault
from (
    select *, lead(_valid_from) over (partition by _key order by _valid_from) as next_from from {{ model }} as history
) as versions
where _valid_to <= _valid_from or _key is not null and coalesce(_valid_to, '9999-12-31') > next_from
union all
select _batch_id, _row_number, 'differs from Silver' as fault
from (
    select _batch_id, _source_key, _raw_file, _row_number, 1 as balance from {{ model }} as history where _is_current = 1
    union all
    select _batch_id, _source_key, _raw_file, _row_number, -1 as balance from {{ silver }} as silver
) as current_rows
where exists (
    select 1 from ({{ grifo.last_build_sql(model) }}) as of_history
    inner join ({{ grifo.last_build_sql(silver) }}) as of_silver on of_history.fingerprint = of_silver.fingerprint
)
group by _batch_id, _source_key, _raw_file, _row_number
having sum(balance) <> 0
    {%- endif -%}
{% endtest %}
