"""Sources that change at random, and know what Silver must then hold. They use none of Grifo's code."""

import itertools
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone
from random import Random
from typing import ClassVar, NamedTuple

from support.workspace import Workspace

HELD_ABOVE = 5
# A part of the key is null, and two keys read the same when their parts are joined.
KEYS = [("a", "x"), ("a", None), ("a|", "y"), ("a", "|y"), ("b", "x"), ("c", "x")]
COLUMNS = [
    {"name": "k1", "type": "string"},
    {"name": "k2", "type": "string"},
    {"name": "serial", "type": "integer", "min": 0, "tolerance": 1},
]
CHECKS = {"volume_check": {"max_rows": HELD_ABOVE}, "distribution_check": {"enabled": False}}


def moment(tick):
    """Each in another offset, so that the order of the text is not that of the times."""
    zone = timezone(timedelta(hours=tick * 7 % 11 - 5))
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=tick)).astimezone(zone).isoformat()


# How a source writes the number of a change, the declared type, and a lookback that covers every late row.
CURSORS = {
    "integer": (int, "integer", 1000),
    "number as text": (str, None, 1000),
    "timestamp": (moment, "timestamp", "1d"),
    "time as text": (moment, None, "1d"),
}


class Row(NamedTuple):
    """It breaks the contract when its serial is negative. In a table, `tick` is when it truly changed."""

    key: tuple
    serial: int
    tick: int = 0


@dataclass
class File:
    """`identity` stays with a file through corrections and renames."""

    identity: object
    rows: list
    day: int = 0


@dataclass
class Batch:
    id: str
    files: list
    is_published: bool


@dataclass
class Feed:
    project: Workspace
    name: str
    chance: Random
    serials: itertools.count
    batches: list = field(default_factory=list)
    # The first part of each key that was erased. The entity's name changes, and its source's does not.
    erased: set = field(default_factory=set)
    earlier_names: list = field(default_factory=list)

    @property
    def entity(self):
        return f"{self.name}_as{len(self.earlier_names)}" if self.earlier_names else self.name

    @property
    def names(self):
        return {"name": self.entity} | ({"renamed_from": self.earlier_names[-1]} if self.earlier_names else {})

    @property
    def model(self):
        return f"{self.FILE.lower()}__{self.entity}"

    def published(self):
        files = (file for batch in self.batches if batch.is_published for file in batch.files)
        return [replace(file, rows=self.not_erased(file.rows)) for file in files]

    def not_erased(self, rows):
        return [row for row in rows if row.key[0] not in self.erased]

    def new_serial(self):
        return next(self.serials) * self.chance.choice([1, 1, 1, -1])


