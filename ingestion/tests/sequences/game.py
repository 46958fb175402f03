"""A project in which several entities play, and the commands that tell both Grifo and the model."""

import itertools
import re
import shlex
from random import Random

from sequences.feeds import UNLANDED

REASON = "It was checked."
STATUSES = {"published": "published", "held": "quarantined"}


class Game:
    """`forbidden` are the texts that no file may hold."""

    def __init__(self, project, silver, seed):
        self.project, self.silver, self.chance = project, silver, Random(seed)
        self.serials, self.feeds, self.forbidden = itertools.count(100), [], {UNLANDED}
        # The Silver models that some build has changed incrementally.
        self.merged = set()

    def grifo(self, *arguments, expect=(0,)):
        """A command that answers in JSON."""
        ran = self.project.grifo(*arguments, "--format", "json", expect=None)
        assert ran.status in expect, f"grifo {shlex.join(arguments)}: exit {ran.status}\n{ran.out}\n{ran.err}"
        return ran

    def load(self, feeds, *options):
        """Loads, and for each entity that fails does what the message says."""
        if not feeds:
            return
        outcomes = self.grifo("ingest", *(feed.id for feed in feeds), *options, expect=(0, 1, 3)).rows
        for feed in feeds:
            own = [outcome for outcome in outcomes if outcome["entity_id"] == feed.id]
            if failure := next((outcome for outcome in own if outcome["status"] == "failed"), None):
                assert not options, failure
                self.follow_remedy(feed, failure["message"])
                continue
            batches, landed = feed.new_batches(), [outcome for outcome in own if outcome["batch_id"]]
            assert len(batches) == len(landed), (batches, own)
            for batch, outcome in zip(batches, landed, strict=True):
                feed.model.judge(batch)
                batch.id, batch.is_of_refresh = outcome["batch_id"], "--full-refresh" in options
                feed.note_taken(batch)
                assert outcome["status"] == STATUSES[batch.status], (batch, outcome)
            of_child = [outcome for outcome in outcomes if feed.child and outcome["entity_id"] == feed.child_id]
            assert {outcome["status"] for outcome in of_child} <= {"published", "no_change"}, of_child

    def refresh(self, feed):
        feed.model.eras.append([])
        self.load([feed], "--full-refresh")

    def replay(self, feed):
        self.project.grifo("replay", feed.id)
        for batch in feed.model.with_status("published"):
            feed.model.publish(batch)

    def follow_remedy(self, feed, message):
        """Runs the command that the message names. The load that follows must work."""
        print(f"  {feed.id} follows: {message}")
        named = re.search("`grifo ([^`]+)`", message)
        match shlex.split(named[1]) if named else None:
            case ["replay", feed.id]:
                self.replay(feed)
            case ["ingest", feed.id, "--full-refresh"]:
                self.refresh(feed)
            case _:
                raise AssertionError(f"{feed.id} fails, and names no remedy that the model knows: {message}")
        self.load([feed])

    def advice(self, batch, command):
        """The arguments of that command, as `grifo explain` prints it for a held batch."""
        held = self.grifo("quarantine", "list").rows
        (finding,) = (row["finding_id"] for row in held if row["batch_id"] == batch.id)
        printed = [step["command"] for step in self.grifo("explain", finding).rows[0]["next"]]
        (line,) = (line for line in printed if line.startswith(f"grifo {command} "))
        # The steps try a discard both with and without it.
        return [word for word in shlex.split(line)[1:] if word != "--refetch"]

    def open_findings(self, feed):
        """In an order that does not depend on their ids, which differ each time a seed is played."""
        found = [row for row in self.grifo("findings", "list").rows if row["entity_id"] == feed.id]
        places = {batch.id: place for place, batch in enumerate(feed.model.batches)}
        order = ("finding_type", "check_name", "column_name")
        return sorted(found, key=lambda row: (places.get(row["batch_id"], -1), [row[name] or "" for name in order]))
