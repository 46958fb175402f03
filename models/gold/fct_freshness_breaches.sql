-- Read from the gaps between publications, since an entity can be late and on time again between two runs.
with promises as (
    select
        {{ grifo.entity_key('current_entity_id') }} as entity_key,
        case when is_active = 1 then freshness_seconds end as freshness_seconds,
        valid_from,
        lead(valid_from) over (
            partition by {{ grifo.entity_key('current_entity_id') }} order by version_number, is_active
        ) as valid_to
    from {{ grifo.following_renames(ref('stg_catalog__entities'), 'valid_from') }} as followed
),

gaps as (
    select
        loads.entity_key,
        coalesce(
            lag(loads.ended_at) over (partition by loads.entity_key order by loads.ended_at), entities.first_seen_at
        ) as fresh_at,
        loads.ended_at
    from {{ ref('fct_loads') }} as loads
    inner join {{ ref('dim_entities') }} as entities on loads.entity_key = entities.entity_key
    where loads.status = 'published'
),

-- A gap is judged by each freshness that was declared while it lasted.
deadlines as (
    select
        gaps.entity_key,
        gaps.ended_at,
        promises.valid_to,
        greatest(
            promises.valid_from, {{ dbt.dateadd('second', 'promises.freshness_seconds', 'gaps.fresh_at') | trim }}
        ) as due_at
    from gaps
    inner join promises on gaps.entity_key = promises.entity_key
    where promises.freshness_seconds is not null
),

standing as (
    select
        entity_key,
        due_at
    from {{ ref('fct_entity_status') }}
    where is_late = 1
),

periods as (
    select
        deadlines.entity_key,
        min(deadlines.due_at) as due_at,
        deadlines.ended_at
    from deadlines
    left join standing on deadlines.entity_key = standing.entity_key
    where
        deadlines.due_at < deadlines.ended_at
        and deadlines.due_at < coalesce(deadlines.valid_to, deadlines.ended_at)
        -- After a retraction, the breach that stands takes in those that its batch had ended.
        and (standing.due_at is null or deadlines.ended_at <= standing.due_at)
    group by deadlines.entity_key, deadlines.ended_at
    union all
    select
        entity_key,
        due_at,
        null as ended_at
    from standing
),

breaches as (
    select
        periods.entity_key,
        entities.country_key,
        {{ grifo.date_key('periods.due_at') }} as date_key,
        periods.due_at,
        periods.ended_at,
        {{ grifo.elapsed('minute', 'periods.due_at', 'coalesce(periods.ended_at, ' ~ grifo.now() ~ ')') }}
            as late_minutes,
        max(findings.finding_id) as finding_id
    from periods
    inner join {{ ref('dim_entities') }} as entities on periods.entity_key = entities.entity_key
    left join {{ ref('fct_findings') }} as findings
        on
            periods.entity_key = findings.entity_key
            and findings.finding_type = 'freshness_breach'
            and findings.found_at between periods.due_at and coalesce(periods.ended_at, findings.found_at)
    group by periods.entity_key, entities.country_key, periods.due_at, periods.ended_at
)

{{ grifo.select_contract('breaches') }}
