-- How many sources were added this quarter?
-- A source is a YAML file. A renamed file is not new, and neither _scheduler.yml nor _tasks.yml is a source.
with additions as (
    select
        date_key,
        config_file,
        entity_key
    from {{ ref('fct_config_changes') }}
    where change_type = 'created' and key_name is null and column_name is null and left(config_file, 1) <> '_'
)

select
    dates.year_number,
    dates.quarter_number,
    max({{ grifo.flag('dates.date_day = ' ~ grifo.today()) }}) as is_current_quarter,
    count(distinct case when additions.entity_key is null then additions.config_file end) as sources_added,
    count(distinct additions.entity_key) as entities_added
from {{ ref('dim_dates') }} as dates
left join additions on dates.date_key = additions.date_key
where dates.date_day <= {{ grifo.today() }}
group by dates.year_number, dates.quarter_number
