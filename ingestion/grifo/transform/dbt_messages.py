"""What a run and its dbt process tell each other."""

from datetime import datetime

from msgspec import Struct

# It starts the one line of the process's output that is not dbt's own.
ANSWER_MARK = "\x1egrifo "


class GoldInputs(Struct, frozen=True):
    """A mark of each control and catalog table as it is now, and of each node's inputs when it was last built."""

    sources: dict[str, str]
    last_marks: dict[str, str]


class Request(Struct, frozen=True):
    """`up_to_date` names models to leave out. With `gold_inputs`, Grifo's own are left out if unchanged."""

    args: tuple[str, ...]
    variables: dict[str, str]
    up_to_date: frozenset[str]
    gold_inputs: GoldInputs | None
    parses_again: bool


class NodeResult(Struct, frozen=True):
    """`status` and `message` are dbt's own, and the message may quote a row. `times` are in UTC, with no zone."""

    name: str
    resource_type: str
    layer: str
    status: str
    times: tuple[datetime, ...]
    rows_affected: int | None
    failures: int | None
    message: str


class Answer(Struct, frozen=True):
    succeeded: bool
    nodes: tuple[NodeResult, ...] = ()
