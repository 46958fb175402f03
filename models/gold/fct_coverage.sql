{%- set measures = {
    'column_count': 'is_present = 1',
    'classified_count': 'is_present = 1 and is_classified = 1',
    'pii_count': "is_present = 1 and pii_classification = 'PII'",
} -%}

-- Each version of a column adds to the counts or takes from them, so no join of columns to days is needed.
with versions as (
    select
        {{ grifo.entity_key('entity_id') }} as entity_key,
        column_name,
        version_number,
        {%- for name, condition in measures.items() %}
            {{ grifo.flag(condition) }} as {{ name }},
        {%- endfor %}
        valid_from
    from {{ ref('stg_catalog__columns') }}
),

steps as (
    select
        entity_key,
        {%- for name in measures %}
            {{ name }} - lag({{ name }}, 1, 0) over (
                partition by entity_key, column_name order by version_number, column_count
            ) as {{ name }},
        {%- endfor %}
        cast(valid_from as date) as from_date
    from versions
),

periods as (
    select
        entity_key,
        {%- for name in measures %}
            sum(sum({{ name }})) over (partition by entity_key order by from_date) as {{ name }},
        {%- endfor %}
        from_date,
        lead(from_date) over (partition by entity_key order by from_date) as next_date
    from steps
    group by entity_key, from_date
),

coverage as (
    select
        periods.*,
        entities.country_key,
        dates.date_key,
        dates.date_day as coverage_date,
        {{ grifo.ratio('periods.classified_count', 'periods.column_count') }} as classification_coverage
    from periods
    inner join {{ ref('dim_entities') }} as entities on periods.entity_key = entities.entity_key
    inner join {{ ref('dim_dates') }} as dates
        on periods.from_date <= dates.date_day and dates.date_day < coalesce(periods.next_date, '9999-12-31')
    where
        dates.date_day <= {{ grifo.today() }}
        and (entities.is_active = 1 or dates.date_day < cast(entities.changed_at as date))
)

{{ grifo.select_contract('coverage') }}
