"""The auditor's guide as it is written, and the lineage of a project's own models in every place that uses it."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import REPOSITORY
from support.browser import chromium
from support.dbt import dbt, new_project, warehouse
from support.examples import examples
from support.http import Reply, http_server
from support.silver import silver_builds

pytestmark = pytest.mark.slow

QUERIES = dict(re.findall(r"```sql\n-- (.*)\n((?s:.*?))```", (REPOSITORY / "docs/auditing.md").read_text()))
CUSTOMERS = "{{ ref('sales_crm__customers') }}"
ENTITY = examples("auditing.md")["entities/Sales_Crm.yml"] + (
    "      - {name: phone, type: string, tags: {security.classification: PII}, silver: hash}\n"
    "      - {name: score, type: integer, max: 9}\n"
    "      - {name: unread, type: string}\n"
)
MARTS = {
    "mailing_list": QUERIES["models/marts/mailing_list.sql"],
    "passing": f"{{{{ config(materialized='ephemeral') }}}} select * from {CUSTOMERS}",
    "phones": "select phone from {{ ref('passing') }}",
    "scored": f"select id from {CUSTOMERS} where score > 1",
    "counted": "select count(*) as customers from {{ ref('scored') }}",
    "from_bronze": "select email as raw from {{ source('sales_crm', 'customers') }}",
    "growing": f"{{{{ config(materialized='incremental') }}}} select email as text from {CUSTOMERS}",
}
OPAQUE = {
    "as_json": f"select to_json(whole) as j from {CUSTOMERS} as whole",
    "below_json": "select j from {{ ref('as_json') }}",
    "bypass": "select email from silver.sales_crm__customers",
}
PERSONAL = """
    select model_name, column_name, is_hashed from governance.column_lineage
    where (is_pii or is_pii is null) and model_name not like 'sales%' order by all
"""


def write_marts(project, marts):
    for name, sql in marts.items():
        project.write(f"models/marts/{name}.sql", sql)


def deliver(project, day, tier, score=5):
    project.write(
        f"data/customers/2026-01-0{day}.csv", f"id,tier,email,phone,score,unread\n42,{tier},a@b.eu,5,{score},x\n"
    )


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("lineage") / "project")
    project.write("entities/Sales_Crm.yml", ENTITY)
    write_marts(project, MARTS)
    for day, tier in ((1, "bronze"), (2, "silver"), (4, "gold")):
        deliver(project, day, tier)
    with pytest.MonkeyPatch.context() as patch, http_server(lambda request: Reply(status=202)) as hook:
        patch.setenv("GRIFO_HASH_KEY", "a key")
        patch.setenv("HOOK", hook.url)
        project.write("grifo.yml", 'environments: {dev: {alerts: [{type: webhook, url: "${HOOK}"}]}}')
        project.grifo("run")
        first = project.tuples(PERSONAL)
        answers = {name: project.tuples(QUERIES[name]) for name in ("On the 3rd", "Personal data")}

        deliver(project, 5, "gold", score=10)
        project.ingest(expect=3)
        (alert,) = (item for item in hook.requests[-1].json["items"] if item["type"] == "contract_violation")

        def explained():
            return project.grifo("explain", alert["id"], "--format", "json").rows[0]["models"]

        def planned(column):
            project.write("entities/Sales_Crm.yml", re.sub(rf".*name: {column},.*\n", "", ENTITY))
            (plan,) = project.grifo("plan", "--batches", "0", "--format", "json", expect=None).rows
            return plan["problems"], plan["notes"]

        named = explained()
        plans = {column: planned(column) for column in ("unread", "tier")}
        with silver_builds(project) as silver:
            # As in a pull request's check, Silver has lost the column before the plan is made.
            planned("unread")
            project.grifo("generate")
            write_marts(project, {"everything": f"select * from {CUSTOMERS}"})
            silver.build("run", select="sales_crm__customers+")
            plans["through a star"] = planned("unread")
            write_marts(project, {"phones": MARTS["phones"] + " -- edited"})
            silver.build("compile", select="phones")
            named_after_an_edit = explained()
        (project.root / "models/marts/everything.sql").unlink()
        write_marts(
            project, OPAQUE | {name: MARTS[name].replace("email", "tier") for name in ("growing", "from_bronze")}
        )
        # Gold's list is built before the marts, which have no `ref` to it.
        selected = ["--select", "fct_readable_pii", "path:models/marts"]
        plain = [Path(sys.executable).with_name("dbt"), "run", *selected]
        subprocess.run(plain, cwd=project.root, check=True)
    return SimpleNamespace(**locals())


def test_the_guide_answers_both_questions(story):
    assert story.answers["On the 3rd"] == [(42, "silver")]
    assert ("mailing_list", "address", "Sales_Crm.Customers", "email") in story.answers["Personal data"]
    assert ("sales_crm__customers__history", "email", "Sales_Crm.Customers", "email") in story.answers["Personal data"]


def test_pii_is_followed_from_silver_and_bronze(story):
    assert story.first == [
        ("from_bronze", "raw", False),
        ("growing", "text", False),
        ("mailing_list", "address", False),
        ("phones", "phone", True),
    ]


def test_plain_dbt_follows_a_change_keeps_what_old_rows_hold_and_lists_the_unknown(story):
    assert story.project.tuples(PERSONAL) == [
        *((name, None, False) for name in OPAQUE),
        ("growing", "text", False),
        ("mailing_list", "address", False),
        ("phones", "phone", True),
    ]


def test_explain_and_an_alert_name_only_what_depends_on_the_column(story):
    own = {"sales_crm__customers", "sales_crm__customers__history"}
    assert set(story.named) == set(story.alert["models"]) == own | {"scored", "counted"}
    assert set(story.named_after_an_edit) == own | {"scored", "counted", "everything", "phones"}


def test_a_lost_column_is_a_problem_only_if_something_reads_it(story):
    assert story.plans["unread"] == ([], ["Silver loses `unread`."])
    assert story.plans["tier"] == (["Silver loses `tier`."], [])
    assert story.plans["through a star"] == (["Silver loses `unread`."], [])


def test_the_console_lists_the_models_with_readable_pii(story):
    story.project.grifo("console", "--output", "console.html")
    with chromium() as console:
        console.open(story.project.root / "console.html", view="governance")
        rows = [row[:2] for row in console.rows("Models with readable PII") if not row[0].startswith("sales")]
        assert rows == [["growing", "email"], ["mailing_list", "email"], *([name, "Unknown"] for name in OPAQUE)]
        assert console.troubles == []


def test_only_a_changed_model_is_parsed_again_and_a_view_below_it_is_then_unknown(story):
    with warehouse(story.project) as connection:
        connection.execute("""
            update grifo_state.column_origins set source_column = 'planted'
            where column_name = 'id' and model_name in ('scored', 'mailing_list')
        """)
    write_marts(story.project, {"scored": MARTS["scored"].replace("select id", "select id, email")})
    dbt(story.project, "run", "--select", "scored mailing_list")
    planted = "select model_name from governance.column_lineage where source_column = 'planted'"
    assert story.project.values(planted) == ["mailing_list"]
    assert {("scored", "email", False), ("counted", None, False)} <= set(story.project.tuples(PERSONAL))
