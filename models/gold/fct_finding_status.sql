with states as (
    select
        *,
        min(incident_id) over (partition by finding_id) as first_incident_id,
        row_number() over (partition by finding_id order by version_number desc) as recency
    from {{ ref('stg_control__finding_states') }}
),

findings as (
    select
        found.*,
        coalesce(states.first_incident_id, found.finding_id) as incident_id,
        states.outcome,
        states.closed_by,
        case when states.outcome is not null then states.event_at end as closed_at,
        -- Only a new category that took another's place has a number of rows.
        case
            when found.check_name = 'new_categories' and found.affected_rows is not null then 'relabelled'
            else found.check_name
        end as titled_check
    from {{ ref('fct_findings') }} as found
    left join states on found.finding_id = states.finding_id and states.recency = 1
    where found.event_type = 'finding'
),

-- A commit answers the finding that it names, and the repeats of it until then.
answers as (
    select
        repeats.finding_id,
        min(commits.committed_at) as committed_at
    from {{ ref('int_config_changes') }} as commits
    inner join findings as cited on commits.finding_id = cited.finding_id
    inner join findings as repeats
        on
            cited.incident_id = repeats.incident_id
            and cited.entity_key = repeats.entity_key
            and cited.check_name = repeats.check_name
            and coalesce(cited.column_name, '') = coalesce(repeats.column_name, '')
    where repeats.finding_id = cited.finding_id or repeats.found_at <= commits.committed_at
    group by repeats.finding_id
),

closings as (
    select
        {%- for name in [
            'finding_id', 'incident_id', 'entity_key', 'country_key', 'batch_id', 'finding_type', 'check_name',
            'column_name', 'segment_column', 'severity', 'message', 'runbook_ref', 'found_at',
        ] %}
            findings.{{ name }},
        {%- endfor %}
        findings.run_date_key as date_key,
        findings.date_key as data_date_key,
        coalesce(of_check.title, of_type.title, findings.finding_type) as title,
        case
            when findings.outcome is not null or answers.finding_id is not null then 'closed'
            when findings.finding_type = 'distribution_shift' and findings.severity = 'info' then 'noted'
            else 'open'
        end as status,
        coalesce(findings.outcome, case when answers.finding_id is not null then 'fixed' end) as outcome,
        coalesce(findings.closed_by, case when answers.finding_id is not null then 'commit' end) as closed_by,
        coalesce(findings.closed_at, answers.committed_at) as closed_at
    from findings
    left join answers on findings.finding_id = answers.finding_id
    left join {{ ref('grifo_titles') }} as of_type
        on findings.finding_type = of_type.topic and of_type.check_name is null
    left join {{ ref('grifo_titles') }} as of_check
        on findings.finding_type = of_check.topic and findings.titled_check = of_check.check_name
),

statuses as (
    select
        *,
        {{ grifo.flag("status = 'open'") }} as is_open,
        case
            when closed_at < found_at then 0 else {{ grifo.elapsed('minute', 'found_at', 'closed_at') }}
        end as minutes_to_close
    from closings
)

{{ grifo.select_contract('statuses') }}
