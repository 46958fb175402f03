"""What a run and its dbt process tell each other."""

from datetime import datetime

from msgspec import Struct

# It starts the one line of the process's output that is not dbt's own.
ANSWER_MARK = "\x1egrifo "


class Request(Struct, frozen=True):
    """`up_to_date` names models to leave out, and takes the place of `--select`."""

    args: tuple[str, ...]
    variables: dict[str, str]
    up_to_date: frozenset[str]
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
