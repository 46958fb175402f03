"""What one entity must hold, worked out from the manual. It uses none of Grifo's code."""

from dataclasses import dataclass, field
from typing import NamedTuple

LISTS = ("lines", "extras")


class Row(NamedTuple):
    """No two rows have one `serial`, and a later row has a greater one. Each text starts with `mark`."""

    key: str
    serial: int
    amount: int
    mark: str
    card: str

    @property
    def record(self):
        """As the source has it."""
        lists = {name: [{"item": item, "guest": f"{self.mark}guest"} for item in self.items(name)] for name in LISTS}
        texts = {"who": f"{self.mark}who", "card": f"{self.mark}{self.card}", "note": f"{self.mark}note{self.serial}"}
        return {"id": self.key, "serial": self.serial, "amount": self.amount, "size": str(self.size), **texts, **lists}

    @property
    def size(self):
        return self.serial % 7

    def items(self, records):
        count, first = {"lines": (1 + self.serial % 2, 0), "extras": (self.serial % 3, 5)}[records]
        return [self.serial * 10 + first + number for number in range(count)]


@dataclass(eq=False)
class Batch:
    """`name` is its file's. `rejected` are the rows that broke the contract when it was last published or replayed."""

    name: str
    rows: list
    id: str = ""
    status: str = "new"
    rejected: list = field(default_factory=list)
    contains: "Batch | None" = None
    is_of_refresh: bool = False
    may_have_expired: bool = False
    is_refetched: bool = False
    is_compared: bool = False


class Model:
    """`yaml` is the entity's declaration, which the steps edit."""

    def __init__(self, yaml):
        self.yaml, self.erased, self.anonymised = yaml, set(), set()
        # Each full refresh starts another list.
        self.eras = [[]]

    @property
    def batches(self):
        return [batch for era in self.eras for batch in era]

    def with_status(self, *statuses):
        return [batch for batch in self.batches if batch.status in statuses]

    def column(self, name):
        return next((column for column in self.yaml["columns"] if column["name"] == name), {})

    @property
    def has_key(self):
        return "primary_key" in self.yaml

    def screened(self, rows):
        return [row for row in rows if row.key not in self.erased]

    def erase(self, key):
        self.erased.add(key)
        for batch in self.batches:
            batch.rows, batch.rejected = self.screened(batch.rows), self.screened(batch.rejected)

    def verdict(self, batch):
        load, broken = self.yaml["load"], self._broken(batch)
        keys = [row.key for row in batch.rows if row not in broken]
        earlier = self._compared_with(batch)
        reasons = [
            not batch.is_compared and len(batch.rows) > self.yaml["post_ingestion_tasks"]["volume_check"]["max_rows"],
            len(broken) > self.column("amount").get("tolerance", 0) * len(batch.rows),
            self.has_key and len(set(keys)) < len(keys) and "on_duplicate_key" not in load,
            earlier and "on_change" not in load and not self._has_all_of(batch, earlier),
        ]
        return "held" if any(reasons) else "published"

    def judge(self, batch):
        earlier = self._compared_with(batch)
        batch.contains = earlier if earlier and self._has_all_of(batch, earlier) else None
        batch.status, batch.rejected = self.verdict(batch), self._broken(batch)

    def publish(self, batch):
        batch.status, batch.rejected = "published", self._broken(batch)

    def silver(self):
        """The current rows and the rejects, by applying the batches that count one after another."""
        current, rejects = {}, []
        for batch in self._counting():
            identities = [row.key if self.has_key else row for row in batch.rows]
            if self.yaml["load"]["mode"] == "snapshot":
                current, rejects = {key: row for key, row in current.items() if key in identities}, []
            for identity, row in zip(identities, batch.rows, strict=True):
                is_older = self.yaml["load"]["mode"] == "delta" and row.serial < current.get(identity, row).serial
                if row not in batch.rejected and not is_older:
                    current[identity] = row
            rejects += batch.rejected
        return list(current.values()), rejects

    def versions(self):
        """Each row has a serial of its own, so the last valid row of each key in a published batch is a version."""
        valid = ([row for row in batch.rows if row not in batch.rejected] for batch in self.with_status("published"))
        return {row for rows in valid for row in {row.key: row for row in rows}.values()}

    def _broken(self, batch):
        return [row for row in batch.rows if row.amount < self.column("amount").get("min", row.amount)]

    def _compared_with(self, batch):
        """The last published version of its file, if the audit looks at that."""
        load, era = self.yaml["load"], self.eras[-1]
        is_asked = "on_change" not in load or (load["on_change"] == "add" and not self.has_key)
        if load["mode"] != "append" or not is_asked or (batch.id and batch not in era):
            return None
        before = era[: era.index(batch)] if batch in era else era
        return next((one for one in reversed(before) if (one.name, one.status) == (batch.name, "published")), None)

    def _has_all_of(self, batch, earlier):
        now = [row.key if self.has_key else row for row in batch.rows]
        return all((row.key if self.has_key else row) in now for row in earlier.rows if row not in earlier.rejected)

    def _counting(self):
        counting = []
        for era in self.eras:
            refresh = [batch for batch in era if batch.is_of_refresh]
            if any(batch.status == "published" for batch in refresh):
                waiting = {batch.name for batch in refresh if batch.status != "published"}
                counting = [batch for batch in counting if batch.name in waiting]
            counting += [batch for batch in era if batch.status == "published"]
        if self.yaml["load"]["mode"] != "append":
            return counting
        return [batch for batch in counting if not any(self._supersedes(later, batch) for later in self.batches)]

    def _supersedes(self, later, batch):
        batches = self.batches
        if later.status != "published" or later.name != batch.name or batches.index(later) <= batches.index(batch):
            return False
        if self.yaml["load"].get("on_change") != "add" or (later in self.eras[-1] and batch not in self.eras[-1]):
            return True
        while later and later is not batch:
            later = later.contains
        return later is batch
