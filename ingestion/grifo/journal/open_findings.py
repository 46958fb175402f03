"""Which findings are open, which of them are one incident, and which an entry closes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from grifo.config.entity import CLASSIFICATION_TAG, says_pii
from grifo.core.names import stable_id
from grifo.journal.entries import (
    Closed,
    Committed,
    Described,
    Description,
    Ended,
    Entry,
    Intent,
    Manifest,
    Notice,
    Publishing,
    Resolution,
    Retracting,
    Verdict,
)
from grifo.journal.records import Closing, ClosingOutcome, Finding

# A repeated warning joins the open incident if its size is within this factor of the first.
SAME_SIZE = 2

# A batch's findings of one family are taken to have one cause. Any other type is a family by itself.
_FAMILIES = {
    **dict.fromkeys(("column_added", "column_removed", "column_renamed", "type_changed"), "columns"),
    **dict.fromkeys(("volume_out_of_range", "contract_violation", "distribution_shift", "format_changed"), "values"),
}


class OpenFinding(Struct, frozen=True):
    """`size` is what was observed when its incident began."""

    incident_id: str
    batch_id: str | None
    type: str
    check: str
    column: str | None
    is_warning: bool
    size: float | None


class Answer(NamedTuple):
    """`by` is a code for what closed the finding."""

    by: str
    outcome: ClosingOutcome = "fixed"


class _Batch(Protocol):
    @property
    def manifest(self) -> Manifest: ...

    @property
    def status(self) -> str: ...

    @property
    def closings(self) -> Mapping[str, Closing]: ...


class _State(Protocol):
    """What these rules read of a journal's state, which applies them."""

    description: Description | None
    intents: dict[int, Intent]
    open_findings: dict[str, OpenFinding]

    @property
    def batches(self) -> Mapping[str, _Batch]: ...

    def successor(self, batch: Any, among: Iterable[Any]) -> object: ...


def finding_id(entry: Verdict | Notice, finding: Finding) -> str:
    """A batch that is judged again gives the same id for the same complaint."""
    subject = entry.batch_id if isinstance(entry, Verdict) else (entry.run_id, entry.at.isoformat())
    return stable_id(subject, finding.type, finding.column, finding.check)


def opened_by(state: _State, entry: Entry) -> dict[str, OpenFinding]:
    """By id. `state` is as it was before the entry."""
    if isinstance(entry, Notice) and (finding := entry.finding):
        # The entities of a file share their source, so they fail or run late together.
        file = state.description.entity_id.partition(".")[0] if state.description else None
        incident_id = stable_id("incident", entry.run_id, file, finding.type, finding.check)
        return {finding_id(entry, finding): _opened(finding, incident_id, batch_id=None, size=finding.observed)}
    if isinstance(entry, Described) and entry.description.is_active:
        # An entity that comes back, also under a new name, has the findings that it left with.
        return {} if not state.description or state.description.is_active else dict(state.open_findings)
    if not isinstance(entry, Verdict):
        return {}
    batch, opened = state.batches[entry.batch_id], {}
    warned = _warnings_of_the_batch_before(state, batch) if entry.findings else {}
    waiting = {(one.type, one.check, one.column): one for one in held_changes(state)} if entry.findings else {}
    for finding in entry.findings:
        if (
            (its_id := finding_id(entry, finding)) in state.open_findings
            or its_id in batch.closings
            or finding.is_noted
        ):
            continue
        earlier = (warned if finding.action == "warn" else waiting).get((finding.type, finding.check, finding.column))
        if earlier and _is_same_size(earlier.size, finding.observed):
            opened[its_id] = _opened(finding, earlier.incident_id, batch_id=entry.batch_id, size=earlier.size)
        else:
            incident_id = stable_id("incident", entry.batch_id, _FAMILIES.get(finding.type, finding.type))
            opened[its_id] = _opened(finding, incident_id, batch_id=entry.batch_id, size=finding.observed)
    return opened


