"""`grifo run` leaves out a Gold model only if building it would change nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from grifo.core import clock
from support.dbt import dbt, new_project, snapshot, warehouse

pytestmark = pytest.mark.slow

NOON = datetime(2026, 12, 31, 12, tzinfo=UTC)
COLUMNS = [{"name": "id", "type": "integer"}]
ZERO_PII = {"gold_holds_no_personal_text", "gold_columns_have_a_kind", "gold_descends_from_metadata_only"}
BUILT = """
    select task_name from control.activity_log where activity in ('model', 'seed', 'test') and status = 'succeeded'
    and run_id = (select arg_max(run_id, ended_at) from control.activity_log)
"""


def tables(project):
    return {name: rows for schema in ("gold", "governance") for name, rows in snapshot(project, schema).items()}


def test_gold_follows_each_kind_of_change_and_skips_the_rest(tmp_path):
    project = new_project(tmp_path)
    project.declare(columns=COLUMNS)

    def run(hours, expect=0):
        with clock.simulated(NOON + timedelta(hours=hours)):
            project.grifo("run", expect=expect)
        return set(project.values(BUILT))

    project.write("data/1.csv", "id\n1\n")
    everything = run(0)
    project.write("data/2.csv", "id\n2\n")
    built = run(1)
    assert {"fct_loads", "fct_attention", "dim_build", *ZERO_PII} <= built
    assert {"dim_countries", "fct_findings", "iso_countries", "int_dependents"} <= everything - built

    # What a build by hand did to a table, and a table that is gone, are made good.
    with clock.simulated(NOON + timedelta(hours=2)):
        dbt(project, "run", "--empty", "--select", "dim_runbooks")
    with warehouse(project) as connection:
        connection.execute("drop table gold.dim_countries")
    project.write("data/3.csv", "id\nthree\n")
    built = run(3, expect=3)
    assert {"dim_runbooks", "dim_countries", "fct_findings", "fct_quarantine"} <= built

    project.write("data/4.csv", "id\n4\n")
    built = run(3.5, expect=None)
    kept = {name: rows for name, rows in tables(project).items() if name not in built}
    with clock.simulated(NOON + timedelta(hours=4)):
        dbt(project, "run", "--full-refresh", "--select", "tag:grifo")
    assert kept["fct_findings"] and kept == {name: rows for name, rows in tables(project).items() if name in kept}

    run(5)
    project.write("models/marts/ids.sql", "select id from {{ ref('sales_shop__orders') }}")
    run(6)
    assert "ids" in project.values("select dependent_name from gold.fct_dependents")
    run(13)
    assert project.values("select max(year(date_day)) from gold.dim_dates") == [2027]
