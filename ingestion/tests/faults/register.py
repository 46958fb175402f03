"""A project of people and their visits, in which one is erased, or the whole is renamed or dropped."""

import json
import signal
import time
from collections import Counter

from faults.victim import Victim
from support.searching import places_holding


class Register:
    def __init__(self, project):
        self.project, self.name = project, "People0"
        self.people, self.erased, self.corrections = [], [], Counter()
        self._serial = 0
        project.yaml("_scheduler.yml", "retry_policy: {backoff: 0s}")
        self.declare()

    def declare(self, **more):
        checks = {"post_ingestion_tasks": {"distribution_check": {"enabled": False}}}
        people = {"name": self.name, "path": "data/*.json", "primary_key": ["id"], **checks, **more}
        visits = {"name": "Visits", "parent": self.name, "records": "visits", **checks}
        document = {"config": {"source_type": "file"}, "entities": [people, visits]}
        self.project.write("entities/Sales_Shop.yml", json.dumps(document))

    def deliver(self, *again):
        """Returns the first of two new people."""
        new = [f"person-{self._serial + number:04d}" for number in (0, 1)]
        self._serial += 2
        rows = [{"id": one[-4:], "who": one, "visits": [{"guest": one}]} for one in (*new, *again)]
        self.project.write(f"data/{self._serial:04d}.json", json.dumps(rows))
        self.people += new
        return new[0]

    def erase_command(self, person):
        return "erase", self.name, "--where", f"who={person}", "--reason", "Asked."

    def forget(self, person):
        self.people.remove(person)
        self.erased.append(person)

    def check(self):
        project = self.project
        assert project.values(f"select who from sales_shop.{self.name} order by 1") == self.people
        assert project.values("select guest from sales_shop.visits order by 1") == self.people
        assert not [place for person in self.erased for place in places_holding(project.root / "lake", person)]
        # Each erased person had one row in each entity, however many runs the erasure took.
        assert project.values("select coalesce(sum(row_count), 0) from control.corrections where action = 'erase'") == [
            2 * len(self.erased)
        ]
        events = "select action from control.corrections where action in ('rename', 'drop')"
        assert Counter(project.values(events)) == self.corrections
        assert project.values("select count(*) - count(distinct record_id) from control.corrections") == [0]
        assert not list(project.root.glob("lake/bronze/.scratch/*"))
        project.grifo("maintain", "--verify")


def kill_erase(register, at):
    """A load comes between the kill and the second try, and brings the person again."""
    project, person = register.project, register.deliver()
    project.ingest()
    step, steps = _kill(register, at, *register.erase_command(person))
    is_recorded = steps.count("erasing") == 2
    register.deliver(*[person] * is_recorded)
    project.ingest()
    if not is_recorded:
        project.grifo(*register.erase_command(person))
    register.forget(person)
    register.check()
    return step


def kill_rename(register, at):
    register.deliver()
    register.project.ingest()
    former, register.name = register.name, f"People{len(register.people)}"
    register.declare(renamed_from=former)
    register.deliver(*register.erased)
    step, _ = _kill(register, at, "ingest")
    register.project.ingest()
    register.corrections["rename"] += 1
    register.check()
    return step


def kill_drop(register, at):
    project = register.project
    project.declare("Sales_Old", name=(name := f"Leads{len(register.people)}"), path="leads/*.csv")
    project.write("leads/a.csv", "id,who\n1,lead-to-drop\n2,lead-to-erase\n")
    register.deliver()
    project.ingest()
    (project.root / "entities/Sales_Old.yml").unlink()
    drop = ("drop", name, "--reason", "Unused.")
    step, steps = _kill(register, at, *drop)
    project.ingest()
    if "ended" not in steps:
        project.grifo(*drop)
    assert not places_holding(project.root / "lake", "lead-to-")
    newest = f"select arg_max(is_active, version_number) from catalog.entities where entity_id = 'Sales_Old.{name}'"
    assert project.values(newest) == [False]
    register.corrections["drop"] += 1
    register.check()
    return step


def kill_expiry(register, at):
    """A replay comes between the kill and the next upkeep, and must find each batch in raw or in the table."""
    project = register.project
    for _ in range(2):
        register.deliver()
    project.ingest()
    settings = project.write("grifo.yml", "environments: {dev: {raw_retention: 1s}}")
    time.sleep(1)
    step, _ = _kill(register, at, "maintain", register.name)
    project.grifo("replay", register.name)
    project.grifo("maintain", register.name)
    assert len(list(project.root.glob("lake/bronze/Files/raw/*/people*/*/*/*/*"))) == 1, "only the newest is kept"
    settings.unlink()
    register.check()
    return step


def _kill(register, at, *command):
    """Returns the step after which the command died, or None if it had fewer, and all that it made."""
    victim = Victim(register.project, *command, at=at)
    assert victim.end() in (0, -signal.SIGKILL), victim.output
    return victim.steps[-1] if victim.end() else None, victim.steps
