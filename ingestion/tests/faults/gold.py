"""Compares the warehouse that was built step by step with a full refresh."""

from support.dbt import dbt

# The rest of Gold is rebuilt whole on every build, and holds the time of that build.
INCREMENTAL = ("fct_findings", "fct_quality_metrics", "fct_loads", "fct_runs", "fct_tasks")
TABLES = [*(f"gold.{name}" for name in INCREMENTAL), "silver.sales_shop__orders"]


def assert_equal_to_a_full_refresh(project):
    # A run logs its own build after it, so Gold is always that much behind.
    dbt(project, "run")
    built = {table: project.tuples(f"from {table} order by all") for table in TABLES}
    dbt(project, "run", "--full-refresh")
    for table, rows in built.items():
        assert rows, f"{table} is empty"
        assert rows == project.tuples(f"from {table} order by all"), f"{table} differs from a full refresh"
