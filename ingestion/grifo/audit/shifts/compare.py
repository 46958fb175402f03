"""Runs the checks on every column, and keeps one finding for each cause."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import categories, limits, numbers, writing
from grifo.audit.shifts.column import Column, Sample
from grifo.audit.shifts.copies import copies
from grifo.audit.shifts.days import Day, days_of
from grifo.audit.shifts.standing import Standing, is_change_of_rows, standing_of, with_lasting_changes_accepted
from grifo.audit.shifts.variety import repeated_values, variety
from grifo.audit.shifts.volume import repeated_rows, skipped_ids, volume, volume_findings
from grifo.config.entity import DistributionCheck
from grifo.journal.records import Finding, Observation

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
        numbers.record_size,
        numbers.cut_range,
        categories.new_categories,
        categories.mix,
        *(partial(numbers.share_of, kind) for kind in ("negatives", "zeros", "fractions")),
        numbers.spread,
        variety,
        repeated_values,
    ),
    "date": (variety, repeated_values),
    "boolean": (categories.mix,),
    "text": (
        categories.relabelled,
        categories.new_categories,
        categories.mix,
        categories.other_labels,
        writing.length,
        variety,
        repeated_values,
    ),
}
# Fewer rows have fewer distinct values and shorter ids.
FOLLOW_THE_VOLUME = ("variety", "repeated_values", "length")
# These say that a column has other values, and not the usual ones more often.
OTHER_VALUES = ("magnitude", "range", "copied_column")


def find_shifts(
    batch: Observation, history: Sequence[Observation], check: DistributionCheck, holidays: Collection[date] = ()
) -> list[Finding]:
    """`history` holds accepted batches only, oldest first. `batch.findings` is what is already known of the batch."""
    if not check.enabled or not history:
        return []
    history = history[-limits.HISTORY_LENGTH :]
    days = days_of([one.snapshot_date for one in (*history, batch)], holidays)
    columns = list(_columns(batch, history, days, check))
    explained, unrest = _explained(batch, history), sum(map(_had_other_rows, history))

    def first(column: Column, *checks: Check, unrest: int = 0) -> Finding | None:
        # Other rows bring other categories, but they do not rename any.
        judged = (column.judged(one, unrest=0 if one is categories.relabelled else unrest) for one in checks)
        found = filter(None, judged)
        return next((one for one in found if not check.mutes(column.name, one.check, batch.snapshot_date)), None)

    faults: dict[str, Finding] = {}
    symptoms: dict[str, Finding] = {}
    for column in columns:
        if column.name in explained:
            continue
        nulls = first(column, writing.nulls)
        has_more_nulls = nulls and (nulls.observed or 0) > (nulls.expected_low or 0)
        if finding := nulls if has_more_nulls else first(column, writing.date_format, *_of(WRITING_CHECKS, column)):
            faults[column.name] = finding
        elif finding := nulls or first(column, *_of(POPULATION_CHECKS, column), unrest=unrest):
            symptoms[column.name] = finding
    for finding, twins in copies(columns):
        is_told = not explained.union(faults, symptoms).isdisjoint(twins)
        if not is_told and not check.mutes(finding.column, finding.check, batch.snapshot_date):
            faults[twins[0]] = finding
    told = faults | symptoms
    gaps = filter(None, (skipped_ids(one) for one in columns if one.name not in told and one.name not in explained))
    # Repeated rows show in several columns, so a finding that stands alone is its column's own.
    changed = [name for name, one in told.items() if one.check in OTHER_VALUES] if len(told) == 1 else []
    repeats = repeated_rows(batch, history, changed)
    resized = None if volume_findings(batch) else volume(batch, history, days, check, repeats) or next(gaps, None)
    if resized or volume_findings(batch) or days[-1].is_holiday:
        moved = {name: finding for name, finding in symptoms.items() if finding.check not in FOLLOW_THE_VOLUME}
        if repeats:
            # Repeated rows make every value common.
            moved = {}
        elif len(moved) > limits.MOST_SEPARATE_CAUSES and (resized or volume_findings(batch)):
            # Sums of a finer grain are smaller, which looks like a change of unit.
            symptoms |= {name: faults.pop(name) for name in list(faults) if faults[name].check == "magnitude"}
            resized, moved = resized and _with_symptoms(resized, symptoms), {}
        symptoms = moved
    return [replace(one, action=check.action) for one in (resized, *faults.values(), *symptoms.values()) if one]


def _of(checks: Mapping[str | None, Sequence[Check]], column: Column) -> Sequence[Check]:
    can_be_compared = len(column.normal) >= limits.MIN_BATCHES and column.now.shape.sampled
    return checks.get(column.usual_type, ()) if can_be_compared else ()


def _with_symptoms(resized: Finding, symptoms: dict[str, Finding]) -> Finding:
    moved = f"The values of {len(symptoms)} columns moved with it: the grain or scope may have changed."
    detail = "\n".join(f"{name}: {finding.message}" for name, finding in symptoms.items())
    return replace(resized, message=f"{resized.message} {moved}", detail=detail)


def _columns(
    batch: Observation, history: Sequence[Observation], days: Sequence[Day], check: DistributionCheck
) -> Iterator[Column]:
    """Each column that is not muted, with its past: under its former names too, and since it has had its type."""
    names = {name: name for name in batch.profiles if batch.rows and not check.mutes(name, "", batch.snapshot_date)}
    past: dict[str, list[Sample]] = {name: [] for name in names}
    later = batch
    for step in reversed(range(len(history))):
        earlier = history[step]
        if renamed := {one.column: one.previous_column for one in later.findings if one.type == "column_renamed"}:
            names = {name: renamed.get(former) or former for name, former in names.items()}
        doubts, of_volume, later = _doubts(earlier), volume_findings(earlier), earlier
        for name, former in names.items() if earlier.rows else ():
            if (profile := earlier.profiles.get(former)) and _is_text(earlier, former) == _is_text(batch, name):
                own = doubts.get(former, ())
                standing = standing_of(earlier, own or of_volume)
                past[name].append(Sample(days[step], earlier.rows, profile.nulls, profile.shape, standing, own))
    for name, samples in past.items():
        samples.reverse()
        standings = with_lasting_changes_accepted([sample.standing for sample in samples])
        for sample, standing in zip(samples, standings, strict=True):
            sample.standing = standing
        if kept := [sample for sample in samples if sample.standing is not Standing.FIXED]:
            now = Sample(days[-1], batch.rows, batch.profiles[name].nulls, batch.profiles[name].shape)
            yield Column(name, batch.columns[name].type, now, kept, limits.SENSITIVITIES[check.sensitivity])


def _is_text(batch: Observation, name: str) -> bool:
    return batch.columns[name].type == "string"


def _doubts(batch: Observation) -> dict[str | None, list[Finding]]:
    """By column, the findings that cast doubt on its values, and the broken rules that a person released."""
    types = ["distribution_shift", "type_changed", "format_changed", *["contract_violation"] * batch.was_released]
    doubts: dict[str | None, list[Finding]] = {}
    for finding in batch.findings:
        if finding.type in types and finding.check != "date_format":
            doubts.setdefault(finding.column, []).append(finding)
    return doubts


def _had_other_rows(batch: Observation) -> bool:
    """A source whose rows have changed is likely to change again. A finding that was closed says no such thing."""
    unclosed = (one for one in batch.findings if (one.column, one.check) not in batch.closed_as)
    return any(one.check == "volume" or is_change_of_rows(one) for one in unclosed)


def _explained(batch: Observation, history: Sequence[Observation]) -> set[str | None]:
    """The columns whose change another finding already tells."""
    explained = {one.column for one in batch.findings if one.type in ("type_changed", "format_changed")}
    if broken := _broken_shares(batch):
        before = [_broken_shares(one) for one in history]
        usual = {name: median(shares.get(name, 0.0) for shares in before) for name in broken}
        explained |= {name for name, share in broken.items() if share - usual[name] >= limits.RULE_EXPLAINS_SHARE}
    return explained


def _broken_shares(batch: Observation) -> dict[str, float]:
    """A rule about the whole column, such as its number of distinct values, counts as broken by every row."""
    shares: dict[str, float] = {}
    for finding in batch.findings:
        if finding.column and finding.type == "contract_violation":
            share = 1.0 if finding.affected_rows is None else finding.affected_rows / (batch.rows or 1)
            shares[finding.column] = max(share, shares.get(finding.column, 0.0))
    return shares
