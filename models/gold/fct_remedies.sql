with findings as (
    select
        statuses.*,
        found.observed,
        entities.entity_id,
        entities.load_mode,
        coalesce(batches.status, case when statuses.is_open = 1 and statuses.batch_id is null then 'entity' end)
            as situation,
        -- Without it, the rows of a batch that is given up would stay behind the cursor for good.
        case
            when statuses.check_name = 'deleted_share' or entities.source_type = 'kafka' then ''
            when entities.load_mode in ('delta', 'sync') then ' --refetch'
            else ''
        end as refetch
    from {{ ref('fct_finding_status') }} as statuses
    inner join {{ ref('fct_findings') }} as found on statuses.finding_id = found.finding_id
    inner join {{ ref('dim_entities') }} as entities on statuses.entity_key = entities.entity_key
    left join {{ ref('int_batch_status') }} as batches on statuses.batch_id = batches.batch_id
),

offers as (
    select
        findings.*,
        -- Once a commit has answered the finding, only the recheck is left to do.
        case
            when findings.closed_by = 'commit' and remedies.command like '% recheck %' then 0 else remedies.place
        end as place,
        remedies.command,
        remedies.purpose,
        row_number() over (partition by findings.finding_id, remedies.command order by remedies.place) as wording
    from findings
    cross join {{ ref('grifo_remedies') }} as remedies
    where
        findings.finding_type = coalesce(remedies.topic, findings.finding_type)
        and coalesce(findings.check_name, '') like coalesce(remedies.check_name, '%')
        and (
            remedies.situation is null
            or remedies.situation = findings.situation
            or (remedies.situation = 'standing' and (findings.is_open = 1 or findings.situation in ('held', 'failed')))
            or (remedies.situation = 'open' and findings.is_open = 1 and findings.situation in ('published', 'entity'))
        )
        and (
            remedies.needs is null
            or (remedies.needs = 'batch' and findings.batch_id is not null)
            or (remedies.needs = 'column' and findings.column_name is not null)
            or (remedies.needs = 'measure' and findings.observed is not null)
            or (remedies.needs = 'cursor' and findings.load_mode = 'delta')
        )
        -- No edit can name a masked column.
        and (
            remedies.command not like 'grifo propose %'
            or (coalesce(findings.closed_by, '') <> 'commit' and left(concat(findings.column_name, ''), 7) <> '_masked')
        )
),

filled as (
    select
        *,
        replace(
            replace(
                replace(replace(command, '{finding}', finding_id), '{incident}', incident_id), '{refetch}', refetch
            ),
            '{batch}', coalesce(batch_id, '')
        ) as with_ids
    from offers
    where wording = 1
),

remedies as (
    select
        filled.finding_id,
        filled.entity_key,
        filled.country_key,
        row_number() over (partition by filled.finding_id order by filled.place, filled.command) as remedy_number,
        {{ grifo.whole_command('filled.with_ids', 'filled.entity_id', 'build.environment') }} as command,
        filled.purpose,
        {{ grifo.flag('filled.place < 90') }} as is_action
    from filled
    cross join {{ ref('dim_build') }} as build
)

{{ grifo.select_contract('remedies') }}
