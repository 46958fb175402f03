{# What tells whether a Silver table is up to date. dbt and `grifo run` both use these, so they call no other macro. #}

{# What the journal last said about each published file. A replay states all those of its table anew. #}
{% macro latest_deliveries(deliveries, condition) -%}
    select * from (
        select
            *,
            row_number() over (
                partition by bronze_table, generation, batch_id, file_number order by version_number desc
            ) as recency,
            max(generation) over (partition by bronze_table) as last_generation
        from {{ deliveries }}
        where {{ condition }}
    ) as versions
    where recency = 1 and generation = last_generation
{%- endmacro %}


{# Added up over the deliveries, it changes whenever the model's rows may. Most batches leave the rejects alone. #}
{% macro fingerprint(build) -%}
    {{ "case when status = 'current' and batch_invalid_count > 0 then fingerprint end" if build.is_rejects else 'fingerprint' }}
{%- endmacro %}


{% macro latest_builds(build_log, condition) -%}
    select * from (
        select *, row_number() over (partition by schema_name, table_name order by build_number desc) as recency
        from {{ build_log }}
        where {{ condition }}
    ) as builds
    where recency = 1
{%- endmacro %}
