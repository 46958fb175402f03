with changes as (
    select * from {{ ref('int_config_changes') }}
),

-- Names that differ only in case are one file. A rename also ends the file under its old name.
touches as (
    select
        lower(config_file) as file_key,
        commit_hash,
        commit_number,
        committed_at,
        is_undeployed,
        {{ grifo.flag("change_type = 'deleted' and entity_id is null and key_name is null") }} as is_removal,
        {{ grifo.flag("change_type in ('created', 'renamed') and entity_id is null and key_name is null") }} as is_start
    from changes
    union all
    select
        lower(previous_config_file) as file_key,
        commit_hash,
        commit_number,
        committed_at,
        is_undeployed,
        1 as is_removal,
        0 as is_start
    from changes
    where previous_config_file <> config_file and change_type = 'renamed' and entity_id is null
),

history as (
    select
        *,
        min(committed_at) over (partition by file_key) as first_committed_at,
        row_number() over (
            partition by file_key order by commit_number desc, committed_at desc, is_start desc, is_removal desc
        ) as recency
    from touches
),

deployments as (
    select
        *,
        lower(config_file) as file_key,
        dense_rank() over (order by deployed_at desc) as recency
    from {{ ref('stg_catalog__config_files') }}
),

last_deployment as (
    select max(deployed_at) as deployed_at from deployments
),

entity_counts as (
    select
        lower(config_file) as file_key,
        sum({{ grifo.flag('is_active = 1') }}) as entity_count
    from {{ ref('dim_entities') }}
    group by lower(config_file)
),

spellings as (
    select
        config_file,
        config_file as spelling_in_facts
    from changes
    {%- for name, relation in [
        ('previous_config_file', 'changes'), ('config_file', 'deployments'), ('config_file', ref('dim_entities')),
    ] %}
        union
        select
            {{ name }} as config_file,
            null as spelling_in_facts
        from {{ relation }}
    {%- endfor %}
),

names as (
    select
        lower(config_file) as file_key,
        coalesce(min(spelling_in_facts), min(config_file)) as config_file
    from spellings
    group by lower(config_file)
),

files as (
    select
        names.config_file,
        {{ grifo.domain_of('names.config_file') }} as domain,
        -- Git may have a name that was never valid.
        coalesce(countries.country_key, 'ZZ') as country_key,
        coalesce(entity_counts.entity_count, 0) as entity_count,
        history.first_committed_at,
        history.committed_at as last_committed_at,
        history.commit_hash as last_commit_hash,
        coalesce(history.is_removal, 0) as is_deleted,
        {{ grifo.flag('history.is_removal = 0 and history.committed_at < ' ~ grifo.ago(12, 'month')) }} as is_stale,
        deployments.commit_hash as deployed_commit_hash,
        deployments.deployed_at,
        case
            when last_deployment.deployed_at is null then null
            when deployments.config_file is null then 1 - coalesce(history.is_removal, 0)
            else coalesce(history.is_undeployed, 0)
        end as is_undeployed
    from names
    cross join last_deployment
    left join history on names.file_key = history.file_key and history.recency = 1
    left join deployments on names.file_key = deployments.file_key and deployments.recency = 1
    left join {{ ref('dim_countries') }} as countries
        on {{ grifo.country_key('names.config_file') }} = countries.country_key
    left join entity_counts on names.file_key = entity_counts.file_key
    where names.config_file is not null
)

{{ grifo.select_contract('files') }}
