"""Runs the checks on every column, and keeps one finding for each cause."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import categories, numbers, writing
from grifo.audit.shifts.baseline import Standing, standings
from grifo.audit.shifts.column import SENSITIVITIES, Column, Sample
from grifo.audit.shifts.copies import copies
from grifo.audit.shifts.forecast import MIN_POINTS
from grifo.audit.shifts.volume import has_odd_volume, repeated_rows, volume
from grifo.config.entity import DistributionCheck
from grifo.journal.records import Finding, Observation

HISTORY_LENGTH = 35
# When the volume changed and more columns than this moved with it, they are one event.
MOST_SEPARATE_CAUSES = 1
# A rule explains a column's change once it is broken by this much more of the rows than usual.
EXPLAINING_SHARE = 0.02

Check = Callable[[Column], Finding | None]

# The first check that fires speaks for its column, so causes come before their symptoms.
# These are faults in how values are written, whichever rows the batch holds.
WRITING_CHECKS: dict[str | None, tuple[Check, ...]] = {
    "number": (writing.apparent_type, writing.number_format, writing.padding, numbers.units),
    "date": (writing.apparent_type, writing.padding),
    "boolean": (writing.apparent_type, writing.padding, writing.case),
    "text": (writing.apparent_type, writing.padding, writing.case, writing.spelling),
}
# These also follow from holding other rows than usual.
POPULATION_CHECKS: dict[str | None, tuple[Check, ...]] = {
    "number": (
        numbers.magnitude,
        numbers.cut_range,
        categories.new_categories,
        categories.mix,
        numbers.kinds_of_number,
        numbers.spread,
        categories.variety,
    ),
    "date": (categories.variety,),
    "boolean": (categories.mix,),
    "text": (categories.relabelled, categories.new_categories, categories.mix, writing.length, categories.variety),
}


def find_shifts(batch: Observation, history: Sequence[Observation], check: DistributionCheck) -> list[Finding]:
    """`history` holds accepted batches only, oldest first. `batch.findings` is what is already known of the batch."""
    if not check.enabled or not history:
        return []
    history = history[-HISTORY_LENGTH:]
    columns = list(_columns(batch, history, check))
    explained = _explained(batch, history)
    faults: dict[str, Finding] = {}
    symptoms: dict[str, Finding] = {}
    for column in columns:
        if column.name in explained:
            continue
        nulls = writing.nulls(column)
        has_more_nulls = nulls and (nulls.observed or 0) > (nulls.expected_low or 0)
        if finding := (nulls if has_more_nulls else writing.date_format(column) or _first(WRITING_CHECKS, column)):
            faults[column.name] = finding
        elif finding := nulls or _first(POPULATION_CHECKS, column):
            symptoms[column.name] = finding
    for finding, twins in copies(columns):
        if not any(name in faults or name in symptoms or name in explained for name in twins):
            faults[twins[0]] = finding
    resized = None if has_odd_volume(batch) else volume(batch, history, check)
    if resized or has_odd_volume(batch):
        # Fewer rows have fewer distinct values and shorter ids, and repeated rows make every value common.
        moved = {name: finding for name, finding in symptoms.items() if finding.check not in ("variety", "length")}
        if repeated_rows(batch, history):
            moved = {}
        elif len(moved) > MOST_SEPARATE_CAUSES:
            # Sums of a finer grain are smaller, which looks like a change of unit.
            symptoms |= {name: faults.pop(name) for name in list(faults) if faults[name].check == "magnitude"}
            resized, moved = resized and _with_symptoms(resized, symptoms), {}
        symptoms = moved
    found = filter(None, (resized, *faults.values(), *symptoms.values()))
    return [
        replace(one, action=check.action)
        for one in found
        if not check.mutes(one.column, one.check, batch.snapshot_date)
    ]


def _first(checks: Mapping[str | None, Sequence[Check]], column: Column) -> Finding | None:
    if len(column.normal) < MIN_POINTS or not column.now.shape.sampled:
        return None
    return next((finding for check in checks.get(column.usual_type, ()) if (finding := check(column))), None)


def _with_symptoms(resized: Finding, symptoms: dict[str, Finding]) -> Finding:
    moved = f"The values of {len(symptoms)} columns moved with it: the grain or scope may have changed."
    detail = "\n".join(f"{name}: {finding.message}" for name, finding in symptoms.items())
    return replace(resized, message=f"{resized.message} {moved}", detail=detail)


def _columns(batch: Observation, history: Sequence[Observation], check: DistributionCheck) -> Iterator[Column]:
    """Each column that is not muted, with its past: under its former names too, and since it has had its type."""
    names = {name: name for name in batch.profiles if batch.rows and not check.mutes(name, "", batch.snapshot_date)}
    past: dict[str, list[Sample]] = {name: [] for name in names}
    later = batch
    for step in reversed(range(len(history))):
        earlier = history[step]
        if renamed := {one.column: one.previous_column for one in later.findings if one.type == "column_renamed"}:
            names = {name: renamed.get(former) or former for name, former in names.items()}
        raised = set(names.values()) if has_odd_volume(earlier) else _shifted(earlier)
        weekday, later = earlier.snapshot_date.weekday(), earlier
        for name, former in names.items() if earlier.rows else ():
            if (profile := earlier.profiles.get(former)) and _is_text(earlier, former) == _is_text(batch, name):
                standing = Standing.SUSPECT if former in raised else Standing.USUAL
                past[name].append(Sample(step, weekday, earlier.rows, profile.nulls, profile.shape, standing))
    for name, samples in past.items():
        samples.reverse()
        if any(is_suspect := [sample.standing is Standing.SUSPECT for sample in samples]):
            released = [history[sample.step].was_released for sample in samples]
            for sample, standing in zip(samples, standings(is_suspect, released), strict=True):
                sample.standing = standing
        profile = batch.profiles[name]
        now = Sample(len(history), batch.snapshot_date.weekday(), batch.rows, profile.nulls, profile.shape)
        if samples:
            yield Column(name, batch.columns[name].type, now, samples, SENSITIVITIES[check.sensitivity])


def _is_text(batch: Observation, name: str) -> bool:
    return batch.columns[name].type == "string"


def _shifted(batch: Observation) -> set[str]:
    """The columns with a finding that casts doubt on their values, or whose broken rule a person accepted."""
    doubts = ["distribution_shift", "type_changed", "format_changed", *["contract_violation"] * batch.was_released]
    return {one.column for one in batch.findings if one.column and one.type in doubts and one.check != "date_format"}


def _explained(batch: Observation, history: Sequence[Observation]) -> set[str | None]:
    """The columns whose change another finding already tells."""
    explained = {one.column for one in batch.findings if one.type in ("type_changed", "format_changed")}
    if broken := _broken_shares(batch):
        before = [_broken_shares(one) for one in history]
        usual = {name: median(shares.get(name, 0.0) for shares in before) for name in broken}
        explained |= {name for name, share in broken.items() if share - usual[name] >= EXPLAINING_SHARE}
    return explained


def _broken_shares(batch: Observation) -> dict[str, float]:
    """A rule about the whole column, such as its number of distinct values, counts as broken by every row."""
    shares: dict[str, float] = {}
    for finding in batch.findings:
        if finding.column and finding.type == "contract_violation":
            share = 1.0 if finding.affected_rows is None else finding.affected_rows / (batch.rows or 1)
            shares[finding.column] = max(share, shares.get(finding.column, 0.0))
    return shares
