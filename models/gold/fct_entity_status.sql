{%- set window_start = grifo.ago(90, 'day') -%}

with attempts as (
    select
        loads.*,
        batches.status as batch_status,
        first_value(loads.run_id) over (
            partition by loads.entity_key order by loads.ended_at desc, loads.attempt desc, loads.load_id desc
        ) as last_run_id
    from {{ ref('fct_loads') }} as loads
    left join {{ ref('int_batch_status') }} as batches on loads.batch_id = batches.batch_id
    where loads.status <> 'skipped'
),

-- Of the batches of the latest run, the status tells of the gravest, as it stands now.
last_runs as (
    select
        entity_key,
        run_id,
        case batch_status when 'held' then 'quarantined' else coalesce(batch_status, 'no_change') end as status,
        sum(rows_landed) over (partition by entity_key) as rows_landed,
        row_number() over (
            partition by entity_key
            order by
                case batch_status when 'held' then 1 when 'published' then 2 when 'retracted' then 3 else 4 end,
                coalesce(batch_status, 'no_change')
        ) as gravity
    from attempts
    where run_id = last_run_id
),

loads as (
    select
        entity_key,
        max(ended_at) as last_attempt_at,
        max(case when status = 'published' and batch_status = 'published' then ended_at end) as last_loaded_at,
        count(distinct case when ended_at >= {{ window_start }} then batch_id end) as recent_batch_count
    from attempts
    group by entity_key
),

failing as (
    select distinct entity_key from {{ ref('int_standing_failures') }}
),

-- A silent change is one of values, so it does not count against the stability of the schema.
drift as (
    select
        findings.entity_key,
        count(distinct findings.batch_id) as drifted_batch_count
    from {{ ref('fct_findings') }} as findings
    inner join attempts on findings.batch_id = attempts.batch_id
    where findings.drift_class in ('additive', 'breaking') and attempts.ended_at >= {{ window_start }}
    group by findings.entity_key
),

holds as (
    select
        entity_key,
        count(*) as held_batch_count
    from {{ ref('fct_quarantine') }}
    where status = 'held'
    group by entity_key
),

catalogued as (
    select
        entity_key,
        count(*) as column_count,
        sum({{ grifo.flag('is_classified = 1') }}) as classified_count,
        sum({{ grifo.flag('is_pii = 1') }}) as pii_count
    from {{ ref('dim_columns') }}
    where is_present = 1
    group by entity_key
),

comparisons as (
    select
        entity_key,
        max(compared_at) as last_compared_at,
        max(case when status <> 'differs' then compared_at end) as last_equal_at
    from {{ ref('fct_reconciliations') }}
    group by entity_key
),

differences as (
    select
        latest.entity_key,
        max(latest.unrepaired_keys) as differing_key_count
    from {{ ref('fct_reconciliations') }} as latest
    inner join comparisons on latest.entity_key = comparisons.entity_key
    where latest.compared_at = comparisons.last_compared_at
    group by latest.entity_key
),

joined as (
    select
        entities.entity_key,
        entities.country_key,
        case when failing.entity_key is not null then 'failed' else last_runs.status end as last_status,
        last_runs.run_id as last_run_id,
        last_runs.rows_landed as last_rows_landed,
        loads.last_attempt_at,
        loads.last_loaded_at,
        comparisons.last_compared_at,
        comparisons.last_equal_at,
        differences.differing_key_count,
        {{ dbt.dateadd(
            'second', 'entities.freshness_seconds', 'coalesce(loads.last_loaded_at, entities.first_seen_at)'
        ) | trim }} as due_at,
        coalesce(holds.held_batch_count, 0) as held_batch_count,
        coalesce(loads.recent_batch_count, 0) as recent_batch_count,
        coalesce(drift.drifted_batch_count, 0) as drifted_batch_count,
        coalesce(catalogued.column_count, 0) as column_count,
        coalesce(catalogued.classified_count, 0) as classified_count,
        coalesce(catalogued.pii_count, 0) as pii_count
    from {{ ref('dim_entities') }} as entities
    left join loads on entities.entity_key = loads.entity_key
    left join last_runs on entities.entity_key = last_runs.entity_key and last_runs.gravity = 1
    left join failing on entities.entity_key = failing.entity_key
    left join drift on entities.entity_key = drift.entity_key
    left join comparisons on entities.entity_key = comparisons.entity_key
    left join differences on entities.entity_key = differences.entity_key
    left join holds on entities.entity_key = holds.entity_key
    left join catalogued on entities.entity_key = catalogued.entity_key
    where entities.is_active = 1 or failing.entity_key is not null
),

statuses as (
    select
        *,
        {{ grifo.flag('due_at < ' ~ grifo.now()) }} as is_late,
        1 - {{ grifo.ratio('drifted_batch_count', 'recent_batch_count') }} as stability_score,
        {{ grifo.ratio('classified_count', 'column_count') }} as classification_coverage
    from joined
)

{{ grifo.select_contract('statuses') }}
