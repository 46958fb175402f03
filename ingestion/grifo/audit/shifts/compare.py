"""Runs the checks on every column, and keeps one finding for each cause."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date
from functools import partial
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import categories, limits, numbers, writing
from grifo.audit.shifts.column import Column, Sample
from grifo.audit.shifts.copies import copies
from grifo.audit.shifts.days import Day, days_of
from grifo.audit.shifts.segments import segment_moves
from grifo.audit.shifts.standing import Standing, standing_of, with_lasting_changes_accepted
from grifo.audit.shifts.variety import variety
from grifo.audit.shifts.volume import repeated_rows, skipped_ids, volume, volume_findings
from grifo.config.entity import DistributionCheck
from grifo.journal.records import Finding, Observation

Check = Callable[[Column], Finding | None]

# Of the gravest checks that fire, the first speaks for its column, so causes come before their symptoms.
_WRITING = (writing.apparent_type, writing.padding)
CHECKS: dict[str | None, tuple[Check, ...]] = {
    "number": (
        *_WRITING,
        writing.number_format,
        numbers.units,
        numbers.magnitude,
        numbers.record_size,
        *(partial(numbers.share_of, kind) for kind in ("negatives", "zeros", "fractions")),
        numbers.cut_range,
        categories.new_categories,
        categories.mix,
        numbers.spread,
        variety,
    ),
    "date": (*_WRITING, variety),
    "boolean": (*_WRITING, writing.case, categories.mix),
    "text": (
        *_WRITING,
        writing.case,
        writing.spelling,
        categories.relabelled,
        categories.other_labels,
        writing.length,
        categories.new_categories,
        categories.mix,
        variety,
    ),
}
# Other rows than usual do not explain these.
HOW_IT_IS_WRITTEN = ("null_rate", "apparent_type", "date_format", "number_format", "padding", "case", "spelling")
# Fewer rows have fewer distinct values and shorter ids.
FOLLOW_THE_VOLUME = ("variety", "length")
# These say that a column has other values, and not the usual ones more often.
OTHER_VALUES = ("magnitude", "range", "zeros", "length", "copied_column")


def find_shifts(
    batch: Observation, history: Sequence[Observation], check: DistributionCheck, holidays: Collection[date] = ()
) -> list[Finding]:
    """`history` holds accepted batches only, oldest first. `batch.findings` is what is already known of the batch."""
    if not check.enabled or not history:
        return []
    history = history[-limits.HISTORY_LENGTH :]
    days = days_of([one.snapshot_date for one in (*history, batch)], holidays)
    columns, explained = list(_columns(batch, history, days, check)), _explained(batch, history)
    is_stopped = any(one.action != "warn" for one in batch.findings)

    def is_heard(finding: Finding) -> bool:
        # A change of type or a broken rule tells it already, but cents must not pass with only that warning.
        is_cents = finding.check == "magnitude" and finding.action != "warn" and not is_stopped
        is_news = finding.column not in explained or is_cents
        return is_news and not check.mutes(finding.column, finding.check, batch.snapshot_date)

    told: dict[str | None, Finding] = {}
    found = [finding for column in columns for one in _checks_of(column) if (finding := one(column))]
    for finding in sorted(filter(is_heard, [*found, *copies(columns)]), key=_gravest_first):
        told.setdefault(finding.column, finding)
    gaps = (skipped_ids(one) for one in columns if one.name not in told and one.name not in explained)
    # Repeated rows show in several columns, so a finding that stands alone is its column's own.
    changed = [name for name, one in told.items() if one.check in OTHER_VALUES] if len(told) == 1 else []
    repeats = repeated_rows(batch, history, changed)
    resized = None
    if not volume_findings(batch):
        resized = volume(batch, history, days, check, repeats) or next(filter(None, gaps), None)
    if resized or volume_findings(batch) or days[-1].is_holiday:
        is_finer = batch.rows > limits.LARGE_FACTOR * median(one.rows for one in history)
        moved = {name: one for name, one in told.items() if _may_follow_the_rows(one, is_finer=is_finer)}
        own = {name: one for name, one in moved.items() if one.check not in FOLLOW_THE_VOLUME and not repeats}
        if len(own) > 1 and not days[-1].is_holiday and not (resized and resized.is_noted):
            resized, own = resized and _with_symptoms(resized, moved), {}
        told = {name: one for name, one in told.items() if name in own or name not in moved}
    if resized:
        told = {None: resized, **told}
    _add_segments(told, columns, is_heard)
    findings = told.values()
    return [replace(one, action=check.action, is_noted=False) for one in findings] if check.action else list(findings)


def _checks_of(column: Column) -> Sequence[Check]:
    can_be_compared = len(column.normal) >= limits.MIN_BATCHES and column.now.shape.sampled
    return writing.nulls, writing.date_format, *(CHECKS.get(column.usual_type, ()) if can_be_compared else ())


def _may_follow_the_rows(finding: Finding, *, is_finer: bool) -> bool:
    if finding.action != "warn":
        # Sums of a finer grain are smaller, which looks like a change of unit.
        return is_finer and finding.check == "magnitude" and (finding.observed or 0) < 1
    return finding.is_noted or finding.check not in HOW_IT_IS_WRITTEN


def _gravest_first(finding: Finding) -> tuple[bool, bool]:
    return finding.action == "warn", finding.is_noted


def _add_segments(told: dict[str | None, Finding], columns: list[Column], is_heard: Callable[[Finding], bool]) -> None:
    """A column's strongest move of one segment is its finding, or says where its finding comes from."""
    warned = {name for name, one in told.items() if not one.is_noted}
    dividers = [one for one in columns if one.now.shape.segments and one.name not in warned and one.normal]
    strongest = {}
    for move in sorted(segment_moves(dividers, columns), key=lambda one: one.weight):
        if is_heard(move.finding):
            strongest[None if move.finding.check == "segment_rows" else move.finding.column] = move
    for name, (finding, _, is_alone) in strongest.items():
        # With the usual number of rows, a segment that grows or shrinks has traded them with the others.
        if name is None and name not in warned and finding.observed and finding.column in told:
            continue
        if name not in warned:
            told.pop(name, None)
            told[finding.column] = finding
        elif is_alone:
            whole = told[name]
            message, detail = f"{whole.message} One segment explains it.", f"{finding.detail} {whole.detail}".strip()
            told[name] = replace(whole, message=message, detail=detail, segment_column=finding.segment_column)


def _with_symptoms(resized: Finding, symptoms: dict[str | None, Finding]) -> Finding:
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
                own = doubts.get(former, [])
                standing = standing_of(
                    earlier, own if own and not all(one.is_noted for one in own) else own + of_volume
                )
                past[name].append(Sample(former, days[step], earlier.rows, profile.nulls, profile.shape, standing))
    for name, samples in past.items():
        samples.reverse()
        standings = with_lasting_changes_accepted([sample.standing for sample in samples])
        for sample, standing in zip(samples, standings, strict=True):
            sample.standing = standing
        if kept := [sample for sample in samples if sample.standing is not Standing.FIXED]:
            now = Sample(name, days[-1], batch.rows, batch.profiles[name].nulls, batch.profiles[name].shape)
            yield Column(batch.columns[name].type, now, kept, limits.SENSITIVITIES[check.sensitivity])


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
