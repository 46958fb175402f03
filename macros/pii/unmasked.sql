{# A finding's column, by its real name once that may be shown. #}
{% macro unmasked_findings(findings, columns) -%}
    select * from (
        select
            findings.finding_id,
            shown.masked_name,
            shown.column_name,
            coalesce(shown.source_name, shown.column_name) as source_name,
            row_number() over (partition by findings.finding_id, shown.masked_name order by shown.version_number) as place
        from {{ findings }} as findings
        inner join {{ columns }} as shown
            on findings.entity_id = shown.entity_id and findings.found_at <= shown.valid_from
        where findings.column_name = shown.masked_name or findings.previous_source_name = shown.masked_name
    ) as versions
    where place = 1
{%- endmacro %}
