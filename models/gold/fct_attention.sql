-- What needs a person now. Each row says what will clear it, so the list can be brought to zero.
with kinds as (
    select kinds.* from (
        values
        (1, 'failing', 'Its last load failed', 'a load succeeds, or the failed batch is discarded', 'status'),
        (2, 'held', 'A batch is held', 'the batch is released, discarded, or passes a recheck', 'quarantine list'),
        (
            3, 'task', 'A task or model failed',
            'grifo run completes that step, or no longer has it; dbt build alone does not count', 'run --resume'
        ),
        (4, 'late', 'No new data', 'a batch is published', 'ingest'),
        (5, 'not_loaded', 'Nothing has been loaded yet', 'a first batch comes', 'run'),
        (6, 'pii', 'Personal data is untagged', 'a load runs after the YAML classifies the column', 'findings list'),
        (7, 'finding', 'A finding is open', 'its findings are closed', 'findings list'),
        (8, 'locked', 'A lock was not released', 'its run ends, or the next run takes it over', 'locks list'),
        (9, 'undeployed', 'Committed, but not deployed', 'that commit is deployed', 'deploy --check')
    ) as kinds (priority, attention_type, summary, clears_when, command)
),

findings as (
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
        row_number() over (partition by failed.record_id order by findings.found_at desc) as recency
    from {{ ref('int_standing_failures') }} as failed
    inner join statuses on failed.entity_key = statuses.entity_key
    left join findings
        on
            failed.entity_key = findings.entity_key
            and findings.finding_type = 'load_failed'
            and coalesce(failed.batch_id, '') = coalesce(findings.batch_id, '')
),

holds as (
    select quarantine.* from {{ ref('fct_quarantine') }} as quarantine
    inner join statuses on quarantine.entity_key = statuses.entity_key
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
                findings.found_at, findings.column_name, findings.finding_id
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
            where failures.finding_id = findings.finding_id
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

-- Each has its type, key, entity, subject, finding, number of findings, runbook and start.
items as ( -- noqa: disable=LT09,AL03
    select
        'failing' as attention_type, record_id as item_key, entity_key, error_code as subject, finding_id,
        null as finding_count, runbook_ref, since_at
    from failures
    where recency = 1
    union all
    select 'held', batch_id as item_key, entity_key, batch_id, finding_id, null, runbook_ref, held_at from holds
    union all
    select 'task', record_id, null, task_name, null, null, 'OPS-TASK-01', ended_at from {{ ref('int_failing_tasks') }}
    union all
    -- An entity whose batch is held did get new data.
    select 'late', entity_key as item_key, entity_key, null, finding_id, null, 'OPS-FRESH-01', due_at
    from {{ ref('fct_freshness_breaches') }} as breaches
    where breaches.ended_at is null and breaches.entity_key not in (select holds.entity_key from holds)
    union all
    select 'not_loaded', 'all', null, null, null, null, null, null from {{ ref('dim_build') }}
    where
        not exists (
            select 1 from {{ ref('fct_loads') }} as loads
            where loads.batch_id is not null
        )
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
    select 'undeployed', config_file as item_key, null, config_file, null, null, 'CFG-SYNC-01', last_committed_at
    from {{ ref('dim_config_files') }}
    where is_undeployed = 1
),

attention as ( -- noqa: enable=LT09,AL03
    select
        items.*,
        concat(items.attention_type, ':', items.item_key) as attention_id,
        coalesce(entities.country_key, files.country_key, 'ZZ') as country_key,
        files.last_commit_hash as commit_hash,
        kinds.priority,
        kinds.summary,
        kinds.clears_when,
        case
            when items.finding_id is null then concat('grifo ', kinds.command)
            when items.attention_type = 'pii' then concat('grifo propose ', items.finding_id)
            else concat('grifo explain ', items.finding_id)
        end as next_command
    from items
    inner join kinds on items.attention_type = kinds.attention_type
    left join {{ ref('dim_entities') }} as entities on items.entity_key = entities.entity_key
    left join {{ ref('dim_config_files') }} as files
        on items.subject = files.config_file and items.attention_type = 'undeployed'
)

{{ grifo.select_contract('attention') }}
