"""Finds columns that probably hold personal data, from their names and from their values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from grifo.audit.pii.names import kind_of_name
from grifo.audit.pii.values import EMAIL, kind_of_value
from grifo.audit.subject import Subject
from grifo.config.entity import CLASSIFICATION_TAG, says_pii
from grifo.core.types import decimal_size
from grifo.journal.records import Finding, LandedColumn
from grifo.stage.sample import spread_out, values_of

CHECKED_VALUES = 40
# One number in ten passes a check digit by chance, so most of a column must pass. Nothing is an e-mail by chance.
MIN_SHARE = 0.6
MIN_EMAIL_SHARE = 0.01
# Bare digits are evidence only through their check digits, and that takes several different values.
MIN_BARE_NUMBERS = 6


def detect_pii(sample: pa.Table, columns: Sequence[LandedColumn], entity_name: str) -> dict[str, str]:
    """The kind of personal data, such as `email`, for each column that seems to hold some."""
    names = [column.name for column in columns]
    by_name = {column.name: kind_of_name(column, entity_name, names) for column in columns}
    found = {name: kind for name, kind in by_name.items() if kind}
    unnamed = [column for column in columns if column.name not in found and _can_hold_identifiers(column.type)]
    for column in unnamed:
        if kind := _kind_of_values(pc.unique(values_of(sample, column.name)).cast(pa.string())):
            found[column.name] = kind
    return {name: found[name] for name in names if name in found}


def _can_hold_identifiers(data_type: str) -> bool:
    size = decimal_size(data_type)
    return size[1] == 0 if size else data_type in ("string", "json", "integer")


def _kind_of_values(distinct: pa.Array) -> str | None:
    has_at_signs = pc.match_substring(distinct, "@").true_count
    if has_at_signs and pc.match_substring_regex(distinct, EMAIL).true_count >= MIN_EMAIL_SHARE * len(distinct):
        return "email"
    examples = [bare for value in spread_out(distinct, CHECKED_VALUES).to_pylist() if (bare := value.strip())]
    if len(examples) < MIN_BARE_NUMBERS and all(map(str.isdigit, examples)):
        return None
    kinds: Counter[str | None] = Counter()
    for value in examples:
        kinds[kind_of_value(value)] += 1
        if kinds[None] > (1 - MIN_SHARE) * len(examples):
            return None
    del kinds[None]
    return kinds.most_common(1)[0][0]


def pii_findings(subject: Subject) -> Iterator[Finding]:
    """A finding's `check` is the kind of data."""
    entity, state, check = subject.entity, subject.state, subject.entity.checks.pii_check
    if not check.enabled or says_pii(entity.tags):
        return
    # Where PII holds batches, a column is asked about until one with it has been let through.
    raised = {name for name in state.pii if check.action == "warn" or name in state.columns}
    settled = raised | {column.name for column in entity.columns if CLASSIFICATION_TAG in column.tags}
    untagged = [column for name, column in subject.seen.columns.items() if column.is_present and name not in settled]
    detected = detect_pii(subject.staged.sample, untagged, entity.name)
    # Some personal data, such as a salary, is known only by the tag of its former name.
    former_names = {one.column: one.previous_column for one in subject.findings if one.previous_column}
    renamed = {
        column.name: "renamed_pii_column"
        for column in untagged
        if (former := former_names.get(column.name)) and says_pii(entity.tags_of(former))
    }
    for name, kind in (renamed | detected).items():
        message = (
            f"This untagged column seems to hold personal data ({kind.replace('_', ' ')}). It is treated as PII until "
            f"the YAML gives it a {CLASSIFICATION_TAG} tag."
        )
        yield Finding("pii_detected", kind, message, check.action, name)
