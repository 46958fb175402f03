"""What must hold after each step."""

from itertools import pairwise

import duckdb

from support.searching import contents_of

CHECKS = []
READ_ONLY = [("status",), ("findings", "list", "--all"), ("locks", "list"), ("run", "--dry-run")]


def check(function):
    CHECKS.append(function)
    return function


def model_name(entity_id):
    return entity_id.lower().replace(".", "__")


@check
def no_entity_is_stuck(game):
    """The steps on held batches run the commands that `grifo explain` prints."""
    failed = {row["entity_id"]: row for row in _foretold(game) if row["status"] == "failed"}
    for feed in game.feeds:
        if feed.id in failed:
            game.follow_remedy(feed, failed[feed.id]["message"])
    assert not failed or not [row for row in _foretold(game) if row["status"] == "failed"]
    held = [row["batch_id"] for row in game.grifo("quarantine", "list").rows]
    assert sorted(held) == sorted(batch.id for feed in game.feeds for batch in feed.model.with_status("held"))


def _foretold(game):
    return game.grifo("ingest", "--dry-run", expect=(0, 1, 3)).rows


@check
def silver_equals_the_model(game, build=("run",)):
    game.project.grifo("generate")
    game.merged |= game.silver.merged(game.silver.build(*build))
    tables = game.silver.tables()
    for feed in game.feeds:
        rows, rejects = feed.model.silver()
        names = [name for name in ("id", "serial", "amount", "note", "size") if feed.model.column(name)]
        for ending, expected in {"": rows, "__rejects": rejects}.items():
            found = sorted([row[name] for name in names] for row in tables[model_name(feed.id) + ending])
            right = sorted([(row.record | {"size": row.size})[name] for name in names] for row in expected)
            assert found == right, f"{feed.id}{ending} has\n{found}\nand must have\n{right}"
        if feed.child:
            found = sorted((row["parent_id"], row["item"]) for row in tables[model_name(feed.child_id)])
            right = sorted((row.key, item) for row in rows for item in row.items(feed.child["records"]))
            assert found == right, f"{feed.child_id} has\n{found}\nand must have\n{right}"


@check
def history_has_each_version_and_ends_as_silver(game):
    tables = game.silver.tables()
    for feed in (feed for feed in game.feeds if feed.model.has_key):
        found = sorted({row["serial"] for row in tables[f"{model_name(feed.id)}__history"]})
        right = sorted({row.serial for row in feed.model.versions()})
        assert found == right, f"The history of {feed.id} has\n{found}\nand must have\n{right}"
        for name, value in zip(map(model_name, feed.ids), ["serial", "item"], strict=False):
            history = sorted(tables[f"{name}__history"], key=lambda row: (row["_key"], row["_valid_from"]))
            current = [row[value] for row in history if row["_is_current"]]
            assert sorted(current) == sorted(row[value] for row in tables[name]), name
            for row, later in pairwise(history):
                assert row["_key"] != later["_key"] or row["_valid_from"] < row["_valid_to"] <= later["_valid_from"]


@check
def read_only_commands_work_and_write_nothing(game):
    before = _lake_files(game)
    for command in READ_ONLY:
        game.grifo(*command)
    for command in [("validate",), ("generate", "--check"), ("export", "odcs", game.chance.choice(game.feeds).id)]:
        game.project.grifo(*command)
    # Status 3 says that today's YAML would hold a batch.
    game.grifo("plan", "--batches", "1", expect=(0, 3))
    findings = game.grifo("findings", "list", "--all").rows
    for feed in game.feeds:
        own = [row for row in findings if row["entity_id"] == feed.id and row["batch_id"] in _ids(feed)]
        for finding in own[-1:]:
            game.grifo("explain", finding["finding_id"])
        game.grifo("trace", game.chance.choice(_ids(feed)))
        published = [row.serial for batch in feed.model.with_status("published") for row in batch.rows]
        if published:
            assert game.project.values(f"select serial from {feed.id} order by 1") == sorted(published), feed.id
    assert _lake_files(game) == before


def _ids(feed):
    return [batch.id for batch in feed.model.batches]


def _lake_files(game):
    return {file: file.stat().st_mtime_ns for file in (game.project.root / "lake").rglob("*") if file.is_file()}


@check
def everyone_else_is_whole(game):
    for feed in game.feeds:
        rows = sorted(
            (row for batch in feed.model.with_status("published") for row in batch.rows), key=lambda row: row.serial
        )
        right = [(None if row.key in feed.model.anonymised else row.record["who"], row.record["note"]) for row in rows]
        assert not rows or game.project.tuples(f"select who, note from {feed.id} order by serial") == right, feed.id


@check
def no_forbidden_value_is_stored(game):
    root = game.project.root
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as warehouse:
        names = warehouse.sql("select schema_name || '.' || table_name from duckdb_tables()").fetchall()
        contents = {name: str(warehouse.table(name).fetchall()).encode() for (name,) in names}
    files = (file for file in root.rglob("*") if file.is_file() and file.relative_to(root).parts[0] != "sources")
    contents |= {file: contents_of(file) for file in files}
    leaks = [
        (text, place) for place, content in contents.items() for text in game.forbidden if text.encode() in content
    ]
    assert not leaks, leaks
