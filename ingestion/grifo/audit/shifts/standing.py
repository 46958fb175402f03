"""What each published batch may teach about a column, or about the volume."""

from collections.abc import Sequence
from enum import Enum

from grifo.audit.shifts import limits
from grifo.journal.records import Finding, Observation


class Standing(Enum):
    USUAL = "usual"
    # It raised a finding that is still open. Nothing is forecast from it.
    SUSPECT = "suspect"
    # Its level is the new normal.
    ACCEPTED = "accepted"
    # Its level is within the range, whose centre stays where it was.
    FALSE_ALARM = "false alarm"
    # It was a fault, and is left out of the history.
    FIXED = "fixed"


# Of several closings that speak of one column, the first in this order counts.
_BY_CLOSING = {"fixed": Standing.FIXED, "expected": Standing.ACCEPTED, "false-alarm": Standing.FALSE_ALARM}


def standing_of(batch: Observation, findings: Sequence[Finding]) -> Standing:
    """`findings` are those of the batch that cast doubt on the column, or on the volume."""
    if not findings:
        return Standing.USUAL
    closings = {batch.closed_as.get((one.column, one.check)) for one in findings}
    # What seasons and weather do is part of the normal history.
    is_usual = all(one.is_noted for one in findings)
    unclosed = Standing.USUAL if is_usual else Standing.ACCEPTED if batch.was_released else Standing.SUSPECT
    return next((standing for closing, standing in _BY_CLOSING.items() if closing in closings), unclosed)


def with_lasting_changes_accepted(standings: Sequence[Standing]) -> list[Standing]:
    result, run = list(standings), 0
    for step, standing in enumerate(standings):
        run = run + 1 if standing is Standing.SUSPECT else 0
        if run >= limits.REPEATS_TO_ACCEPT:
            result[step - run + 1 : step + 1] = [Standing.ACCEPTED] * run
    return result
