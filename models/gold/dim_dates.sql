-- Whole years, from the first that a fact mentions to the current one.
{%- set dated = {
    'stg_control__pipeline_log': ['started_at'],
    'stg_control__activity_log': ['started_at', 'snapshot_date'],
    'stg_control__findings': ['found_at', 'snapshot_date'],
    'stg_control__quarantine': ['event_at', 'snapshot_date'],
    'stg_control__scheduler_locks': ['event_at'],
    'stg_control__reconciliations': ['compared_at'],
    'stg_control__corrections': ['event_at'],
    'stg_control__column_profiles': ['snapshot_date', 'audited_at'],
    'stg_catalog__columns': ['valid_from'],
    'stg_catalog__entities': ['valid_from'],
    'stg_catalog__yaml_changes': ['committed_at'],
} %}
{%- set year_end = "cast(concat(year(" ~ grifo.today() ~ "), '-12-31') as date)" %}

with used_days as (
    select {{ grifo.today() }} as date_day
    {%- for model_name, columns in dated.items() %}
        {%- for column in columns %}
            union
            select distinct cast({{ column }} as date) as date_day from {{ ref(model_name) }}
        {%- endfor %}
    {%- endfor %}
),

-- Fabric has no recursive CTE, so three digits in base 25 count the days.
digits as (
    select numbers.digit from (values ({{ range(25) | join('), (') }})) as numbers (digit)
),

steps_back as (
    select -(low.digit + 25 * middle.digit + 625 * high.digit) as day_offset
    from digits as low
    cross join digits as middle
    cross join digits as high
),

calendar as (
    select cast({{ dbt.dateadd('day', 'day_offset', year_end) | trim }} as date) as date_day
    from steps_back
),

-- A day in the future, or more than forty years back, gets a row of its own rather than a longer calendar.
all_days as (
    select calendar.date_day from calendar
    where year(calendar.date_day) >= (select min(year(used_days.date_day)) from used_days)
    union
    select date_day from used_days
    where date_day is not null
),

weekdays as (
    select
        date_day,
        ({{ grifo.elapsed('day', "cast('1900-01-01' as date)", 'date_day') }} % 7 + 7) % 7 as days_since_monday
    from all_days
),

dates as (
    select
        {{ grifo.date_key('date_day') }} as date_key,
        date_day,
        date_day as run_day,
        {{ dbt.dateadd('day', '-days_since_monday', 'date_day') | trim }} as week_start_date,
        year(date_day) as year_number,
        ceiling(month(date_day) / 3.0) as quarter_number,
        month(date_day) as month_number,
        substring('JanFebMarAprMayJunJulAugSepOctNovDec', month(date_day) * 3 - 2, 3) as month_name,
        days_since_monday + 1 as weekday_number,
        substring('MonTueWedThuFriSatSun', days_since_monday * 3 + 1, 3) as weekday_name,
        {{ grifo.flag('days_since_monday >= 5') }} as is_weekend
    from weekdays
)

{{ grifo.select_contract('dates') }}
