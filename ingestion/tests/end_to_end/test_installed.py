"""A newcomer's road, with a Grifo that was built into a wheel from a git URL and installed apart from the checkout."""

import csv
import os
import re
import subprocess
import sys

import pytest

from support import REPOSITORY, shared
from support.workspace import Workspace

HEADER_CHANGES = {
    ("2020-03-01", "column_added"): {"Latitude", "Longitude"},
    ("2020-03-22", "column_added"): {"FIPS", "Admin2", "Active", "Combined_Key"},
    ("2020-03-22", "column_renamed"): {"Province_State", "Country_Region", "Last_Update", "Lat", "Long_"},
    ("2020-05-29", "column_added"): {"Incidence_Rate", "Case-Fatality_Ratio"},
}


@pytest.fixture
def shell(tmp_path):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("the source is not a git checkout")
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, f"git+{REPOSITORY.as_uri()}"], check=True, capture_output=True)
    path = os.pathsep.join([str(site / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120

    def run(script):
        variables = os.environ | {"PYTHONPATH": str(site), "PATH": path}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert str(site) in run("python -c 'import grifo; print(grifo.__file__)'")
    return run


@pytest.mark.slow
def test_the_readme_takes_real_files_to_gold(shell, tmp_path):
    reports = shared("data/jhu-covid-daily")
    quick_start = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)[1]
    printed = shell(f"REPORTS={reports}\n{quick_start}")
    assert "Incidence_Rate" in printed

    project = Workspace(tmp_path / "platform")
    records = 0
    for report in reports.glob("*.csv"):
        with report.open(encoding="utf-8-sig", newline="") as text:
            records += sum(1 for _ in csv.DictReader(text))
    assert project.values("select count(*) from health_jhu.daily_reports") == [records]
    assert project.tuples("select count(*), sum(rows_landed) from gold.fct_loads") == [(79, records)]
    changes = """
        select snapshot_date, finding_type, list(source_name) from gold.fct_findings
        where finding_type like 'column_%' or check_name in ('column_order', 'source_type') group by all
    """
    assert {(day, kind): set(names) for day, kind, names in project.tuples(changes)} == HEADER_CHANGES
