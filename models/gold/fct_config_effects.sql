-- How did an entity's batches fare in the week before its loads began to run a commit, and in the week after?
with commits as (
    select
        entity_key,
        max(country_key) as country_key,
        date_key,
        commit_hash,
        commit_number,
        committed_at,
        max(finding_id) as finding_id
    from {{ ref('fct_config_changes') }}
    where entity_key is not null and key_name is not null
    group by entity_key, date_key, commit_hash, commit_number, committed_at
),

numbered as (
    select distinct
        commit_hash,
        commit_number
    from {{ ref('fct_config_changes') }}
),

deployed as (
    select
        commit_hash,
        min(deployed_at) as deployed_at
    from {{ ref('stg_catalog__config_files') }}
    group by commit_hash
),

flagged as (
    select distinct batch_id from {{ ref('fct_findings') }}
    where event_type = 'finding'
),

-- A commit that changed no YAML has no number. It holds what was committed before it was deployed, or else run.
loads as (
    select
        attempts.entity_key,
        attempts.batch_id,
        attempts.status,
        attempts.started_at,
        numbered.commit_number,
        coalesce(deployed.deployed_at, attempts.started_at) as known_at,
        {{ grifo.flag('flagged.batch_id is not null') }} as was_flagged,
        max({{ grifo.flag("attempts.status = 'quarantined'") }}) over (partition by attempts.batch_id) as was_held,
        row_number() over (partition by attempts.batch_id order by attempts.started_at) as attempt_number
    from {{ ref('fct_loads') }} as attempts
    left join numbered on attempts.commit_hash = numbered.commit_hash
    left join deployed on attempts.commit_hash = deployed.commit_hash
    left join flagged on attempts.batch_id = flagged.batch_id
    where attempts.activity = 'load' and attempts.status <> 'skipped'
),

paired as (
    select
        commits.*,
        loads.started_at,
        loads.was_held,
        loads.was_flagged,
        {{ grifo.flag('loads.batch_id is not null and loads.attempt_number = 1') }} as is_new_batch,
        case
            when loads.commit_number >= commits.commit_number then 1
            when loads.commit_number is null and loads.known_at >= commits.committed_at then 1
            else 0
        end as ran_it
    from commits
    left join loads on commits.entity_key = loads.entity_key
),

started as (
    select
        *,
        min(case when ran_it = 1 then started_at end) over (partition by entity_key, commit_hash) as first_run_at
    from paired
),

{%- set days_after = grifo.elapsed('day', 'coalesce(first_run_at, committed_at)', 'started_at') %}

effects as (
    select
        entity_key,
        country_key,
        date_key,
        commit_hash,
        finding_id,
        {%- for side, condition in [
            ('before', 'ran_it = 0 and ' ~ days_after ~ ' between -7 and 0'),
            ('after', 'ran_it = 1 and ' ~ days_after ~ ' < 7'),
        ] %}
            sum(case when {{ condition }} then is_new_batch else 0 end) as batch_count_{{ side }},
            sum(case when {{ condition }} then is_new_batch * was_held else 0 end) as held_count_{{ side }},
            sum(case when {{ condition }} then is_new_batch * was_flagged else 0 end) as flagged_count_{{ side }},
        {%- endfor %}
        committed_at,
        first_run_at
    from started
    group by entity_key, country_key, date_key, commit_hash, finding_id, committed_at, first_run_at
)

{{ grifo.select_contract('effects') }}
