"""The kinds of source. Each changes at random, and knows what a load must take from it. None uses Grifo's code."""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import yaml

from sequences.model import Batch, Model, Row

# Each delivery has a key that is never erased, so that none is empty.
ERASABLE, LASTING = ["a", "b", "c"], ["d", "e"]
# In each card that is first written while the column has `land`.
UNLANDED = "unlanded"


class Feed:
    """A source, its entity file, and the model of its entity. `child` is the declaration of a child entity."""

    def __init__(self, game, file, name="Orders"):
        self.game, self.chance, self.file = game, game.chance, file
        self.tag = f"mark{next(game.serials)}-"
        self.folder = game.project.root / "sources" / file
        self.folder.mkdir(parents=True)
        self.child = None
        checks = {"volume_check": {"max_rows": 4}, "distribution_check": {"enabled": False}}
        types = {"id": "string", "serial": "integer", "amount": "integer"}
        columns = [{"name": column, "type": kind} for column, kind in types.items()]
        if self.chance.random() < 0.7:
            columns[-1].update(min=0, tolerance=self.chance.choice([0, 1, 1]))
        self.model = Model({"name": name, "columns": columns, "post_ingestion_tasks": checks, **self.declaration()})
        self.yaml["history"] = self.model.has_key

    def config(self):
        raise NotImplementedError

    def declaration(self):
        """The entity's keys that say how to read this source."""
        raise NotImplementedError

    def change(self):
        raise NotImplementedError

    def new_batches(self):
        """What a load would take now, in its order."""
        raise NotImplementedError

    def note_taken(self, batch):
        self.model.eras[-1].append(batch)

    @property
    def yaml(self):
        return self.model.yaml

    @property
    def id(self):
        return f"{self.file}.{self.yaml['name']}"

    @property
    def child_id(self):
        return f"{self.file}.{self.child['name']}"

    @property
    def ids(self):
        return [self.id, self.child_id] if self.child else [self.id]

    @property
    def path(self):
        return self.game.project.root / "entities" / f"{self.file}.yml"

    def save(self):
        entities = [self.yaml, *([self.child | {"parent": self.yaml["name"]}] if self.child else [])]
        self.path.write_text(yaml.safe_dump({"config": self.config(), "entities": entities}, sort_keys=False))

    def add_child(self):
        self.child = {
            "name": "Items",
            "records": "lines",
            "primary_key": ["item"],
            "history": True,
            "columns": [{"name": "item", "type": "integer"}, {"name": "guest", "type": "string"}],
            "post_ingestion_tasks": {"distribution_check": {"enabled": False}},
        }

    def read_back(self):
        self.model.yaml = yaml.safe_load(self.path.read_text())["entities"][0]

    def remove(self):
        self.path.unlink()
        shutil.rmtree(self.folder)

    def mark(self, key):
        return f"{self.tag}{key}-"

    def new_rows(self, keys):
        card = UNLANDED if "land" in self.model.column("card") else "card"
        amounts = self.chance.choices([5, -1, -2], [7, 1, 1], k=len(keys))
        return [
            Row(key, next(self.game.serials), amount, self.mark(key), card)
            for key, amount in zip(keys, amounts, strict=True)
        ]

    def some_keys(self):
        keys = [self.chance.choice(LASTING), *self.chance.sample(ERASABLE, self.chance.randint(1, 3))]
        return keys if self.chance.random() < 0.85 else ERASABLE + LASTING


def cells(row):
    return {name: json.dumps(cell) if isinstance(cell, list) else cell for name, cell in row.record.items()}