@dataclass(kw_only=True)
class FileFeed(Feed):
    FILE: ClassVar = "Test_Files"
    CONFIG: ClassVar = {"source_type": "file"}

    mode: str
    is_dated: bool
    has_key: bool = True
    batch: str = "per_file"
    folder: dict = field(default_factory=dict)

    def declaration(self):
        return {
            **self.names,
            "path": f"data/{self.name}/*.csv",
            "load": {"mode": self.mode}
            | ({"on_change": "replace"} if self.mode == "append" else {})
            | ({"on_duplicate_key": "keep_last"} if self.has_key else {}),
            "batch": self.batch,
            "primary_key": ["k1", "k2"] if self.has_key else [],
            "columns": COLUMNS,
            "post_ingestion_tasks": CHECKS,
        } | ({"snapshot_date_from": "%Y-%m-%d"} if self.is_dated else {})

    def deliver(self):
        """Of any of a few days or names: so some files arrive late, and some replace others."""
        if self.is_dated:
            day = min(9, max(1, len(self.batches) + self.chance.randint(-2, 3)))
            return [self._write(f"2026-01-0{day}.csv", day)]
        if self.mode == "snapshot":
            return [self._write("all.csv")]
        step = self.chance.choice(["write", "write", "rotate", "rotate", "rename"])
        logs = ["app.csv", "app.1.csv", "app.2.csv"]
        if step == "rotate" and all(self.folder[name].rows for name in logs if name in self.folder):
            for old, new in reversed(list(itertools.pairwise(logs))):
                self._rename(old, new)
            return [self._write("app.csv")]
        if step == "rename" and (
            filled := [name for name, file in self.folder.items() if file.rows and name[0] != "a"]
        ):
            self._rename(self.chance.choice(filled), f"kept-{next(self.serials)}.csv")
            return []
        # In the order of their numbers, which is neither that of their text nor that of their lengths.
        names = ["1_initial.csv", "2_fix.csv", "10_z.csv"]
        chosen = self.chance.sample(names, 2 if self.batch == "per_run" else 1)
        return [self._write(name) for name in names if name in chosen]

    def _write(self, name, day=0):
        size = self.chance.choice([0, 1, 2, 2, 3, 3] if self.batch == "per_run" else [0, 2, 3, 4, 5, 5, 5, 6, 7])
        rows = [Row(self.chance.choice(KEYS), self.new_serial()) for _ in range(size)]
        lines = "".join(f"{row.key[0]},{row.key[1] or ''},{row.serial}\n" for row in rows)
        self.project.write(f"data/{self.name}/{name}", f"k1,k2,serial\n{lines}")
        self.folder[name] = File(self.folder[name].identity if name in self.folder else object(), rows, day)
        return self.folder[name]

    def _rename(self, old, new):
        if old in self.folder:
            path = self.project.root / "data" / self.name / old
            path.replace(path.with_name(new))
            self.folder[new] = self.folder.pop(old)

    def expected(self):
        """Silver and its rejects, by applying the published files one after another."""
        files = self.published()
        if self.mode == "append":
            latest = {file.identity: file for file in files}
            files = [file for file in files if latest[file.identity] is file]
        silver, rejects = {}, []
        for file in sorted(files, key=lambda file: file.day):
            identities = [row.key if self.has_key else row for row in file.rows]
            if self.mode == "snapshot":
                silver, rejects = {key: row for key, row in silver.items() if key in identities}, []
            silver |= {key: row for key, row in zip(identities, file.rows, strict=True) if row.serial > 0}
            rejects += [row for row in file.rows if row.serial < 0]
        return [sorted(row.serial for row in rows) for rows in (silver.values(), rejects)]


@dataclass(kw_only=True)
class TableFeed(Feed):
    """A table of current rows, whose time may be mistyped, or with `keeps_versions` a log in which some come late."""

    FILE: ClassVar = "Test_Database"
    CONFIG: ClassVar = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    mode: ClassVar = "delta"

    cursor: str
    keeps_versions: bool
    ticks: list = field(default_factory=list)

    def declaration(self):
        _, declared, lookback = CURSORS[self.cursor]
        return {
            **self.names,
            "table": self.name,
            "load": {"mode": "delta", "cursor": "changed", "lookback": lookback, "compare_every": "never"},
            "primary_key": ["k1", "k2"],
            "columns": COLUMNS + ([{"name": "changed", "type": declared}] if declared else []),
            "post_ingestion_tasks": CHECKS,
        }

    def deliver(self):
        spell = CURSORS[self.cursor][0]
        rows = [Row(key, self.new_serial(), self._tick()) for key in self._changed_keys()]
        with closing(sqlite3.connect(self.project.root / "shop.db")) as database, database:
            database.execute(f"create table if not exists {self.name} (k1, k2, serial, changed)")
            for row in rows:
                is_mistyped = spell is moment and not self.keeps_versions and self.chance.random() < 0.3
                changed = spell(row.tick).replace("2026", "2062") if is_mistyped else spell(row.tick)
                if not self.keeps_versions:
                    database.execute(f"delete from {self.name} where k1 = ? and k2 is ?", row.key)
                database.execute(f"insert into {self.name} values (?, ?, ?, ?)", (*row.key, row.serial, changed))
        return [File(object(), rows)]

    def _changed_keys(self):
        size = self.chance.choice([1, 2, 3, 4, 5, 6])
        return self.chance.choices(KEYS, k=size) if self.keeps_versions else self.chance.sample(KEYS, size)

    def _tick(self):
        last = max(self.ticks, default=0)
        earliest = max(1, last - 20) if self.keeps_versions else last + 1
        self.ticks.append(self.chance.choice([tick for tick in range(earliest, last + 9) if tick not in self.ticks]))
        return self.ticks[-1]

    def expected(self):
        rows = sorted((row for file in self.published() for row in file.rows), key=lambda row: row.tick)
        silver = {row.key: row.serial for row in rows if row.serial > 0}
        return [sorted(silver.values()), sorted(row.serial for row in rows if row.serial < 0)]


