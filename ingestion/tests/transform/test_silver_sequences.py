"""Plays seeded sequences of loads, holds, releases, replays and builds, against a reference and a full refresh.

The entities play side by side, each with its own sequence, so that they share the builds.
"""

import itertools
import json
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

from support.dbt import dbt, new_project, snapshot

SEED = 5
BUILDS = 4
HELD_ABOVE = 5
# A part of the key is null, and two keys read the same when their parts are joined.
KEYS = [("a", "x"), ("a", None), ("a|", "y"), ("a", "|y"), ("b", "x"), ("c", "x")]
COLUMNS = [
    {"name": "k1", "type": "string"},
    {"name": "k2", "type": "string"},
    {"name": "serial", "type": "integer", "min": 0, "tolerance": 1},
]


@dataclass
class Batch:
    """A row is (k1, k2, serial), and breaks the contract when its serial is negative."""

    id: str
    name: str
    day: int
    rows: list
    is_published: bool


@dataclass
class Feed:
    name: str
    mode: str
    has_key: bool
    batches: list = field(default_factory=list)

    def declaration(self):
        return {
            "name": self.name,
            "path": f"data/{self.name}/*.csv",
            "snapshot_date_from": "%Y-%m-%d",
            "load": {"mode": self.mode},
            "primary_key": ["k1", "k2"] if self.has_key else [],
            "columns": COLUMNS,
            "post_ingestion_tasks": {
                "volume_check": {"max_rows": HELD_ABOVE},
                "distribution_check": {"enabled": False},
            },
        }

    def expected(self):
        """Silver and its rejects, by applying the published batches one after another."""
        published = [batch for batch in self.batches if batch.is_published]
        if self.mode == "append":
            latest = {batch.name: batch for batch in published}
            published = [batch for batch in published if latest[batch.name] is batch]
        silver, rejects = {}, []
        for batch in sorted(published, key=lambda batch: batch.day):
            identities = [row[:2] if self.has_key else row for row in batch.rows]
            if self.mode == "snapshot":
                silver, rejects = {key: row for key, row in silver.items() if key in identities}, []
            silver |= {key: row for key, row in zip(identities, batch.rows, strict=True) if row[2] > 0}
            rejects += [row for row in batch.rows if row[2] < 0]
        return sorted(row[2] for row in silver.values()), sorted(row[2] for row in rejects)


def deliver(project, feed, chance, serials):
    """A new file or a corrected one, of any of a few days: so some arrive late, and some replace others."""
    day = chance.randint(1, 9)
    size = chance.choice([0, 1, 2, 3, 4, 5, 5, 6, 7, 8])
    rows = [(*chance.choice(KEYS), next(serials) * chance.choice([1, 1, 1, -1])) for _ in range(size)]
    name = f"2026-01-0{day}.csv"
    lines = "".join(f"{k1},{k2 or ''},{serial}\n" for k1, k2, serial in rows)
    project.write(f"data/{feed.name}/{name}", f"k1,k2,serial\n{lines}")
    return name, day, rows


def play_a_step(project, feeds, chance, serials):
    delivered = {f"Test_Files.{feed.name}": (feed, deliver(project, feed, chance, serials)) for feed in feeds}
    for outcome in project.ingest("Test_Files", expect=None):
        assert outcome["status"] in ("published", "quarantined", "no_change"), outcome
        if outcome["batch_id"]:
            feed, delivery = delivered[outcome["entity_id"]]
            feed.batches.append(Batch(outcome["batch_id"], *delivery, outcome["status"] == "published"))


def resolve_some_holds(project, feeds, chance):
    for batch in (batch for feed in feeds for batch in feed.batches):
        if not batch.is_published and chance.random() < 0.4:
            project.grifo("quarantine", "release", batch.id, "--reason", "It is fine")
            batch.is_published = True


def serials_of(silver, model):
    return sorted(row["serial"] for row in silver[model])


def was_merged(project, model):
    return "-- Rebuilt" not in next(project.root.glob(f"target/compiled/**/{model}.sql")).read_text()


def test_silver_equals_the_reference_and_a_full_refresh(tmp_path):
    chance, serials = random.Random(SEED), itertools.count(1)
    kinds = [("append", True)] * 4 + [("snapshot", True)] * 3 + [("append", False), ("snapshot", False)]
    feeds = [Feed(f"feed{number}", *kind) for number, kind in enumerate(kinds)]
    project = new_project(tmp_path)
    document = {"config": {"source_type": "file"}, "entities": [feed.declaration() for feed in feeds]}
    project.write("entities/Test_Files.yml", json.dumps(document))
    database = Database(project)
    project.grifo("generate")

    merges = 0
    for number in range(BUILDS):
        resolve_some_holds(project, feeds, chance)
        for _ in range(chance.randint(1, 2)):
            play_a_step(project, feeds, chance, serials)
        if number:
            project.grifo("replay", chance.choice(feeds).name)
        database.play(number)
        dbt(project, "run", "--select", "silver")
        silver = snapshot(project, "silver")
        for feed in feeds:
            model = f"test_files__{feed.name}"
            found = serials_of(silver, model), serials_of(silver, f"{model}__rejects")
            assert found == feed.expected(), (number, feed)
            merges += was_merged(project, model)
        assert [(row["id"], row["version"]) for row in silver["test_database__orders"]] == database.EXPECTED[number]

    assert merges >= BUILDS and was_merged(project, "test_database__orders"), "rebuilding every time would prove little"
    dbt(project, "build", "--select", "silver", "--full-refresh")
    assert snapshot(project, "silver") == silver


class Database:
    """Delta mode: a held batch is released after a newer one, and must add its rows without overwriting."""

    EXPECTED = ([(1, 1)], [(1, 3)], [(1, 3), (2, 2), (3, 2)], [(1, 3), (2, 4), (3, 2)])

    def __init__(self, project):
        self.project = project
        project.declare(
            "Test_Database",
            {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}},
            table="orders",
            load={"mode": "delta", "cursor": "Version"},
            primary_key=["id"],
            columns=[{"name": "id", "type": "integer"}, {"name": "Version", "type": "integer"}],
            post_ingestion_tasks={"volume_check": {"max_rows": 2}},
        )

    def play(self, number):
        if number == 2:
            self.project.grifo("quarantine", "release", self.held, "--reason", "A busy day")
            return
        if number == 1:
            self.held = self.load("(1, 2), (2, 2), (3, 2)", expect=3)
        self.load({0: "(1, 1)", 1: "(1, 3)", 3: "(2, 4)"}[number])

    def load(self, rows, expect=0):
        with closing(sqlite3.connect(self.project.root / "shop.db")) as connection:
            table = "create table if not exists orders (id integer primary key, Version integer)"
            connection.executescript(f"{table}; replace into orders values {rows}")
        return self.project.ingest("Test_Database", expect=expect)[0]["batch_id"]
