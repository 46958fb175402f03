"""A table whose rows are deleted or restored, and kills of the loads that follow it."""

import signal

from faults.victim import Victim
from support.table import OrdersTable

REFRESH = ("ingest", "Orders", "--full-refresh")
# The newest row of each key, among the files that count.
_LIVE_IDS = """
    select id from sales_shop.orders
    join (
        select batch_seq as _batch_seq, arg_max(status, version_number) as status from control.deliveries group by 1
    ) using (_batch_seq)
    where status <> 'replaced' group by id having not arg_max(_is_deleted, _batch_seq) order by id
"""


class Mirror(OrdersTable):
    def __init__(self, project):
        super().__init__(project, {"scan_every": "0s"})
        self.ids, self._clock, self.refreshes = list(range(50)), 1000, 0
        self.put(self.ids, self._clock)
        project.ingest()

    def lose_a_row(self):
        self.delete([self.ids.pop()])

    def restore(self):
        """To before the cursor, and with a row that only a full refresh finds."""
        self._clock -= 1
        self.ids = [self.ids[0] - 1, *self.ids[:-1]]
        self.run("delete from orders")
        self.put(self.ids, self._clock)

    def check(self):
        assert self.project.values(_LIVE_IDS) == self.ids
        doubled = "select id from sales_shop.orders group by id, changed, _is_deleted having count(*) > 1"
        assert self.project.values(doubled) == []


def kill_scan(mirror, at):
    mirror.lose_a_row()
    step = _kill(mirror, at, "ingest")
    mirror.project.ingest()
    mirror.check()
    return step


def kill_full_refresh(mirror, at):
    mirror.restore()
    step = _kill(mirror, at, *REFRESH)
    journal = mirror.project.root.glob("lake/bronze/Files/batches/*/*/0*.json")
    asked = sum('"refreshing"' in entry.read_text() for entry in journal)
    mirror.refreshes += 1
    # Once it is in the journal, any load finishes it.
    mirror.project.grifo(*(["ingest"] if asked == mirror.refreshes else REFRESH))
    mirror.check()
    return step


def _kill(mirror, at, *command):
    victim = Victim(mirror.project, *command, at=at)
    status = victim.end()
    assert status in (0, -signal.SIGKILL), victim.output
    return victim.steps[-1] if status else None
