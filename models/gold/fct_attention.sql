-- What needs a person now. Each row says what will clear it, so the list can be brought to zero.
with findings as (
    select * from {{ ref('fct_finding_status') }}
),

statuses as (
    select * from {{ ref('fct_entity_status') }}
),

failures as (
    select
        failed.*,
        findings.finding_id,
        coalesce(findings.found_at, failed.ended_at) as since_at,
        row_number() over (
            partition by failed.load_id order by findings.found_at desc, findings.finding_id asc
        ) as recency
    from {{ ref('int_standing_failures') }} as failed
    left join findings
        on
            failed.entity_key = findings.entity_key
            and failed.error_code = findings.check_name
            and coalesce(failed.batch_id, '') = coalesce(findings.batch_id, '')
),

causes as (
    select
        batch_id,
        finding_id,
        runbook_ref,
        row_number() over (partition by batch_id order by found_at, finding_id) as place
    from findings
    where severity = 'error' and coalesce(closed_by, '') <> 'recheck'
),

-- After a recheck, another finding than the first may be what holds the batch.
holds as (
    select
        quarantine.batch_id,
        quarantine.entity_key,
        quarantine.held_at,
        coalesce(causes.finding_id, quarantine.finding_id) as finding_id,
        coalesce(causes.runbook_ref, quarantine.runbook_ref) as runbook_ref
    from {{ ref('fct_quarantine') }} as quarantine
    inner join statuses on quarantine.entity_key = statuses.entity_key
    left join findings on quarantine.finding_id = findings.finding_id
    left join causes on quarantine.batch_id = causes.batch_id and causes.place = 1 and findings.closed_by = 'recheck'
    where quarantine.status = 'held'
),

-- A column that is no longer delivered cannot be declared, so closing its finding clears it.
suspects as (
    select
        suspected.column_key,
        suspected.entity_key,
        suspected.column_name,
        suspected.first_seen_at,
        max(findings.finding_id) as finding_id
    from {{ ref('dim_columns') }} as suspected
    inner join statuses on suspected.entity_key = statuses.entity_key
    left join findings
        on
            suspected.entity_key = findings.entity_key
            and suspected.column_name = findings.column_name
            and findings.finding_type = 'pii_detected'
    where suspected.pii_status = 'suspected' and suspected.is_present = 1
    group by suspected.column_key, suspected.entity_key, suspected.column_name, suspected.first_seen_at
),

-- Open findings that no other row tells, under the first of the gravest in their incident.
incidents as (
    select
        findings.*,
        count(*) over (partition by findings.incident_id, findings.entity_key) as finding_count,
        row_number() over (
            partition by findings.incident_id, findings.entity_key
            order by
                case findings.severity when 'error' then 1 when 'warning' then 2 else 3 end,
                findings.found_at,
                -- The engines put a null at different ends.
                {{ grifo.flag('findings.column_name is null') }}, findings.column_name, findings.finding_id
        ) as place
    from findings
    where
        findings.is_open = 1
        and not exists (
            select 1 from holds
            where holds.batch_id = findings.batch_id
        )
        and not exists (
            select 1 from failures
            where failures.finding_id = findings.finding_id or failures.batch_id = findings.batch_id
        )
        and not exists (
            select 1 from suspects
            where suspects.finding_id = findings.finding_id
        )
        and not exists (
            select 1 from statuses
            where
                statuses.entity_key = findings.entity_key
                and statuses.is_late = 1
                and findings.finding_type = 'freshness_breach'
        )
),

attempts as (
    select
        *,
        row_number() over (partition by task_name, activity order by ended_at desc, attempt desc) as recency
    from {{ ref('stg_control__activity_log') }}
    where
        (activity = 'task' and (status <> 'skipped' or error_code = 'removed'))
        or (activity in ('model', 'test', 'seed') and status = 'failed')
),

-- A step's failed dbt nodes say more, so they stand in for it. Of Gold's own step, this build is the latest attempt.
steps as (
    select attempts.* from attempts
    where
        attempts.activity = 'task'
        and attempts.status = 'failed'
        and attempts.recency = 1
        and attempts.task_name <> 'gold'
        and not exists (
            select 1 from attempts as nodes
            where
                attempts.error_code = 'dbt_failed'
                and nodes.activity <> 'task'
                and nodes.run_id = attempts.run_id
                and nodes.ended_at between attempts.started_at and attempts.ended_at
        )
),

runs as (
    select
        *,
        row_number() over (partition by config_file order by started_at desc) as recency_in_file,
        row_number() over (
            partition by {{ grifo.flag("command in ('run', 'tick')") }} order by started_at desc
        ) as recency
    from {{ ref('stg_control__pipeline_log') }}
    where status <> 'skipped'
),