class Files(Feed):
    def __init__(self, *arguments, mode="append", has_key=True):
        self.mode, self.has_key, self.files, self.sent = mode, has_key, {}, {}
        super().__init__(*arguments)

    def config(self):
        return {"source_type": "file"}

    def declaration(self):
        key = {"primary_key": ["id"]} if self.has_key else {}
        return {"path": f"sources/{self.file}/*.csv", "load": {"mode": self.mode}, **key}

    def change(self):
        name = self.chance.choice(["a.csv", "b.csv", "c.csv"] if self.mode == "append" else ["all.csv"])
        keys = self.some_keys()
        if name in self.files and self.chance.random() < 0.5:
            keys = list(dict.fromkeys(row.key for row in self.files[name]))
        rows = self.new_rows(keys + keys[:1] * (self.chance.random() < 0.15))
        table = csv.DictWriter(text := io.StringIO(), list(cells(rows[0])))
        table.writeheader()
        table.writerows(map(cells, rows))
        self.game.project.write(self.folder / name, text.getvalue())
        self.files[name] = rows

    def move(self, old, new):
        (self.folder / old).rename(self.folder / new)
        self.files[new] = self.files.pop(old)
        for batch in self.model.batches:
            batch.name = new if batch.name == old else batch.name

    def new_batches(self):
        taken = {batch.name: self.sent[batch] for batch in self.model.eras[-1]}
        changed = [name for name in sorted(self.files) if self.files[name] != taken.get(name)]
        return [Batch(name, self.model.screened(self.files[name])) for name in changed]

    def note_taken(self, batch):
        super().note_taken(batch)
        self.sent[batch] = self.files[batch.name]


class Family(Files):
    """It has a child from the start. Any other feed with a key may gain one."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.add_child()


class Table(Feed):
    """A table of current rows, read by its cursor alone. A row's serial is its cursor."""

    def __init__(self, *arguments):
        # For each batch: the cursor at which its read began and ended.
        # `served` are the batches whose --refetch a load has answered.
        self.rows, self.reads, self.served = {}, {}, []
        super().__init__(*arguments)

    def config(self):
        return {"source_type": "relational", "connection": {"url": f"sqlite:///sources/{self.file}/shop.db"}}

    def declaration(self):
        load = {"mode": "delta", "cursor": "serial", "compare_every": "never"}
        return {"table": "orders", "primary_key": ["id"], "load": load}

    def change(self):
        rows = self.new_rows(self.some_keys())
        self.rows |= {row.key: row for row in rows}
        names = list(cells(rows[0]))
        with closing(sqlite3.connect(self.folder / "shop.db")) as database, database:
            database.execute(f"create table if not exists orders ({', '.join(names)}, primary key (id))")
            database.executemany(f"replace into orders values (:{', :'.join(names)})", map(cells, rows))

    def new_batches(self):
        kept = [batch for batch in self.model.eras[-1] if not batch.is_refetched]
        taken = {row.key: row for batch in kept for row in batch.rows}
        answer = [row for row in self.model.screened(self.rows.values()) if row.serial >= self._low()]
        rows = [row for row in answer if taken.get(row.key) != row]
        return [Batch(f"result {len(self.model.batches)}", rows)] if rows else []

    def note_taken(self, batch):
        self.reads[batch] = self._low(), max(row.serial for row in batch.rows)
        self.served = [one for one in self.model.batches if one.is_refetched]
        super().note_taken(batch)

    def _low(self):
        era = self.model.eras[-1]
        reached = max((self.reads[batch][1] for batch in era if not batch.is_refetched), default=0)
        return min([reached, *(self.reads[one][0] for one in era if one.is_refetched and one not in self.served)])


class Synced(Table):
    """The same table with no cursor. A load lands each row that Grifo has neither taken nor been told to give up."""

    def declaration(self):
        return super().declaration() | {"load": {"mode": "sync"}}

    def new_batches(self):
        era, rows = self.model.eras[-1], self.model.screened(self.rows.values())
        if era:
            offered = [row for one in era if one.status != "published" and not one.is_refetched for row in one.rows]
            current, rejects = self.model.silver()
            rows = [row for row in rows if row not in (*offered, *current, *rejects)]
        return [Batch(f"result {len(self.model.batches)}", rows, is_compared=bool(era))] if rows else []

    def note_taken(self, batch):
        Feed.note_taken(self, batch)


# By the name of the entity's file. Each plays beside the others.
KINDS = {
    "Test_Keyed": Files,
    "Test_Family": Family,
    "Test_Keyless": partial(Files, has_key=False),
    "Test_Snapshot": partial(Files, mode="snapshot"),
    "Test_Delta": Table,
    "Test_Sync": Synced,
}
