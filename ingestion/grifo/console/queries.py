"""What the console reads from Gold, in SQL that DuckDB and Fabric both run. They only select, count and sum."""

from datetime import datetime, timedelta

# The longest window is a year, and it is compared with the year before.
HISTORY = timedelta(days=730)
LOADS_PER_ENTITY = 30
# Scores by column and day, shared evenly among the entities. Each gets at least this many of its latest days.
COLUMN_DAYS, LEAST_DAYS = 150_000, 7

BUILD = "select built_at, last_run_at, environment from gold.dim_build"


def queries(built_at: datetime) -> dict[str, str]:
    """By the name under which the page knows each result."""
    start = built_at - HISTORY
    since, since_key = f"cast('{start:%Y-%m-%d}' as date)", f"{start:%Y%m%d}"
    is_shown = f"s.found_at >= {since} or s.is_open = 1 or s.finding_id in (select finding_id from gold.fct_attention)"
    return {
        "entities": """
            select e.entity_key, e.entity_id, e.entity_name, e.config_file, e.domain, e.source, e.country_key,
                c.country_name, e.source_type, e.load_mode, e.primary_key, e.data_owner, e.sensitivity,
                e.freshness_seconds, e.has_contract, e.is_active, s.last_status, s.last_attempt_at, s.last_loaded_at,
                s.due_at, s.is_late, s.held_batch_count, s.recent_batch_count, s.drifted_batch_count,
                s.stability_score, s.column_count, s.classified_count, s.pii_count, s.classification_coverage,
                s.last_compared_at, s.last_equal_at, s.differing_key_count
            from gold.dim_entities as e
            left join gold.fct_entity_status as s on e.entity_key = s.entity_key
            left join gold.dim_countries as c on e.country_key = c.country_key
            order by e.entity_key
        """,
        "columns": """
            with batches as (
                select batch_id,
                    row_number() over (
                        partition by entity_key order by max(date_key) desc, max(audited_at) desc
                    ) as recency
                from gold.fct_quality_metrics where is_published = 1 group by entity_key, batch_id
            ), latest as (
                select m.entity_key, m.column_name, m.completeness, m.uniqueness, m.validity
                from gold.fct_quality_metrics as m
                inner join batches on m.batch_id = batches.batch_id and batches.recency = 1
            )
            select c.entity_key, c.column_name, c.source_name, c.data_type, c.pii_classification, c.pii_kind,
                c.sensitivity, c.data_owner, c.is_pii, c.pii_status, c.is_classified, c.is_present, c.is_declared,
                c.is_key, c.is_required, c.first_seen_at, latest.completeness, latest.uniqueness, latest.validity
            from gold.dim_columns as c
            left join latest on c.entity_key = latest.entity_key and c.column_name = latest.column_name
            order by c.entity_key, c.is_present desc, c.ordinal_position, c.column_name
        """,
        "days": f"""
            select d.entity_key, d.date_key, d.load_count, d.succeeded_count, d.held_count, d.failed_count,
                d.duration_ms, d.rows_landed, d.late_count, d.waiting_batch_count, d.active_lock_count,
                c.column_count, c.classified_count
            from gold.fct_entity_days as d
            left join gold.fct_coverage as c on d.entity_key = c.entity_key and d.date_key = c.date_key
            where d.date_key >= {since_key} order by d.entity_key, d.date_key
        """,
        "quality": f"""
            select entity_key, date_key, is_published, sum(row_count) as row_count, sum(filled_count) as filled_count,
                sum(valid_count) as valid_count, sum(key_count) as key_count,
                sum(distinct_key_count) as distinct_key_count
            from gold.fct_quality_metrics where audited_at >= {since}
            group by entity_key, date_key, is_published order by entity_key, date_key, is_published
        """,
        "column_days": f"""
            with days as (
                select entity_key, date_key,
                    row_number() over (partition by entity_key order by date_key desc) as recency
                from gold.fct_quality_metrics group by entity_key, date_key
            )
            select m.entity_key, m.column_name, m.date_key, m.is_published, sum(m.row_count) as row_count,
                sum(m.null_count) as null_count, sum(m.invalid_count) as invalid_count,
                sum(m.filled_count - m.typed_count) as untyped_count,
                cast(round(sum(m.uniqueness * m.typed_count), 0) as bigint) as distinct_count
            from gold.fct_quality_metrics as m
            inner join days on m.entity_key = days.entity_key and m.date_key = days.date_key
            where days.recency <= {LEAST_DAYS}
                or days.recency * (select count(*) from gold.dim_columns) <= {COLUMN_DAYS}
            group by m.entity_key, m.column_name, m.date_key, m.is_published
            order by m.entity_key, m.column_name, m.date_key, m.is_published
        """,
        "attention": """
            select entity_key, attention_type, summary, subject, finding_id, finding_count, commit_hash, runbook_ref,
                clears_when, next_command, purpose, since_at
            from gold.fct_attention order by priority, coalesce(since_at, '1900-01-01') desc, attention_id
        """,
        "remedies": f"""
            select r.finding_id, r.command, r.purpose from gold.fct_remedies as r
            inner join gold.fct_finding_status as s on r.finding_id = s.finding_id
            where {is_shown} order by r.finding_id, r.remedy_number
        """,
        "breaches": f"""
            select entity_key, finding_id, due_at, ended_at, late_minutes from gold.fct_freshness_breaches
            where ended_at is null or ended_at >= {since} order by due_at desc, entity_key
        """,
        "runs": f"""
            select config_file, date_key, status, count(*) as run_count
            from gold.fct_runs where date_key >= {since_key} and status <> 'skipped'
            group by config_file, date_key, status order by config_file, date_key, status
        """,
        "loads": f"""
            with loads as (
                select *, row_number() over (partition by entity_key order by started_at desc, load_id) as recency
                from gold.fct_loads where status not in ('no_change', 'skipped')
            )
            select entity_key, batch_id, activity, status, error_code, runbook_ref, rows_read,
                rows_landed, rows_invalid, expected_rows_min, expected_rows_max, started_at, ended_at, duration_ms
            from loads where recency <= {LOADS_PER_ENTITY} order by entity_key, recency
        """,
        "failures": f"""
            select entity_key, date_key, error_code, runbook_ref, count(*) as failure_count, max(ended_at) as ended_at
            from gold.fct_loads where status = 'failed' and date_key >= {since_key}
            group by entity_key, date_key, error_code, runbook_ref order by max(ended_at) desc
        """,
        "task_failures": f"""
            select entity_key, task_name, date_key, error_code, runbook_ref, count(*) as failure_count,
                max(ended_at) as ended_at
            from gold.fct_tasks where status = 'failed' and date_key >= {since_key}
            group by entity_key, task_name, date_key, error_code, runbook_ref order by max(ended_at) desc
        """,
        "test_failures": f"""
            select entity_key, test_name, status, row_count, is_latest, ended_at from gold.fct_test_failures
            where is_latest = 1 or date_key >= {since_key} order by is_latest desc, ended_at desc, test_name, entity_key
        """,
        "dependents": """
            select entity_key, dependent_name, dependent_type from gold.fct_dependents
            order by entity_key, step_count, dependent_name
        """,
        "readable_pii": """
            select model_name, entity_key, source_column, is_unknown from gold.fct_readable_pii
            order by is_unknown, model_name, coalesce(entity_key, ''), source_column
        """,
        "locks": f"""
            select entity_key, lock_key, event, is_active, run_id, event_at from gold.fct_lock_events
            where is_active = 1 or (event = 'takeover' and date_key >= {since_key}) order by event_at desc
        """,
        "findings": f"""
            select f.finding_id, f.entity_key, f.batch_id, f.date_key, f.check_name, f.column_name,
                f.previous_source_name, f.segment_column, f.severity, f.drift_class, f.runbook_ref, f.confidence,
                f.found_at, s.title, s.message, s.incident_id, s.status, s.is_open, s.outcome, s.closed_by, s.closed_at,
                s.minutes_to_close
            from gold.fct_findings as f
            inner join gold.fct_finding_status as s on f.finding_id = s.finding_id
            where {is_shown} order by f.found_at desc, f.finding_id
        """,
        "holds": f"""
            select batch_id, entity_key, snapshot_date, status, finding_id, runbook_ref, row_count, expected_rows_min,
                expected_rows_max, held_at, resolved_at, held_minutes
            from gold.fct_quarantine where status = 'held' or date_key >= {since_key} order by held_at desc
        """,
        "changes": f"""
            select commit_hash, committed_at, config_file, entity_key, change_type, key_name, finding_id,
                is_undeployed, count(*) as change_count, min(column_name) as column_name
            from gold.fct_config_changes where date_key >= {since_key}
            group by
                commit_hash, committed_at, config_file, entity_key, change_type, key_name, finding_id, is_undeployed
            order by committed_at desc, commit_hash, config_file,
                coalesce(entity_key, ''), coalesce(key_name, ''), change_type
        """,
        "effects": f"""
            select entity_key, commit_hash, finding_id, committed_at, first_run_at, batch_count_before,
                held_count_before, flagged_count_before, batch_count_after, held_count_after, flagged_count_after
            from gold.fct_config_effects as e
            where date_key >= {since_key} and not exists (
                select 1 from gold.fct_config_changes as c
                where c.commit_hash = e.commit_hash and c.entity_key = e.entity_key
                    and c.change_type in ('created', 'deleted') and c.key_name is null and c.column_name is null
            )
            order by committed_at desc, entity_key
        """,
        "files": """
            select config_file, entity_count, last_committed_at, last_commit_hash, is_deleted, is_stale, deployed_at,
                is_undeployed
            from gold.dim_config_files order by config_file
        """,
        "runbooks": "select runbook_ref, runbook_title from gold.dim_runbooks",
    }
