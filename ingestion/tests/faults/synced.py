"""A table in `mode: sync`, and kills of its first load, of a comparison and of a repair."""

import signal
import sqlite3
from contextlib import closing

from faults.victim import Victim
from support.table import CONFIG, OrdersTable

_CURRENT_ROWS = """
    select id, changed from sales_shop.{}
    qualify _batch_seq = max(_batch_seq) over (partition by id) and not _is_deleted order by id
"""


class Synced(OrdersTable):
    """Each change gives `changed` a new value, so a row that stands twice in Bronze has landed twice."""

    def __init__(self, project):
        super().__init__(project)
        self.put(range(150), changed=0)
        self.changes = 0
        self.declare_anew()
        project.ingest()

    def declare_anew(self):
        """Under a name that has never loaded, in place of the last."""
        self.name = f"orders{self.changes}"
        self.project.declare(config=CONFIG, name=self.name, table="orders", primary_key=["id"], load={"mode": "sync"})

    def change(self):
        self.changes += 1
        self.put([0, 149, 149 + self.changes], self.changes)
        self.delete([self.changes])

    def kill(self, at, *command):
        """The source changes again before the next load, which must find both changes."""
        victim = Victim(self.project, *command, at=at)
        status = victim.end()
        assert status in (0, -signal.SIGKILL), victim.output
        self.change()
        self.project.ingest()
        self.check()
        return victim.steps[-1] if status else None

    def check(self):
        with closing(sqlite3.connect(self.project.root / "shop.db")) as database:
            expected = database.execute("select id, changed from orders order by id").fetchall()
        assert self.project.tuples(_CURRENT_ROWS.format(self.name)) == expected
        doubled = f"select id from sales_shop.{self.name} group by id, changed having count(*) > 1"
        assert self.project.values(doubled) == []
        assert not list(self.project.root.glob(f"lake/bronze/Files/batches/*/{self.name}/compared/ranges/*/*"))


def kill_first_load(synced, at):
    synced.change()
    former = synced.name
    synced.declare_anew()
    synced.project.grifo("drop", former, "--reason", "Unused.")
    return synced.kill(at, "ingest", synced.name)


def kill_comparison(synced, at):
    synced.change()
    return synced.kill(at, "ingest", synced.name)


def kill_repair(synced, at):
    synced.change()
    return synced.kill(at, "reconcile", synced.name, "--repair")
