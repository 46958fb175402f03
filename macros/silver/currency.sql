{# These tell whether a Silver table is up to date. dbt and `grifo run` both use these, so they call no other macro. #}

{# What the journal last said about each published file. A replay states all those of its table anew. #}
{% macro latest_deliveries(deliveries, condition) -%}
    select *, max(case when status = 'current' then batch_invalid_count else 0 end) over (partition by bronze_table) as most_invalid
    from (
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


{# A number for each file. Their sum changes whenever the model's rows may have changed. Most batches do not affect
    the rejects. But once an entity with a key has rejects, any batch may bring a valid row for one of them. #}
{% macro fingerprint(build) -%}
    {%- if build.get('marks_answers') -%}
    case when most_invalid > 0 then fingerprint end
    {%- elif build.is_rejects -%}
    case when status = 'current' and batch_invalid_count > 0 then fingerprint end
    {%- else -%}
    fingerprint
    {%- endif -%}
{%- endmacro %}


{% macro latest_builds(build_log, condition) -%}
    select * from (
        select *, row_number() over (partition by schema_name, table_name order by build_number desc) as recency
        from {{ build_log }}
        where {{ condition }}
    ) as builds
    where recency = 1
{%- endmacro %}
