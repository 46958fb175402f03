-- How did an entity's batches fare in the week before a commit changed its YAML, and in the week after?
with commits as (
    select
        entity_key,
        country_key,
        date_key,
        commit_hash,
        committed_at,
        max(finding_id) as finding_id
    from {{ ref('fct_config_changes') }}
    where entity_key is not null and key_name is not null
    group by entity_key, country_key, date_key, commit_hash, committed_at
),

flagged as (
    select distinct batch_id from {{ ref('fct_findings') }}
    where event_type = 'finding'
),

batches as (
    select
        loads.entity_key,
        loads.batch_id,
        min(loads.started_at) as started_at,
        max({{ grifo.flag("loads.status = 'quarantined'") }}) as was_held,
        max({{ grifo.flag('flagged.batch_id is not null') }}) as was_flagged
    from {{ ref('fct_loads') }} as loads
    left join flagged on loads.batch_id = flagged.batch_id
    where loads.batch_id is not null
    group by loads.entity_key, loads.batch_id
),

effects as (
    select
        commits.entity_key,
        commits.country_key,
        commits.date_key,
        commits.commit_hash,
        commits.finding_id,
        {%- for side, comparison in [('before', '<'), ('after', '>=')] %}
            {%- set is_on_side = 'batches.started_at ' ~ comparison ~ ' commits.committed_at' %}
            sum({{ grifo.flag(is_on_side) }}) as batch_count_{{ side }},
            sum({{ grifo.flag(is_on_side ~ ' and batches.was_held = 1') }}) as held_count_{{ side }},
            sum({{ grifo.flag(is_on_side ~ ' and batches.was_flagged = 1') }}) as flagged_count_{{ side }},
        {%- endfor %}
        commits.committed_at
    from commits
    left join batches
        on
            commits.entity_key = batches.entity_key
            and batches.started_at >= {{ dbt.dateadd('day', -7, 'commits.committed_at') | trim }}
            and batches.started_at < {{ dbt.dateadd('day', 7, 'commits.committed_at') | trim }}
    group by
        commits.entity_key, commits.country_key, commits.date_key,
        commits.commit_hash, commits.finding_id, commits.committed_at
)

{{ grifo.select_contract('effects') }}
