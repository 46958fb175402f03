{# The query of governance.column_lineage. macros/lineage.sql runs it again, `into` that table, after the models. #}
{% macro column_lineage_sql(dim_entities, dim_columns, int_dependents, into=none) -%}
with origins as (
    select * from {{ grifo.lineage_log() }}
),

entities as (
    select
        entity_key,
        entity_id,
        concat(bronze_schema, '.', bronze_table) as bronze_table,
        row_number() over (partition by bronze_schema, bronze_table order by is_active desc, changed_at desc) as recency
    from {{ dim_entities }}
),

dependents as (
    select
        node_name as model_name,
        concat(bronze_schema, '.', bronze_table) as bronze_table
    from {{ int_dependents }}
    where node_type in ('model', 'snapshot', 'auxiliary')
),

unknown_models as (
    select model_name from origins
    where is_followed = 0
    union
    select model_name from dependents
    where model_name not in (select origins.model_name from origins)
),

lineage as (
    select model_name, column_name, bronze_table, source_column, is_hashed, 0 as is_unknown
    from origins
    where column_number > 0 and source_column not in ('', '*')
    union all
    select unknown_models.model_name, null, dependents.bronze_table, null, 0, 1
    from unknown_models
    left join dependents on unknown_models.model_name = dependents.model_name
)

{{ 'insert into ' ~ into if into }}
select
    lineage.model_name,
    lineage.column_name,
    entities.entity_id,
    lineage.source_column,
    cast(case
        when catalogued.is_pii = 1 or catalogued.pii_status is not null then 1
        when catalogued.is_pii = 0 then 0
    end as {{ dbt.type_boolean() }}) as is_pii,
    cast(lineage.is_hashed as {{ dbt.type_boolean() }}) as is_hashed,
    cast(lineage.is_unknown as {{ dbt.type_boolean() }}) as is_unknown
from lineage
left join entities on lineage.bronze_table = entities.bronze_table and entities.recency = 1
left join {{ dim_columns }} as catalogued
    on entities.entity_key = catalogued.entity_key and lineage.source_column = catalogued.column_name
{%- endmacro %}
