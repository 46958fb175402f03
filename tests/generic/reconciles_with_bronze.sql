{#
    Every Bronze row belongs in Silver, belongs among the rejects, or is superseded. This decides that afresh from all
    of Bronze, and returns the batches for which the model, or with `rejects` its rejects model, holds other rows.
#}
{% test reconciles_with_bronze(model, bronze, rejects=false) %}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
        {%- set plan = grifo.silver_plan(bronze, grifo.contract_of(bronze)) -%}
        {%- set expected = grifo.rejected_rows(plan) if rejects else grifo.newest_rows(plan, grifo.candidates(plan)) -%}
select _batch_id, sum(weight) as missing_rows
from (
    select 1 as weight, _batch_id, _row_number from ({{ expected }}) as expected
    union all
    select -1 as weight, _batch_id, _row_number from {{ model }}
) as entries
group by _batch_id
having sum(weight) <> 0 or sum(weight * _row_number) <> 0
    {%- endif -%}
{% endtest %}
