with countries as (
    select
        alpha_2 as country_key,
        alpha_2 as country_code,
        alpha_3 as country_code_3,
        country_name
    from {{ ref('iso_countries') }}

    union all

    -- ISO 3166 leaves ZZ to its users.
    select
        'ZZ' as country_key,
        'ZZ' as country_code,
        'ZZZ' as country_code_3,
        'Unknown' as country_name
)

{{ grifo.select_contract('countries') }}
