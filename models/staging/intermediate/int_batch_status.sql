-- A batch can be retracted and released again, each time with a new `publish_seq`.
with events as ( -- noqa: disable=LT09,AL03
    select distinct batch_id, 'published' as step, publish_seq from {{ source('control', 'publications') }}
    union all
    select batch_id, 'retracted', null from {{ ref('stg_control__corrections') }}
    where action = 'retract'
    union all
    select batch_id, status, null from {{ ref('stg_control__quarantine') }}
    union all
    select batch_id, 'failed', null from {{ ref('stg_control__findings') }}
    where action = 'fail' and batch_id is not null
),

counts as ( -- noqa: enable=LT09,AL03
    select
        {%- for event in ['published', 'retracted', 'discarded', 'released', 'held'] %}
            sum({{ grifo.flag("step = '" ~ event ~ "'") }}) as {{ event }}_count,
        {%- endfor %}
        batch_id
    from events
    group by batch_id
)

select
    batch_id,
    case
        when published_count > retracted_count then 'published'
        when discarded_count > 0 then 'discarded'
        when retracted_count > 0 then 'retracted'
        when held_count > 0 and released_count = 0 then 'held'
        else 'failed'
    end as status
from counts
