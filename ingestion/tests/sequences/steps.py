"""What can happen to an entity. Each step acts on the project, and tells the model."""

import re
import shutil
import tempfile
from collections.abc import Callable
from typing import NamedTuple

from sequences.feeds import ERASABLE, KINDS, LASTING, Files, Table
from sequences.game import REASON, STATUSES
from sequences.model import LISTS


class Step(NamedTuple):
    play: Callable
    when: Callable
    weight: float


STEPS = []


def step(when=lambda feed: True, weight=1):
    """`when` says whether it can happen to a feed now."""

    def register(play):
        STEPS.append(Step(play, when, weight))
        return play

    return register


def has(*statuses):
    return lambda feed: feed.model.with_status(*statuses)


def pick(game, feed, *statuses):
    return game.chance.choice(feed.model.with_status(*statuses)[-3:])


@step()
def ingest(game, feed):
    feed.change()
    feed.change()
    game.load([feed])


@step()
def full_refresh(game, feed):
    game.refresh(feed)


@step()
def dry_run(game, feed):
    feed.change()
    if (ran := game.grifo("ingest", feed.id, "--dry-run", expect=(0, 1, 3))).status == 1:
        game.follow_remedy(feed, next(row["message"] for row in ran.rows if row["status"] == "failed"))
        return
    foretold = [row["status"] for row in ran.rows if row["entity_id"] == feed.id]
    assert foretold == [STATUSES[feed.model.verdict(batch)] for batch in feed.new_batches()], ran.rows


@step(when=has("held"), weight=3)
def release(game, feed):
    batch = pick(game, feed, "held")
    game.grifo(*game.advice(batch, "quarantine release"))
    feed.model.publish(batch)


@step(when=has("retracted"), weight=2)
def release_retracted(game, feed):
    batch = pick(game, feed, "retracted")
    allowed = (0, 1) if batch.may_have_expired else (0,)
    ran = game.grifo("quarantine", "release", batch.id, "--reason", REASON, expect=allowed)
    if ran.status:
        assert "raw_retention" in ran.err, ran.err
    else:
        feed.model.publish(batch)


@step(when=has("held"), weight=2)
def discard(game, feed):
    batch = pick(game, feed, "held")
    _give_up(game, feed, batch, game.advice(batch, "quarantine discard"), "discarded")


@step(when=has("published"), weight=2)
def retract(game, feed):
    batch = pick(game, feed, "published")
    _give_up(game, feed, batch, ["retract", batch.id, "--reason", REASON], "retracted")
    verify(game, feed)


def _give_up(game, feed, batch, command, status):
    # Without the earlier raw files, a refetch lands more rows again than the manual says.
    can_refetch = isinstance(feed, Table) and not any(one.may_have_expired for one in feed.model.batches)
    refetch = can_refetch and game.chance.random() < 0.5
    game.grifo(*command, *["--refetch"] * refetch)
    batch.status, batch.is_refetched = status, batch.is_refetched or refetch
    if refetch:
        game.load([feed])


@step(when=has("held"), weight=2)
def recheck(game, feed):
    batch = pick(game, feed, "held")
    command = game.advice(batch, "quarantine recheck")
    feed.model.judge(batch)
    game.grifo(*command, expect=(3 if batch.status == "held" else 0,))


@step(when=has("held"), weight=2)
def propose(game, feed):
    batch = pick(game, feed, "held")
    # `grifo explain` does not print this command for a finding that no edit answers.
    (finding,) = (row["finding_id"] for row in game.grifo("quarantine", "list").rows if row["batch_id"] == batch.id)
    ran = game.grifo("propose", finding, "--apply", expect=(0, 1))
    assert not ran.status or "No YAML edit answers" in ran.err, ran.err
    feed.read_back()
    feed.model.judge(batch)
    game.grifo("quarantine", "recheck", batch.id, expect=(3 if batch.status == "held" else 0,))


@step(when=lambda feed: any(batch.status != "published" for batch in feed.model.batches))
def close_finding(game, feed):
    for finding in game.open_findings(feed)[-1:]:
        outcome = game.chance.choice(["expected", "fixed", "false-alarm"])
        game.grifo("findings", "close", finding["finding_id"], "--as", outcome, "--reason", REASON)
        assert finding["finding_id"] not in [row["finding_id"] for row in game.open_findings(feed)]


@step(when=has("published"), weight=2)
def replay(game, feed):
    game.replay(feed)
    if feed.child and game.chance.random() < 0.5:
        game.project.grifo("replay", feed.child_id)


@step()
def erase(game, feed):
    """The source goes on delivering the person."""
    key = game.chance.choice(ERASABLE)
    command = ("erase", feed.id, "--where", f"who={feed.mark(key)}who", "--reason", REASON)
    game.grifo(*command, "--dry-run")
    game.project.grifo("generate")
    game.grifo(*command)
    feed.model.erase(key)
    game.forbidden.add(feed.mark(key))


@step(weight=0.5)
def erase_and_restore_bronze(game, feed):
    """The backup is from just before the erasure."""
    game.load([feed])
    bronze = game.project.root / "lake/bronze"
    with tempfile.TemporaryDirectory() as backup:
        shutil.copytree(bronze, backup, dirs_exist_ok=True)
        erase(game, feed)
        shutil.rmtree(bronze)
        shutil.copytree(backup, bronze)
    game.load([feed])