def closed_by(state: _State, entry: Entry) -> dict[str, Answer]:
    """By id. `state` is as it was before the entry."""

    def those(answer: Answer, is_answered: Callable[[OpenFinding], bool]) -> dict[str, Answer]:
        return {its_id: answer for its_id, finding in state.open_findings.items() if is_answered(finding)}

    match state.intents[entry.intent] if isinstance(entry, Committed) else None, entry:
        case _, Closed(finding_id=its_id, closing=closing, by=by):
            return {its_id: Answer(by, closing.outcome)}
        case _, Resolution(decision="discarded", batch_id=batch_id):
            return those(Answer("discard"), lambda one: one.batch_id == batch_id)
        case _, Resolution(batch_id=batch_id):
            return those(Answer("release", "expected"), lambda one: one.batch_id == batch_id and not one.is_warning)
        case Retracting(batch_id=batch_id), _:
            return those(Answer("retraction"), lambda one: one.batch_id == batch_id)
        case Publishing(batch_id=batch_id), _:
            return those(Answer("redelivery"), lambda one: _is_replaced(state, one, by=state.batches[batch_id]))
        case _, Verdict(batch_id=batch_id) as verdict:
            gone = those(Answer("recheck"), lambda one: one.batch_id == batch_id and not _is_still_pii(one, verdict))
            again = {finding_id(verdict, finding) for finding in verdict.findings}
            return {its_id: answer for its_id, answer in gone.items() if its_id not in again}
        case _, Notice(topic=topic):
            return those(Answer("recovery"), lambda one: one.batch_id is None and one.type == topic)
        case _, Described(description=description) if description.is_active:
            return those(Answer("yaml"), lambda one: _is_declared(one, description))
        case _, Described() | Ended(renamed_to=None):
            return those(Answer("removal"), lambda _: True)
    return {}


def _opened(finding: Finding, incident_id: str, *, batch_id: str | None, size: float | None) -> OpenFinding:
    return OpenFinding(
        incident_id=incident_id,
        batch_id=batch_id,
        type=finding.type,
        check=finding.check,
        column=finding.column,
        is_warning=finding.action == "warn",
        size=size,
    )


def held_changes(state: _State) -> list[OpenFinding]:
    """The open findings against history that hold a batch. A later batch with the same change joins their incident."""
    return [
        one
        for one in state.open_findings.values()
        if one.type == "distribution_shift"
        and not one.is_warning
        and state.batches[one.batch_id or ""].status == "held"
    ]


def _warnings_of_the_batch_before(state: _State, batch: _Batch) -> dict[tuple[str, str, str | None], OpenFinding]:
    """Those that are open. After a change of the YAML there are none, since that may have been their answer."""
    return {
        (one.type, one.check, one.column): one
        for one in state.open_findings.values()
        if one.batch_id
        and one.is_warning
        and (before := state.batches[one.batch_id]).manifest.batch_seq == batch.manifest.batch_seq - 1
        and before.manifest.config_hash == batch.manifest.config_hash
    }


def _is_same_size(first: float | None, now: float | None) -> bool:
    return first == now or bool(first and now and 1 / SAME_SIZE <= now / first <= SAME_SIZE)


def _is_replaced(state: _State, finding: OpenFinding, *, by: _Batch) -> bool:
    """Whether it is about a batch that failed, and whose rows another now brings."""
    failed = state.batches.get(finding.batch_id or "")
    return failed is not None and failed.status == "failed" and state.successor(failed, among=[by]) is not None


def _is_still_pii(finding: OpenFinding, verdict: Verdict) -> bool:
    """Personal data is raised only once, so a second audit is silent about it. It may land in another column now."""
    names = {column.name for column in verdict.landing.columns}
    return finding.type == "pii_detected" and (finding.column in names or not names)


def _is_declared(finding: OpenFinding, description: Description) -> bool:
    declared = description.columns.get(finding.column or "")
    if finding.type == "pii_detected":
        return says_pii(description.tags) or bool(declared and CLASSIFICATION_TAG in declared.tags)
    return finding.type == "column_added" and declared is not None
