-- What do we hold, where is the PII, who owns it, and what share of columns is classified?
-- Bronze keeps what a source no longer delivers, so PII is listed for past columns and entities too.
with held_columns as (
    select
        entity_key,
        sum({{ grifo.flag('is_present = 1') }}) as column_count,
        sum({{ grifo.flag('is_present = 1 and is_classified = 1') }}) as classified_count,
        {{ dbt.listagg(
            'case when pii_status is not null then cast(column_name as ' ~ dbt.type_string() ~ ') end', "', '",
            'order by column_name'
        ) | trim }} as pii_columns
    from {{ ref('dim_columns') }}
    group by entity_key
)

select
    entities.entity_id,
    entities.domain,
    entities.bronze_schema,
    entities.bronze_table,
    entities.data_owner,
    entities.sensitivity,
    entities.is_active,
    held_columns.pii_columns,
    held_columns.column_count,
    held_columns.classified_count,
    {{ grifo.ratio('held_columns.classified_count', 'held_columns.column_count') }} as classification_coverage
from {{ ref('dim_entities') }} as entities
inner join held_columns on entities.entity_key = held_columns.entity_key
