-- Zero PII, by declaration: every Gold column is a key, code, config name, count, ratio or time.
{{ config(tags=['grifo', 'zero_pii']) }}

{{ grifo.report_faults(grifo.undeclared_columns()) }}