@dataclass(kw_only=True)
class TableMirror(TableFeed):
    """A table that loses rows and gets old ones back. With `keeps_versions` it is a log that flags them, out of order.

    Silver must hold what it holds. A restore takes it back to its first rows, and its cursor with it.
    """

    rows: list = field(default_factory=list)
    lost: list = field(default_factory=list)
    backup: list = field(default_factory=list)

    def declaration(self):
        declared = super().declaration()
        del declared["load"]["compare_every"]
        declared["load"]["deletes"] = {"when": "serial < 0"} if self.keeps_versions else {"scan_every": "0s"}
        return declared | {"post_ingestion_tasks": {"distribution_check": {"enabled": False}}}

    def deliver(self):
        for key in self.chance.sample(KEYS, 3 if self.rows else len(KEYS)):
            if self.keeps_versions:
                self.rows.append(Row(key, next(self.serials) * self.chance.choice([1, -1]), self._tick()))
            elif (old := next((row for row in self.rows if row.key == key), None)) and self.chance.random() < 0.6:
                self.rows.remove(old)
                self.lost.append(old)
            elif not old and (returning := [row for row in self.lost if row.key == key]):
                self.rows.append(returning[-1])
            else:
                self.rows = [*(row for row in self.rows if row is not old), Row(key, next(self.serials), self._tick())]
                self.lost = [row for row in self.lost if row.key != key]
        self.backup = self.backup or list(self.rows)
        self._save()

    def restore(self):
        self.rows, self.lost, self.ticks = list(self.backup), [], [row.tick for row in self.backup]
        self._save()

    def _save(self):
        rows = [(*row.key, row.serial, CURSORS[self.cursor][0](row.tick)) for row in self.rows]
        with closing(sqlite3.connect(self.project.root / "shop.db")) as database, database:
            database.execute(f"drop table if exists {self.name}")
            database.execute(f"create table {self.name} (k1, k2, serial, changed)")
            database.executemany(f"insert into {self.name} values (?, ?, ?, ?)", rows)

    def expected(self):
        newest = {row.key: row.serial for row in sorted(self.rows, key=lambda row: row.tick)}
        return sorted(serial for serial in newest.values() if serial > 0)


@dataclass(kw_only=True)
class FolderMirror(FileFeed):
    """A file for each day. A restore loses all but the first two."""

    def deliver(self):
        name, rows = f"2026-01-{len(self.folder) + 1:02d}.csv", self.chance.sample(KEYS, 2)
        self.folder[name] = [Row(key, next(self.serials)) for key in rows]
        lines = "".join(f"{row.key[0]},{row.key[1] or ''},{row.serial}\n" for row in self.folder[name])
        self.project.write(f"data/{self.name}/{name}", f"k1,k2,serial\n{lines}")

    def restore(self):
        for name in list(self.folder)[2:]:
            del self.folder[name]
            (self.project.root / "data" / self.name / name).unlink()

    def expected(self):
        files = list(self.folder.values())[-1 if self.mode == "snapshot" else 0 :]
        return sorted({row.key: row.serial for rows in files for row in rows}.values())
