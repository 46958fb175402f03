"""What dbt did, in words that may go into the control tables."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from grifo.core.wording import counted
from grifo.transform.dbt_messages import Answer, NodeResult

Status = Literal["succeeded", "failed", "warned", "skipped"]

_STATUSES: dict[str, Status] = {
    "success": "succeeded",
    "pass": "succeeded",
    "warn": "warned",
    "skipped": "skipped",
    "no-op": "skipped",
}
_KIND_OF_ERROR = re.compile(r"\b(Binder|Catalog|Compilation|Constraint|Conversion|Database|IO|Parser|Parsing) Error\b")
# The next two match text that the Silver materialization and the lake plugin write.
_CHANGES = re.compile(r"(?:REBUILT|MERGED) (\d+) inserted, (\d+) updated")
_REFUSAL = re.compile(
    r"(?:Compilation|Runtime) Error in (?:model|test) .*\n\s+(?:Runtime Error\s+)?(?:\S.*Tables/\w+/\w+: )?"
    r"(Silver of [\w.]+ was left as it is: .*|The table [\w.]+ is damaged\. .*)"
)
# Fabric's errors for a write that met another, such as that of its own compaction.
_CONFLICT = re.compile(r"\b(Msg|[Ee]rror:?) (24556|24706)\b|aborted due to update conflict")
_MET_A_WRITER = "Another writer changed the table at the same time. Run again."
_SEE_LOG = "The details are in logs/dbt.log."


@dataclass(frozen=True)
class DbtNode:
    """`resource_type` is model, test or seed. `layer` is the schema, and for a test that of what it tests."""

    name: str
    resource_type: str
    layer: str
    status: Status
    started_at: datetime
    ended_at: datetime
    rows_affected: int | None
    message: str | None
    rows_inserted: int | None = None
    rows_updated: int | None = None
    rows_failed: int | None = None


@dataclass(frozen=True)
class DbtRun:
    """`message` says why it failed and, like a node's, quotes no row. `output` is dbt's own text, which may."""

    succeeded: bool
    nodes: tuple[DbtNode, ...]
    message: str | None = None
    output: str = ""

    @property
    def can_pass(self) -> bool:
        """True when all that failed may succeed if it is tried again."""
        return {node.message for node in self.nodes if node.status == "failed"} == {_MET_A_WRITER}


def dbt_run(answer: Answer, output: str, started_at: datetime, clock_offset: timedelta) -> DbtRun:
    """`clock_offset` turns dbt's times into those of a simulated clock."""
    nodes = tuple(_node(result, started_at, clock_offset) for result in answer.nodes)
    return DbtRun(answer.succeeded, nodes, None if answer.succeeded else _failure(nodes, output), output)


def _node(result: NodeResult, started_at: datetime, clock_offset: timedelta) -> DbtNode:
    status = _STATUSES.get(result.status, "failed")
    times = [moment.replace(tzinfo=UTC) + clock_offset for moment in result.times] or [started_at]
    changes = _CHANGES.fullmatch(result.message)
    return DbtNode(
        name=result.name,
        resource_type=result.resource_type,
        layer=result.layer,
        status=status,
        started_at=min(times),
        ended_at=max(times),
        rows_affected=result.rows_affected if (result.rows_affected or 0) >= 0 else None,
        message=_node_message(result, status),
        rows_inserted=int(changes[1]) if changes else None,
        rows_updated=int(changes[2]) if changes else None,
        rows_failed=result.failures if result.status in ("fail", "warn") else None,
    )


def _node_message(result: NodeResult, status: Status) -> str | None:
    if status == "succeeded":
        return None
    if status == "skipped":
        return "Something that it depends on failed."
    if result.status in ("fail", "warn"):
        return f"The test found {counted(result.failures or 1, 'fault')}. {_SEE_LOG}"
    refusal = _REFUSAL.match(result.message)
    return refusal[1] if refusal else _error_message(result.message)


def _error_message(text: str) -> str:
    """Only the kind of error is taken from dbt's text, since an engine quotes the value that it stumbled on."""
    if "Could not set lock" in text:
        return "Another program has the warehouse open. Close it, and run again."
    if _CONFLICT.search(text):
        return _MET_A_WRITER
    kind = _KIND_OF_ERROR.search(text)
    return f"dbt reported {f'this: {kind[0]}' if kind else 'an error'}. {_SEE_LOG}"


def _failure(nodes: tuple[DbtNode, ...], output: str) -> str:
    failed = [node for node in nodes if node.status == "failed"]
    if not failed:
        return _error_message(output)
    return f"{counted(len(failed), 'dbt node')} failed, first {failed[0].name}. {failed[0].message}"