@step()
def anonymise(game, feed):
    """Every row stays, in later deliveries too."""
    if not feed.model.column("who"):
        feed.yaml["columns"].append({"name": "who", "tags": {"security.classification": "PII"}, "required": True})
        feed.save()
    game.project.grifo("generate")
    key = game.chance.choice(LASTING)
    game.grifo("erase", feed.id, "--where", f"who={feed.mark(key)}who", "--anonymise", "--reason", REASON)
    feed.model.anonymised.add(key)
    game.forbidden.add(f"{feed.mark(key)}who")


@step(weight=0.3)
def drop(game, feed):
    """Another source then takes the entity's name."""
    feed.remove()
    game.project.grifo("generate")
    for entity in reversed(feed.ids):
        game.project.grifo("drop", entity, "--reason", REASON)
    game.forbidden.add(feed.tag)
    game.feeds[game.feeds.index(feed)] = successor = KINDS[feed.file](game, feed.file, feed.yaml["name"])
    successor.save()
    # The marks outlive the drop, and the new source gives the keys to other people. One that had no row left none.
    for key in sorted(feed.model.erased | feed.model.anonymised) if feed.model.has_key else ():
        ran = game.project.grifo(
            "erase", successor.id, "--where", f"id={key}", "--lift", "--reason", REASON, expect=None
        )
        assert not ran.status or "No row is screened" in ran.err, ran.err
    ingest(game, successor)


@step()
def maintain(game, feed):
    if game.chance.random() < 0.7:
        verify(game, feed)
    else:
        game.grifo("maintain")


def verify(game, feed):
    game.grifo("maintain", *feed.ids, "--verify")


@step()
def expire_raw(game, feed):
    """A round is longer than the retention."""
    settings = game.project.root / "grifo.yml"
    before = settings.read_text()
    settings.write_text("environments: {dev: {raw_retention: 1h}}")
    game.grifo("maintain", *feed.ids)
    settings.write_text(before)
    for batch in feed.model.batches[:-1]:
        batch.may_have_expired |= batch.status != "held"


@step()
def delete_checkpoints(game, feed):
    journals = game.project.root / "lake/bronze/Files/batches" / feed.file.lower()
    checkpoints = list(journals.glob("*/checkpoint*"))
    assert checkpoints
    for checkpoint in checkpoints:
        checkpoint.unlink()
    for cache in journals.glob("*/taken"):
        shutil.rmtree(cache)


@step(when=lambda feed: isinstance(feed, Files) and feed.mode == "append")
def move_file(game, feed):
    game.load([feed])
    feed.move(game.chance.choice(sorted(feed.files)), f"moved{next(game.serials):06d}.csv")
    game.load([feed])


@step()
def rename(game, feed):
    entity = feed.child if feed.child and game.chance.random() < 0.3 else feed.yaml
    stem = re.sub(r"\d", "", entity["name"])
    entity.update(renamed_from=entity["name"], name=f"{stem}{next(game.serials)}")
    feed.save()
    # Until a load has moved the history, other commands see an empty entity.
    game.load([feed])


@step(when=lambda feed: feed.yaml["load"]["mode"] == "append")
def set_on_change(game, feed):
    load = feed.yaml["load"]
    load["on_change"] = game.chance.choice([one for one in ("add", "replace") if one != load.get("on_change")])
    feed.save()
    game.load([feed])


@step(when=lambda feed: feed.model.has_key)
def toggle_on_duplicate_key(game, feed):
    if not feed.yaml["load"].pop("on_duplicate_key", None):
        feed.yaml["load"]["on_duplicate_key"] = "keep_last"
    feed.save()


@step(when=lambda feed: not feed.model.column("note"))
def declare_column(game, feed):
    feed.yaml["columns"].append({"name": "note", "type": "string"})
    feed.save()


@step(when=lambda feed: not feed.model.column("size"))
def declare_column_with_new_type(game, feed):
    """It landed as text, so the load asks for a replay."""
    feed.yaml["columns"].append({"name": "size", "type": "integer"})
    feed.save()
    game.load([feed])


@step(weight=2)
def change_check(game, feed):
    feed.model.column("amount").update(min=game.chance.choice([0, 0, -1, -5]), tolerance=game.chance.choice([0, 1]))
    feed.save()


@step(when=lambda feed: not feed.model.column("card"))
def set_land(game, feed):
    feed.yaml["columns"].append({"name": "card", "type": "string", "land": game.chance.choice(["drop", "hash"])})
    feed.save()
    ingest(game, feed)
    game.forbidden.update(f"{feed.mark(key)}card" for key in (*ERASABLE, *LASTING))


@step(when=lambda feed: feed.model.has_key and not feed.child)
def add_child(game, feed):
    feed.add_child()
    feed.save()
    game.load([feed])


@step(when=lambda feed: feed.child)
def change_records(game, feed):
    (feed.child["records"],) = set(LISTS) - {feed.child["records"]}
    feed.save()
    game.load([feed])
