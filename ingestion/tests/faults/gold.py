"""Compares the warehouse that was built step by step with a full refresh."""

from grifo.config.project import load_project
from grifo.transform.runner import run_dbt

# The rest of Gold is rebuilt whole on every build, and holds the time of that build.
INCREMENTAL = ("fct_findings", "fct_quality_metrics", "fct_loads", "fct_runs", "fct_lock_events")
TABLES = [*(f"gold.{name}" for name in INCREMENTAL), "silver.sales_shop__orders"]


def assert_equal_to_a_full_refresh(project):
    """Call it right after a `grifo run`. Only that run's last rows are still to come, and they are for fct_tasks."""
    built = {table: project.tuples(f"from {table} order by all") for table in TABLES}
    refresh = run_dbt(load_project(project.root), ["run", "--full-refresh"])
    assert refresh.succeeded, refresh.output
    for table, rows in built.items():
        assert rows, f"{table} is empty"
        assert rows == project.tuples(f"from {table} order by all"), f"{table} differs from a full refresh"
