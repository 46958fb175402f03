"""Plays seeded sequences of loads, renames, holds, corrections and replays, against a reference and a full refresh.

The entities play side by side, each with its own sequence, so that they share the builds.
"""

import itertools
import json
import random
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest

from grifo.core import clock
from support.dbt import new_project
from support.fabric import fabric_tenant
from support.silver import silver_builds
from transform.reference import CURSORS, Batch, FileFeed, FolderMirror, TableFeed, TableMirror

pytestmark = pytest.mark.slow

BUILDS = 5
START = datetime(2026, 6, 1, tzinfo=UTC)


def feeds_of(project, chance):
    serials = itertools.count(1)
    files = [
        *({"mode": "append", "is_dated": is_dated} for is_dated in (True, False)),
        {"mode": "append", "is_dated": False, "batch": "per_run"},
        {"mode": "append", "is_dated": False, "has_key": False},
        *({"mode": "snapshot", "is_dated": is_dated} for is_dated in (True, False)),
        {"mode": "snapshot", "is_dated": True, "has_key": False},
    ]
    tables = [{"cursor": cursor, "keeps_versions": chance.random() < 0.4} for cursor in CURSORS]
    return [
        *(FileFeed(project, f"feed{number}", chance, serials, **kind) for number, kind in enumerate(files)),
        *(TableFeed(project, f"table{number}", chance, serials, **kind) for number, kind in enumerate(tables)),
    ]


def declare(project, feeds):
    for kind in (FileFeed, TableFeed):
        entities = [feed.declaration() for feed in feeds if isinstance(feed, kind)]
        project.write(f"entities/{kind.FILE}.yml", json.dumps({"config": kind.CONFIG, "entities": entities}))
    project.grifo("generate")


def load(project, feeds, chance):
    delivered = {f"{feed.FILE}.{feed.entity}": (feed, feed.deliver()) for feed in feeds}
    # The machine's clock is sometimes far ahead.
    with clock.simulated(START + timedelta(days=chance.choice([0, 0, 400]))):
        outcomes = project.ingest(expect=None)
    assert len(outcomes) == len(feeds), outcomes
    for outcome in outcomes:
        feed, files = delivered[outcome["entity_id"]]
        assert outcome["status"] in ("published", "quarantined", "no_change"), outcome
        if outcome["batch_id"]:
            feed.batches.append(Batch(outcome["batch_id"], files, outcome["status"] == "published"))
        else:
            assert not any(feed.not_erased(file.rows) for file in files), outcome


def release_some_holds(project, feeds, chance):
    for batch in (batch for feed in feeds for batch in feed.batches):
        if not batch.is_published and chance.random() < 0.5:
            project.grifo("quarantine", "release", batch.id, "--reason", "It is fine")
            batch.is_published = True


def retract_some_batches(project, feeds, chance):
    """Each then stands as a held one does, and may be released."""
    project.grifo("maintain", chance.choice(feeds).entity)
    for feed in chance.sample(feeds, 3):
        if published := [batch for batch in feed.batches if batch.is_published]:
            batch = chance.choice(published[-3:])
            project.grifo("retract", batch.id, "--reason", "It is wrong")
            batch.is_published = False


def erase_someone(project, feed, chance):
    """The sources go on delivering the person."""
    feed.erased.add(person := chance.choice(["a", "b"]))
    project.grifo("erase", feed.entity, "--where", f"k1={person}", "--reason", "It was requested")


def rename_one_and_drop_one(project, feeds, chance):
    renamed, dropped = chance.sample(feeds, 2)
    renamed.earlier_names.append(renamed.entity)
    feeds.remove(dropped)
    declare(project, feeds)
    project.grifo("drop", dropped.entity, "--reason", "Nobody reads it")
    return dropped


@pytest.mark.parametrize(("engine", "seed"), [("duckdb", 1), ("duckdb", 2), ("fabric", 3)])
def test_silver_equals_the_reference_and_a_full_refresh(tmp_path, engine, seed):
    chance, project = random.Random(seed), new_project(tmp_path / "project")
    feeds = feeds_of(project, chance)
    declare(project, feeds)
    tenant = fabric_tenant(project, warehouse="warehouse_db") if engine == "fabric" else nullcontext()
    with tenant, silver_builds(project) as silver:
        merged = set()
        for number in range(BUILDS):
            release_some_holds(project, feeds, chance)
            if number == 2:
                dropped = rename_one_and_drop_one(project, feeds, chance)
                assert dropped.model not in silver.tables()
            for _ in range(chance.randint(1, 2)):
                load(project, feeds, chance)
            if number:
                retract_some_batches(project, feeds, chance)
                project.grifo("replay", chance.choice(feeds).entity)
            if number in (1, 3):
                erase_someone(project, chance.choice(feeds), chance)
            merged |= silver.merged(silver.build("run"))
            for feed in feeds:
                found = [sorted(silver.values(f"{feed.model}{ending}", "serial")) for ending in ("", "__rejects")]
                assert found == feed.expected(), (number, feed.name)

        modes = {feed.mode for feed in feeds if feed.model in merged}
        assert modes == {"append", "snapshot", "delta"}, "rebuilding every time would prove little"
        project.grifo("maintain", "--verify")
        incremental = silver.tables()
        silver.build("build", "--full-refresh")
        assert silver.tables() == incremental


@pytest.mark.parametrize(("engine", "seed"), [("duckdb", 1), ("fabric", 2)])
def test_silver_mirrors_sources_that_delete_and_are_restored(tmp_path, engine, seed):
    chance, project, serials = random.Random(seed), new_project(tmp_path / "project"), itertools.count(1)
    tables = [
        TableMirror(project, f"table{number}", chance, serials, cursor=cursor, keeps_versions=is_flagged)
        for number, (cursor, is_flagged) in enumerate(itertools.product(["integer", "time as text"], [False, True]))
    ]
    folders = [
        FolderMirror(project, mode, chance, serials, mode=mode, is_dated=True) for mode in ("append", "snapshot")
    ]
    feeds = [*tables, *folders]
    declare(project, feeds)
    tenant = fabric_tenant(project, warehouse="warehouse_db") if engine == "fabric" else nullcontext()
    with tenant, silver_builds(project) as silver:
        merged = set()
        for number in range(BUILDS + 1):
            for feed in feeds * 2:
                feed.deliver()
            if number == BUILDS - 1:
                for feed in feeds:
                    feed.restore()
                project.ingest("*", "--full-refresh")
            for outcome in project.ingest(expect=None):
                assert outcome["status"] != "failed", outcome
                if outcome["status"] == "quarantined":
                    project.grifo("quarantine", "release", outcome["batch_id"], "--reason", "They are gone")
            merged |= silver.merged(silver.build("run"))
            for feed in feeds:
                assert sorted(silver.values(feed.model, "serial")) == feed.expected(), (number, feed.name)
            if number == BUILDS - 2:
                project.grifo("maintain", "--verify")
                incremental = silver.tables()
                silver.build("build", "--full-refresh")
                assert silver.tables() == incremental
        assert merged >= {feed.model for feed in tables}
        project.grifo("maintain", "--verify")
        deleting = project.values("select distinct entity_id from control.corrections where action = 'delete'")
        assert len(deleting) == len(tables)
