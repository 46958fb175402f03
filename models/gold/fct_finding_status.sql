with states as (
    select
        *,
        min(incident_id) over (partition by finding_id) as first_incident_id,
        row_number() over (partition by finding_id order by version_number desc) as recency
    from {{ ref('stg_control__finding_states') }}
),

findings as (
    select
        found.finding_id,
        found.entity_key,
        found.country_key,
        found.run_date_key as date_key,
        found.date_key as data_date_key,
        found.batch_id,
        found.finding_type,
        found.check_name,
        found.column_name,
        found.severity,
        found.runbook_ref,
        found.found_at,
        coalesce(states.first_incident_id, found.finding_id) as incident_id,
        states.outcome,
        states.closed_by,
        case when states.outcome is not null then states.event_at end as closed_at
    from {{ ref('fct_findings') }} as found
    left join states on found.finding_id = states.finding_id and states.recency = 1
    where found.event_type = 'finding'
),

answers as (
    {{ grifo.answered_findings('findings', ref('int_config_changes')) }}
),

closings as (
    select
        {%- for name in [
            'finding_id', 'incident_id', 'entity_key', 'country_key', 'date_key', 'data_date_key', 'batch_id',
            'finding_type', 'column_name', 'severity', 'runbook_ref', 'found_at',
        ] %}
            findings.{{ name }},
        {%- endfor %}
        coalesce(findings.outcome, case when answers.finding_id is not null then 'fixed' end) as outcome,
        coalesce(findings.closed_by, case when answers.finding_id is not null then 'commit' end) as closed_by,
        coalesce(findings.closed_at, answers.committed_at) as closed_at
    from findings
    left join answers on findings.finding_id = answers.finding_id
),

statuses as (
    select
        *,
        -- A change that is only noted waits for no answer.
        {{ grifo.flag("outcome is null and not (finding_type = 'distribution_shift' and severity = 'info')") }}
            as is_open,
        case
            when closed_at < found_at then 0 else {{ grifo.elapsed('minute', 'found_at', 'closed_at') }}
        end as minutes_to_close
    from closings
)

{{ grifo.select_contract('statuses') }}
