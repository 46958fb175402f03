"""Makes every type of item, runs only the commands that Grifo prints, and finds nothing left. Every run is real.

It all happens in `prod`, which is not the default environment, so a command with no `--env` would miss.
"""

import os
import shlex
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from faults.victim import Victim
from grifo import open_project
from grifo.core import clock
from support.dbt import new_project

pytestmark = pytest.mark.slow

ENVIRONMENTS = """
default_environment: dev
environments:
  dev: {bronze: dev/bronze, metadata: dev/metadata}
  prod: {bronze: prod/bronze, metadata: prod/metadata, warehouse: prod.duckdb, config: deployed}
"""
TASKS = """
    tasks:
      - {name: export, type: command, command: "sh export.sh", depends_on: [Ops_Killed.Rows]}
"""
PROD = ("--env", "prod")
STRICT = [{"name": name, "type": "integer", "max": 1} for name in "abc"]


class Platform:
    def __init__(self, project, console):
        self.project, self._console = project, console

    def declare(self, file, content, **entity):
        self.deliver(file, 1, content)
        self.project.declare(file, name=entity.pop("name", "Rows"), path=f"{file}/*", **entity)

    def deliver(self, file, number, content):
        self.project.write(f"{file}/{number}.{'json' if content.startswith('[') else 'csv'}", content)

    def items(self):
        return open_project(self.project.root, "prod").attention()

    def shell(self, line):
        """Also runs the commands that this one prints as the next steps."""
        words = shlex.split(line)
        if words[0] == "grifo":
            said = self.project.grifo(*words[1:], expect=None).err
            for step in said.partition("Review it, then:\n")[2].splitlines():
                self.shell(step)
            return
        identity = {
            f"GIT_{who}_{what}": "data@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        ran = subprocess.run(
            line, shell=True, cwd=self.project.root, env=os.environ | identity | path, capture_output=True
        )
        assert "dbt" in words or ran.returncode == 0, ran.stderr

    def clear(self, *abouts):
        """Runs the command of the first, which must take them all off the list."""
        standing = {about(item): item for item in self.items()}
        assert set(abouts) <= set(standing)
        self.shell(standing[abouts[0]].next_command)
        assert set(abouts).isdisjoint(map(about, self.items())), standing[abouts[0]].next_command

    def commands(self):
        """Those of the items, which the command, Gold and the page must all give."""
        said = self.project.grifo("status", *PROD).err
        in_gold = self.project.grifo("sql", "from gold.fct_attention", "--format", "json", *PROD).rows
        self.project.grifo("console", "--output", "console.html", *PROD)
        self._console.page.goto("about:blank")
        shown = self._console.open(self.project.root / "console.html").attention()
        on_page = self._console.card("Needs attention").locator("li .command code").all_inner_texts()
        printed = [line.strip() for line in said.splitlines() if line.startswith("    ")]
        assert sorted(printed) == sorted(on_page) == sorted(row["next_command"] for row in in_gold)
        for row in in_gold:
            for words in filter(None, (row["clears_when"], row["purpose"], row["message"])):
                assert words in said and any(words in item for item in shown)
        return printed


def about(item):
    return item.attention_type, item.entity_id, item.subject if item.attention_type == "task" else None


def test_each_type_of_item_goes_with_the_commands_that_grifo_prints(tmp_path, console):
    project = new_project(tmp_path / "project")
    platform = Platform(project, console)
    project.write("grifo.yml", ENVIRONMENTS)
    platform.declare("Ops_Small", "id\n1\n", name="Few Rows", post_ingestion_tasks={"volume_check": {"min_rows": 2}})
    platform.declare("Ops_Renamed", "id,pay\n1,10\n2,20\n", columns=[{"name": "id"}, {"name": "pay"}])
    platform.declare("Ops_Cut", '[{"id": 1}, {"id"')
    platform.declare("Ops_Personal", "email\n" + "".join(f"p{n}@example.com\n" for n in range(8)))
    platform.declare(
        "Ops_Odd", "a,b,c\n2,2,2\n", columns=STRICT, post_ingestion_tasks={"contract_check": {"action": "warn"}}
    )
    platform.declare("Ops_Late", "id\n1\n", freshness="1h")
    platform.declare("Ops_Killed", "id\n1\n")
    project.yaml("_tasks.yml", TASKS)
    project.write("export.sh", "exit 1")
    project.commit()
    project.grifo("deploy", *PROD)
    with clock.simulated(clock.now() - timedelta(hours=3)):
        platform.clear(("not_loaded", None, None))

    platform.deliver("Ops_Renamed", 2, "id,wage\n3,10\n4,20\n")
    project.write("export.sh", "kill -9 $PPID")
    assert project.spawn("run", "Ops_Killed", "Ops_Renamed", *PROD).wait() == -9
    platform.deliver("Ops_Killed", 2, "id\n2\n")
    assert Victim(project, "ingest", "Ops_Killed", *PROD, at="delta commit").end() == -9
    project.declare("Ops_Late", name="Rows", path="Ops_Late/*", freshness="2h")
    project.commit()
    project.ingest("Ops_Late", *PROD)
    project.write("models/marts/totals.sql", "select no_such_column from {{ ref('ops_odd__rows') }}")
    project.write("tests/no_pay.sql", "select pay from {{ ref('ops_renamed__rows') }}")
    platform.shell("GRIFO_ENV=prod dbt build --exclude tag:whole_table")

    failed_nodes = ("task", "Ops_Odd.Rows", "totals"), ("task", "Ops_Renamed.Rows", "no_pay")
    assert len(platform.commands()) == 12
    assert "Fails" in console.open(project.root / "console.html", view="quality").card("Failed dbt tests").inner_text()
    filtered = console.open(project.root / "console.html", entity="Ops_Odd.Rows").attention()
    assert [any(name in item for item in filtered) for name in ("totals", "export", "no_pay")] == [True, True, False]

    # What no command can do: the sources send what was missing, and the team mends its own code.
    (project.root / "Ops_Cut/1.json").unlink()
    platform.deliver("Ops_Cut", 2, '[{"id": 1}]')
    platform.deliver("Ops_Late", 2, "id\n2\n")
    project.write("export.sh", "exit 0")
    project.write("models/marts/totals.sql", "select 1 as total")
    (project.root / "tests/no_pay.sql").unlink()

    platform.clear(("undeployed", None, None))
    platform.clear(("held", "Ops_Small.Few Rows", None))
    platform.clear(("failing", "Ops_Cut.Rows", None))
    platform.clear(("late", "Ops_Late.Rows", None))
    platform.clear(("finding", "Ops_Odd.Rows", None))
    platform.clear(("locked", "Ops_Killed.Rows", None))
    platform.clear(*failed_nodes)
    assert len(platform.commands()) == 4
    platform.clear(("task", None, "export"), ("interrupted", None, None))
    platform.clear(("held", "Ops_Renamed.Rows", None))
    platform.clear(("pii", "Ops_Personal.Rows", None))

    assert platform.commands() == []
    assert "All clear" in console.text()
    assert not (project.root / "dev").exists()
