-- Power BI needs a table of its own for each meaning of a date.
with data_dates as (
    select
        *,
        date_day as data_day
    from {{ ref('dim_dates') }}
)

{{ grifo.select_contract('data_dates') }}
