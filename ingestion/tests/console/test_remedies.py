"""A project with `config: deployed` gets into trouble, and its team does what the console says. Every run is real."""

import re
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from grifo.transform.runner import GOLD_SELECTOR
from support import shared
from support.browser import VIEWS
from support.dbt import dbt, new_project

pytestmark = pytest.mark.slow

REPORTS = "data/jhu-covid-daily"
# The days on which the reports' columns changed, each with the day before.
REPORT_DAYS = ("02-29", "03-01", "03-21", "03-22", "05-28", "05-29")
ORDERS, STAFF = "Sales_Shop.Orders", "Hr_People.Staff"
WITHOUT_TESTS = ("--exclude-resource-type", "test", "unit_test")


def deliver_reports(project):
    """The last one comes again today, with one more column."""
    for day in REPORT_DAYS:
        text = (shared(REPORTS) / f"{day}-2020.csv").read_text(encoding="utf-8-sig")
        project.write(f"jhu/{day}-2020.csv", text)
    header, *rows = text.splitlines()
    today = "\n".join([f"{header},Tested", *(f"{row},1" for row in rows)])
    project.write(f"jhu/{datetime.now(UTC):%m-%d-%Y}.csv", today)
    project.declare("Health_Jhu", name="Reports", path="jhu/*.csv", snapshot_date_from="%m-%d-%Y")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("remedies"))
    project.write("grifo.yml", "environments: {dev: {config: deployed}}")

    def expect_orders(rows):
        project.declare(post_ingestion_tasks={"volume_check": {"min_rows": rows}})

    def console(name):
        project.grifo("console", "--output", f"{name}.html")
        return project.root / f"{name}.html"

    with suppress(pytest.skip.Exception):
        deliver_reports(project)
    expect_orders(3)
    project.write("data/1.csv", "id\n1\n2\n")
    project.declare("Hr_People", name="Staff", path="staff.csv")
    project.write("staff.csv", "email\n" + "".join(f"p{n}@example.com\n" for n in range(8)))
    tasks = project.yaml("_tasks.yml", "tasks: [{name: export, type: command, command: 'false'}]")
    project.write("models/marts/totals.sql", "select no_such_column")
    project.commit()
    project.grifo("deploy")
    dbt(project, "build", "--select", GOLD_SELECTOR, *WITHOUT_TESTS)
    unloaded = console("unloaded")
    project.grifo("run", expect=1)
    troubled = console("troubled")

    tasks.unlink()
    project.write("models/marts/totals.sql", "select 1 as total")
    tagged = [{"name": "email", "tags": {"security.classification": "PII"}}]
    project.declare("Hr_People", name="Staff", path="staff.csv", columns=tagged)
    project.commit()
    project.grifo("deploy")
    (finding,) = project.values(f"select finding_id from control.findings where entity_id = '{ORDERS}'")
    expect_orders(1)
    fix = project.commit(f"Expect fewer orders\n\nGrifo-Finding: {finding}")
    project.write("data/2.csv", "id\n3\n")
    project.ingest(ORDERS, expect=3)
    dbt(project, "build", *WITHOUT_TESTS)
    built = console("built")
    listed = project.grifo("findings", "list", "--all", "--format", "json").rows
    in_gold = project.sql("select finding_id, incident_id, closed_by from gold.fct_finding_status")

    project.grifo("deploy")
    project.grifo("quarantine", "recheck")
    project.write("data/3.csv", "id\n4\n5\n")
    project.ingest()
    (command,) = set(project.values("select next_command from gold.fct_attention where attention_type = 'task'"))
    project.grifo(*shlex.split(command)[1:])
    mended = console("mended")
    return SimpleNamespace(**locals())


def items(console, file, *words):
    return [item for item in console.open(file).attention() if all(word in item for word in words)]


def test_deployed_yaml_with_no_load_says_so(console, story):
    for view in VIEWS:
        text = console.open(story.unloaded, view=view).text()
        assert "Nothing has been loaded yet" in text and "grifo run --env dev" in text and " > " not in text


def test_a_plain_build_clears_a_mended_model_and_a_run_clears_a_removed_task(console, story):
    assert [len(items(console, story.troubled, "Failing", name)) for name in ("export", "totals")] == [1, 1]
    (item,) = items(console, story.built, "Failing")
    assert "export" in item and story.command in item
    assert items(console, story.mended, "Failing") == []


def test_a_column_that_is_tagged_and_deployed_goes_with_the_next_load(console, story):
    (item,) = items(console, story.built, STAFF)
    assert "Clears when a load runs after the YAML classifies the column" in item
    assert items(console, story.mended, STAFF) == []


def test_an_undeployed_fix_is_named_and_not_blamed(console, story):
    assert len(items(console, story.built, "Held", ORDERS)) == 2
    assert len(items(console, story.built, "not deployed", "Sales_Shop.yml", story.fix[:7])) == 1
    console.open(story.built, view="quality", entity=ORDERS)
    assert console.rows("From finding to fix")[0][-1] == "No load has run it"
    (row,) = console.exported("From finding to fix")
    assert (row["Commit"], row["Finding id"], row["Rate after (share)"]) == (story.fix, story.finding, "")
    assert (row["Held before"], row["Batches before"], row["Batches after"]) == ("2", "2", "0")


def test_the_fix_counts_from_the_first_load_that_ran_it(console, story):
    (row,) = console.open(story.mended, view="quality", entity=ORDERS).exported("From finding to fix")
    assert (row["Held before"], row["Held after"], row["Batches after"]) == ("2", "0", "1")
    assert console.open(story.mended, entity=ORDERS).attention() == []
    assert "All clear" in console.text()


def test_the_findings_command_and_gold_agree_on_what_a_commit_closed(story):
    def states(rows):
        return {row["finding_id"]: (row["incident_id"], row["closed_by"]) for row in rows}

    assert states(story.listed) == states(story.in_gold)
    of_orders = [row["closed_by"] for row in story.listed if row["entity_id"] == ORDERS]
    assert of_orders == ["commit", None]


def test_the_heatmap_has_the_old_reports_and_the_change_of_today(console, story):
    shared(REPORTS)
    console.open(story.troubled, view="schema", window="all", domain="Health")
    months = console.card("Drift by domain and month").locator("thead th").all_inner_texts()
    ((_, *counts),) = console.rows("Drift by domain and month")
    drift = """select strftime(snapshot_date, '%b %Y'), count(*)::varchar from control.findings
        where drift_class is not null and entity_id = 'Health_Jhu.Reports' group by all"""
    expected = dict(story.project.tuples(drift))
    assert dict(zip(months, counts, strict=True)) == expected
    assert {"Mar 2020", f"{datetime.now(UTC):%b %Y}"} <= set(expected)
    assert sum(map(int, counts)) == sum(console.figures().values())


def test_the_reports_renames_are_in_the_classes_that_the_legend_gives_them(console, story):
    shared(REPORTS)
    console.open(story.troubled, view="schema", window="all", domain="Health")

    def renames(title):
        told = (re.fullmatch(r"(.*?: \w+): .* Was: (.*)\.", row["Finding"]) for row in console.exported(title))
        return dict(found.groups() for found in told if found)

    assert renames("Breaking changes") == {"Column renamed: lat": "Latitude", "Column renamed: long": "Longitude"}
    assert renames("Additive changes") == {
        "Name spelled differently: province_state": "Province/State",
        "Name spelled differently: country_region": "Country/Region",
        "Name spelled differently: last_update": "Last Update",
    }
    additive, breaking = console.card("Drift by class").locator("header p").inner_text().split("Breaking")
    assert "a name spelled differently" in additive and "renames" in breaking
