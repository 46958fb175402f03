-- Zero PII, by content: no Gold text looks like an address, a phone number, a card number or an IBAN.
{{ config(tags=['grifo', 'zero_pii']) }}

{%- set relations = [
    ref('dim_build'), ref('dim_columns'), ref('dim_config_files'), ref('dim_countries'), ref('dim_dates'),
    ref('dim_entities'), ref('dim_runbooks'), ref('fct_config_changes'), ref('fct_coverage'),
    ref('fct_entity_status'), ref('fct_findings'), ref('fct_loads'), ref('fct_lock_events'),
    ref('fct_quality_metrics'), ref('fct_quarantine'), ref('fct_runs'), ref('fct_tasks'),
    ref('fct_dependents'), ref('fct_test_failures'), ref('fct_remedies'),
    ref('fct_config_effects'), ref('fct_entity_days'), ref('fct_corrections'), ref('dim_data_dates'),
    ref('fct_attention'), ref('fct_finding_status'), ref('fct_freshness_breaches'), ref('fct_reconciliations'),
] %}
{%- set names = relations | map(attribute='identifier') | list %}

{{ grifo.personal_text(grifo.gold_nodes() | selectattr('alias', 'in', names)) }}
