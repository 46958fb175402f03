-- Which YAML changes came in the week before this quarantine spike, and what was the rate after?
-- Every day on which an entity had a batch held is listed; the rates show which of them were spikes.
with batches as (
    select
        loads.entity_key,
        loads.batch_id,
        cast(min(loads.started_at) as date) as load_date,
        max({{ grifo.flag("loads.status = 'quarantined'") }}) as was_held
    from {{ ref('fct_loads') }} as loads
    where
        loads.batch_id is not null
        and loads.entity_key in (select held.entity_key from {{ ref('fct_quarantine') }} as held)
    group by loads.entity_key, loads.batch_id
),

daily as (
    select
        entity_key,
        load_date,
        count(*) as batch_count,
        sum(was_held) as held_count
    from batches
    group by entity_key, load_date
),

spikes as (
    select
        spike.entity_key,
        spike.load_date as spike_date,
        spike.held_count,
        {%- for name, side in [('before', '<'), ('on_day', '='), ('after', '>')] %}
            {%- set is_on_side = 'nearby.load_date ' ~ side ~ ' spike.load_date' %}
            {{ grifo.ratio(
                'sum(case when ' ~ is_on_side ~ ' then nearby.held_count end)',
                'sum(case when ' ~ is_on_side ~ ' then nearby.batch_count end)'
            ) }} as hold_rate_{{ name }},
        {%- endfor %}
        spike.batch_count
    from daily as spike
    inner join daily as nearby
        on
            spike.entity_key = nearby.entity_key
            and abs({{ grifo.elapsed('day', 'spike.load_date', 'nearby.load_date') }}) <= 7
    where spike.held_count > 0
    group by spike.entity_key, spike.load_date, spike.held_count, spike.batch_count
)

select
    entities.entity_id,
    spikes.spike_date,
    spikes.held_count,
    spikes.batch_count,
    spikes.hold_rate_before,
    spikes.hold_rate_on_day,
    spikes.hold_rate_after,
    changes.record_id as change_id,
    changes.key_path,
    changes.old_value,
    changes.new_value,
    changes.author,
    changes.committed_at,
    changes.commit_hash
from spikes
inner join {{ ref('dim_entities') }} as entities on spikes.entity_key = entities.entity_key
left join {{ ref('stg_catalog__yaml_changes') }} as changes
    on
        lower(entities.config_file) = lower(changes.config_file)
        and (changes.entity_id is null or {{ grifo.entity_key('changes.entity_id') }} = spikes.entity_key)
        and {{ grifo.elapsed('day', 'changes.committed_at', 'spikes.spike_date') }} between 0 and 7