-- Every run of the graph logs its step for Gold, unless it is cut short, or is the one that is building this.
unended as (
    select runs.* from runs
    where
        runs.command in ('run', 'tick')
        and runs.recency = 1
        and {{ grifo.text(grifo.run_variable('GRIFO_RUN_ID')) }} = ''
        and not exists (
            select 1 from attempts
            where attempts.task_name = 'gold' and (attempts.run_id = runs.run_id or attempts.ended_at > runs.started_at)
        )
),

-- Each has its topic, key, entity, subject, finding, number of findings, runbook and start.
items as ( -- noqa: disable=LT09,AL03
    select
        'failing' as topic, load_id as item_key, entity_key, error_code as subject, finding_id,
        null as finding_count, runbook_ref, since_at
    from failures
    where recency = 1
    union all
    select 'held', batch_id as item_key, entity_key, batch_id, finding_id, null, runbook_ref, held_at from holds
    union all
    select 'task', record_id, null, task_name, null, null, 'OPS-TASK-01', ended_at from steps
    union all
    -- An entity whose batch is held did get new data.
    select 'late', entity_key as item_key, entity_key, null, finding_id, null, 'OPS-FRESH-01', due_at
    from {{ ref('fct_freshness_breaches') }} as breaches
    where breaches.ended_at is null and breaches.entity_key not in (select holds.entity_key from holds)
    union all
    select 'not_loaded', 'all', null, null, null, null, null, null from {{ ref('dim_build') }}
    where not exists (select 1 from {{ ref('int_batch_status') }} as batches) -- noqa: AL05
    union all
    select 'pii', column_key, entity_key, column_name, finding_id, null, 'GOV-PII-01', first_seen_at from suspects
    union all
    select 'finding', finding_id as item_key, entity_key, finding_type, finding_id, finding_count, runbook_ref, found_at
    from incidents
    where place = 1
    union all
    select 'locked', lock_event_id, entity_key, run_id, null, null, 'OPS-LOCK-01', event_at
    from {{ ref('fct_lock_events') }}
    where is_active = 1
    union all
    select 'interrupted_run', run_id as item_key, null, run_id, null, null, 'OPS-LOAD-01', started_at from unended
    union all
    select 'interrupted_load', record_id, null, config_file, null, null, 'OPS-LOAD-01', started_at from runs
    where
        status = 'interrupted'
        and recency_in_file = 1
        and run_id not in (select unended.run_id from unended)
        and config_file in (
            select active.config_file from {{ ref('dim_entities') }} as active
            where active.is_active = 1
        )
    union all
    select 'undeployed', config_file as item_key, null, config_file, null, null, 'CFG-SYNC-01', last_committed_at
    from {{ ref('dim_config_files') }}
    where is_undeployed = 1
),

attention as ( -- noqa: enable=LT09,AL03
    select
        concat(items.topic, ':', items.item_key) as attention_id,
        items.entity_key,
        coalesce(entities.country_key, files.country_key, 'ZZ') as country_key,
        case when items.topic like 'interrupted%' then 'interrupted' else items.topic end as attention_type,
        titles.priority,
        titles.title as summary, -- noqa: RF04
        items.subject,
        items.finding_id,
        items.finding_count,
        files.last_commit_hash as commit_hash,
        items.runbook_ref,
        titles.clears_when,
        coalesce(of_finding.command, {{ grifo.whole_command(
            'of_topic.command', 'coalesce(entities.entity_id, items.subject)', 'build.environment'
        ) }}) as next_command,
        items.since_at,
        coalesce(of_finding.purpose, of_topic.purpose) as purpose,
        -- A breach's sentence tells of the delay when it was found.
        case when items.topic <> 'late' then findings.message end as message
    from items
    cross join {{ ref('dim_build') }} as build
    inner join {{ ref('grifo_titles') }} as titles on items.topic = titles.topic
    left join {{ ref('grifo_remedies') }} as of_topic on items.topic = of_topic.topic
    left join findings on items.finding_id = findings.finding_id
    -- Closing a finding ends no failure, delay or suspicion, and nor does what is left of its remedies afterwards.
    left join {{ ref('fct_remedies') }} as of_finding
        on
            items.finding_id = of_finding.finding_id
            -- Only closing deals with all the findings of an incident at once.
            and (
                (coalesce(items.finding_count, 1) = 1 and of_finding.remedy_number = 1)
                or (items.finding_count > 1 and of_finding.command like 'grifo findings close % --as expected %')
            )
            and of_finding.is_action = 1
            and (findings.is_open = 1 or items.topic = 'held')
            and (items.topic = 'finding' or of_finding.command not like 'grifo findings close %')
    left join {{ ref('dim_entities') }} as entities on items.entity_key = entities.entity_key
    left join {{ ref('dim_config_files') }} as files on items.subject = files.config_file and items.topic = 'undeployed'

    union all

    {{ grifo.failed_nodes(ref('dim_entities'), ref('grifo_titles'), ref('grifo_remedies')) }}
)

{{ grifo.select_contract('attention') }}
