{#
    Every Bronze row is in Silver, among the rejects or superseded, and in only one of them. The test decides that
    afresh from all of Bronze, and returns the batches for which the two tables hold other rows.
#}
{% test reconciles_with_bronze(model, bronze, rejects) %}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
        {%- set plan = grifo.silver_plan(bronze, grifo.contract_of(bronze)) -%}
        {%- set ledger = [
            ('silver', 1, '(' ~ grifo.newest_rows(plan, grifo.candidates(plan)) ~ ')'),
            ('silver', -1, model),
            ('rejects', 1, '(' ~ grifo.rejected_rows(plan) ~ ')'),
            ('rejects', -1, rejects),
        ] -%}
select destination, _batch_id, sum(weight) as missing_rows
from (
        {%- for destination, weight, rows in ledger %}
    select '{{ destination }}' as destination, {{ weight }} as weight, _batch_id, _row_number from {{ rows }} as counted
    {{ 'union all' if not loop.last }}
        {%- endfor %}
) as entries
group by destination, _batch_id
having sum(weight) <> 0 or sum(weight * _row_number) <> 0
    {%- endif -%}
{% endtest %}
