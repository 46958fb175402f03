-- Which Bronze column does each column of each model come from?
{{ grifo.column_lineage_sql(ref('dim_entities'), ref('dim_columns'), ref('int_dependents')) }}
