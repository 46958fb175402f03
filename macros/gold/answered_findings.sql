{#
    A commit answers the finding that it names, and the repeats of it until then. `grifo findings list` renders this
    file without dbt, so it may call no other macro.
#}
{% macro answered_findings(findings, commits) -%}
    select repeats.finding_id, min(commits.committed_at) as committed_at
    from {{ commits }} as commits
    inner join {{ findings }} as cited on commits.finding_id = cited.finding_id
    inner join {{ findings }} as repeats
        on cited.incident_id = repeats.incident_id
        and cited.entity_key = repeats.entity_key
        and cited.check_name = repeats.check_name
        and coalesce(cited.column_name, '') = coalesce(repeats.column_name, '')
    where repeats.finding_id = cited.finding_id or repeats.found_at <= commits.committed_at
    group by repeats.finding_id
{%- endmacro %}
