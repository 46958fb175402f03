"""The JHU CSSE COVID-19 daily reports, whose changes are known, and the benchmark itself."""

import subprocess
import sys

import pytest

from support import REPOSITORY, shared
from support.feeds import deliver, usual
from support.workspace import Workspace


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("jhu"))
    for file in shared("data/jhu-covid-daily").glob("0[1-4]-*.csv"):
        project.write(f"data/{file.name}", file.read_bytes())
    project.declare(snapshot_date_from="%m-%d-%Y", load={"mode": "snapshot"})
    project.ingest()
    return project.sql("select *, strftime(snapshot_date, '%m-%d') as day from control.findings order by day")


def test_the_renames_of_march_22_are_one_event_each(reports):
    changes = [row for row in reports if row["day"] == "03-22" and row["finding_type"].startswith("column_")]
    assert {(row["finding_type"], row["previous_source_name"], row["source_name"]) for row in changes} == {
        ("column_renamed", "Province/State", "Province_State"),
        ("column_renamed", "Country/Region", "Country_Region"),
        ("column_renamed", "Last Update", "Last_Update"),
        ("column_renamed", "Latitude", "Lat"),
        ("column_renamed", "Longitude", "Long_"),
        *(("column_added", None, name) for name in ("FIPS", "Admin2", "Active", "Combined_Key")),
    }


def test_the_change_of_grain_is_reported_and_then_accepted(reports):
    volumes = {row["day"]: row for row in reports if row["check_name"] == "volume"}
    assert volumes["03-22"]["observed"] == 3417
    assert "grain" in volumes["03-22"]["message"]
    assert not [day for day in volumes if "03-25" <= day <= "03-30"]


def test_each_flip_of_the_date_format_is_reported_and_nothing_else_is(reports):
    flips = [(row["day"], row["column_name"]) for row in reports if row["check_name"] == "date_format"]
    days = "01-23 01-31 02-02 03-22 03-23 03-28 03-31 04-02 04-03 04-04 04-05"
    assert flips == [(day, "last_update") for day in days.split()]


def test_mainland_china_becoming_china_is_reported(reports):
    checks = [row["check_name"] for row in reports if (row["day"], row["column_name"]) == ("03-11", "country_region")]
    assert checks == ["new_categories"]


def test_the_benchmark_replays_a_folder(project):
    deliver(project, "Feed", usual(11))
    command = [sys.executable, REPOSITORY / "benchmarks/detection/run.py", project.root / "Feed", "--ingest"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    table = {cells[0]: cells[1:] for line in lines for cells in [line.strip("| ").split(" | ")]}
    assert table["**All**"][:4] == ["1", "0.0%", "0.0%", "0.0%"]
    assert table["units x100"][2] == table["zeros 50%"][2] == "100.0%"
