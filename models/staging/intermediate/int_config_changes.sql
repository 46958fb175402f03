-- A file keeps one name through changes of case, since Power BI takes such names for the same key.
with changes as (
    select
        *,
        first_value(config_file) over (
            partition by lower(config_file)
            order by commit_number desc, {{ grifo.flag("change_type = 'deleted'") }}, config_file
        ) as last_spelling
    from {{ ref('stg_catalog__yaml_changes') }}
),

deployments as (
    select
        *,
        min(deployed_at) over (partition by commit_hash) as first_deployed_at,
        dense_rank() over (order by deployed_at desc) as recency
    from {{ ref('stg_catalog__config_files') }}
),

-- Earlier releases gave a deployment no number. If its commit changed no YAML either, it is placed by its time.
last_deployment as (
    select
        max(deployments.first_deployed_at) as first_deployed_at,
        max(coalesce(deployments.commit_number, changes.commit_number)) as deployed_number
    from deployments
    left join changes on deployments.commit_hash = changes.commit_hash
    where deployments.recency = 1
),

placed as (
    select
        changes.*,
        case
            when last_deployment.deployed_number is not null
                then {{ grifo.flag('changes.commit_number > last_deployment.deployed_number') }}
            when last_deployment.first_deployed_at is not null
                then {{ grifo.flag('changes.committed_at > last_deployment.first_deployed_at') }}
        end as is_undeployed
    from changes
    cross join last_deployment
)

-- An old commit can hold any text where a name belongs, and history cannot be corrected.
select
    record_id as change_id,
    {{ grifo.masked_if_personal('last_spelling') }} as config_file,
    {%- for name in ['previous_config_file', 'entity_id', 'column_name'] %}
        {{ grifo.masked_if_personal(name) }} as {{ name }},
    {%- endfor %}
    -- The keys of a value mapping are row values.
    case when key_path like '%.map.%' then 'map' else {{ grifo.masked_if_personal('key_name') }} end as key_name,
    change_type,
    finding_id,
    commit_hash,
    commit_number,
    committed_at,
    is_undeployed,
    load_date_utc
from placed
