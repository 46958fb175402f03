"""Runs the checks on every column, and keeps one finding for each cause."""

from collections.abc import Callable, Sequence
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import categories, numbers, writing
from grifo.audit.shifts.baseline import standings
from grifo.audit.shifts.column import SENSITIVITIES, Column, Sample
from grifo.audit.shifts.copies import copies
from grifo.audit.shifts.forecast import MIN_POINTS
from grifo.audit.shifts.volume import has_odd_volume, volume
from grifo.config.entity import DistributionCheck
from grifo.core.names import snake_case
from grifo.journal.records import Finding, Observation

HISTORY_LENGTH = 56
# A rule explains a column's change once it is broken by this much more of the rows than usual.
EXPLAINING_SHARE = 0.02

Check = Callable[[Column], Finding | None]

# The first check that fires speaks for its column, so causes come before their symptoms.
# These are faults in how values are written, whichever rows the batch holds.
WRITING_CHECKS: tuple[Check, ...] = (
    writing.apparent_type,
    writing.number_format,
    writing.padding,
    writing.case,
    numbers.units,
)
# These also follow from holding other rows than usual, so a change of volume explains them.
POPULATION_CHECKS: tuple[Check, ...] = (
    categories.relabelled,
    numbers.magnitude,
    categories.new_categories,
    categories.mix,
    numbers.kinds_of_number,
    writing.length,
    numbers.spread,
    categories.variety,
)


def find_shifts(batch: Observation, history: Sequence[Observation], check: DistributionCheck) -> list[Finding]:
    """`history` holds accepted batches only, oldest first. `batch.findings` is what is already known of the batch."""
    if not check.enabled or not history:
        return []
    history = history[-HISTORY_LENGTH:]
    resized = None if has_odd_volume(batch) else volume(batch, history, check)
    muted = set(map(snake_case, check.mute))
    columns = [column for column in _columns(batch, history, check) if column.name not in muted]
    found: dict[str, Finding] = {}
    symptoms: dict[str, Finding] = {}
    explained = {column.name for column in columns if _is_explained(column.name, batch, history)}
    for column in columns:
        if column.name in explained:
            continue
        nulls = writing.nulls(column)
        has_more_nulls = nulls and (nulls.observed or 0) > (nulls.expected_low or 0)
        if finding := (nulls if has_more_nulls else writing.date_format(column) or _first(WRITING_CHECKS, column)):
            found[column.name] = finding
        elif finding := nulls or _first(POPULATION_CHECKS, column):
            symptoms[column.name] = finding
    for finding, twins in copies(columns):
        if not any(name in found or name in symptoms or name in explained for name in twins):
            found[twins[0]] = finding
    if resized:
        found = {"": _with_symptoms(resized, symptoms)} | found
    elif not has_odd_volume(batch):
        found |= symptoms
    return [replace(finding, action=check.action) for finding in found.values()]


def _first(checks: Sequence[Check], column: Column) -> Finding | None:
    if len(column.normal) < MIN_POINTS or not column.now.shape.sampled:
        return None
    return next((finding for check in checks if (finding := check(column))), None)


def _with_symptoms(resized: Finding, symptoms: dict[str, Finding]) -> Finding:
    if not symptoms:
        return resized
    columns = "1 column" if len(symptoms) == 1 else f"{len(symptoms)} columns"
    return replace(
        resized,
        message=f"{resized.message} The values of {columns} moved with it: the grain or scope may have changed.",
        detail="\n".join(f"{name}: {finding.message}" for name, finding in symptoms.items()),
    )


def _columns(batch: Observation, history: Sequence[Observation], check: DistributionCheck) -> list[Column]:
    raised = [{finding.column for finding in one.findings if _is_shift(finding)} for one in history]
    resized = [has_odd_volume(one) for one in history]
    weekdays = [one.snapshot_date.weekday() for one in history]
    # What each batch renamed, by the step of the batch before it.
    renamed = [
        {finding.column: finding.previous_column for finding in one.findings if finding.type == "column_renamed"}
        for one in (*history[1:], batch)
    ]
    columns = []
    for name, profile in batch.profiles.items() if batch.rows else ():
        seen, former = [], name
        for step in reversed(range(len(history))):
            former = renamed[step].get(former) or former
            if history[step].rows and former in history[step].profiles:
                seen.append((step, history[step].profiles[former], resized[step] or former in raised[step]))
        seen.reverse()
        standing = standings([is_odd for *_, is_odd in seen], [history[step].was_released for step, *_ in seen])
        past = [
            Sample(step, weekdays[step], history[step].rows, earlier, earlier.shape, its_standing)
            for (step, earlier, _), its_standing in zip(seen, standing, strict=True)
        ]
        now = Sample(len(history), batch.snapshot_date.weekday(), batch.rows, profile, profile.shape)
        if past:
            columns.append(Column(name, batch.columns[name].type, now, past, SENSITIVITIES[check.sensitivity]))
    return columns


def _is_shift(finding: Finding) -> bool:
    return finding.type in ("distribution_shift", "type_changed", "format_changed") and finding.check != "date_format"


def _is_explained(name: str, batch: Observation, history: Sequence[Observation]) -> bool:
    if any(finding.column == name and finding.type in ("type_changed", "format_changed") for finding in batch.findings):
        return True
    broken = _broken_share(name, batch)
    return broken > 0 and broken - median(_broken_share(name, one) for one in history) >= EXPLAINING_SHARE


def _broken_share(name: str, batch: Observation) -> float:
    """A rule about the whole column, such as its number of distinct values, counts as broken by every row."""
    rows = (
        batch.rows if finding.affected_rows is None else finding.affected_rows
        for finding in batch.findings
        if finding.column == name and finding.type == "contract_violation"
    )
    return max(rows, default=0) / (batch.rows or 1)
