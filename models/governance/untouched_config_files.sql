-- Which files have been untouched for 12 months, and are their volumes falling?
with volumes as (
    select
        lower(entities.config_file) as file_key,
        sum(case when loads.ended_at >= {{ grifo.ago(90, 'day') }} then loads.rows_landed end) as recent_rows,
        sum(case when loads.ended_at < {{ grifo.ago(90, 'day') }} then loads.rows_landed end) as earlier_rows
    from {{ ref('fct_loads') }} as loads
    inner join {{ ref('dim_entities') }} as entities on loads.entity_key = entities.entity_key
    where loads.ended_at >= {{ grifo.ago(180, 'day') }}
    group by lower(entities.config_file)
)

select
    files.config_file,
    files.last_committed_at,
    coalesce(volumes.recent_rows, 0) as rows_last_90_days,
    coalesce(volumes.earlier_rows, 0) as rows_90_days_before,
    {{ grifo.ratio('coalesce(volumes.recent_rows, 0)', 'volumes.earlier_rows') }} - 1 as volume_change,
    {{ grifo.flag('coalesce(volumes.recent_rows, 0) < volumes.earlier_rows') }} as is_falling
from {{ ref('dim_config_files') }} as files
left join volumes on lower(files.config_file) = volumes.file_key
where files.is_stale = 1 and left(files.config_file, 1) <> '_'
