with failures as (
    {{ grifo.failed_tests(ref('dim_entities'), ref('int_dependents'), ref('stg_control__activity_log')) }}
)

{{ grifo.select_contract('failures') }}
