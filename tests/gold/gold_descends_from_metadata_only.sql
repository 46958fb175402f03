-- Zero PII, by lineage: no Gold model descends from Bronze, Silver or any other source of rows.
{{ config(tags=['grifo', 'zero_pii']) }}

{{ grifo.report_faults(grifo.row_data_ancestors()) }}
