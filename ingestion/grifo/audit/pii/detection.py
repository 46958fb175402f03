"""Finds columns that probably hold personal data, from their names and from their values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from grifo.audit.pii.names import are_full_names, kind_of_name
from grifo.audit.pii.values import EMAIL, kind_of_value
from grifo.audit.schema.likeness import likeness
from grifo.audit.schema.renames import RELATED_VALUES
from grifo.audit.subject import Subject
from grifo.config.entity import CLASSIFICATION_TAG, Entity, says_pii
from grifo.config.pii import outer_columns, personal_columns
from grifo.core.names import snake_case
from grifo.core.types import decimal_size
from grifo.journal.records import Finding, LandedColumn
from grifo.journal.state import State
from grifo.stage.sample import spread_out, values_of
from grifo.stage.staging import Staged

CHECKED_VALUES = 40
# One number in ten passes a check digit by chance, so most of a column must pass. Nothing is an e-mail by chance.
MIN_SHARE = 0.6
MIN_EMAIL_SHARE = 0.01
# Bare digits are evidence only through their check digits, and that takes several different values.
MIN_BARE_NUMBERS = 6
_NESTED = "nested_field"
_MEMBER = re.compile(r'"([^"\\]+)"\s*:[\s[]*(?:"([^"]+)"|(\d+))')


def detect_pii(sample: pa.Table, columns: Sequence[LandedColumn], entity_name: str) -> dict[str, str]:
    """The kind of personal data, such as `email`, for each column that seems to hold some."""
    names = [column.name for column in columns]
    by_name = {column.name: kind_of_name(column, entity_name, names) for column in columns}
    found = {name: kind for name, kind in by_name.items() if kind}
    unnamed = [column for column in columns if column.name not in found and _can_hold_identifiers(column.type)]
    for column in unnamed:
        distinct = pc.unique(values_of(sample, column.name)).cast(pa.string())
        examples = [bare for value in spread_out(distinct, CHECKED_VALUES).to_pylist() if (bare := value.strip())]
        if kind := _kind_of_values(distinct, examples):
            found[column.name] = kind
        elif are_full_names(column.name, entity_name, examples):
            found[column.name] = "person_name"
        elif _has_personal_member(column.name, examples):
            found[column.name] = _NESTED
    return {name: found[name] for name in names if name in found}


def _has_personal_member(name: str, examples: Sequence[str]) -> bool:
    """The members of JSON are examined as columns are. A sample's text may be cut short, so it is not parsed."""
    members: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        for key, text, number in _MEMBER.findall(example) if example[0] in "[{" else ():
            members[snake_case(key)].append(text or number)
    return any(
        kind_of_name(LandedColumn(key, "string"), name, list(members))
        or are_full_names(key, name, values)
        or _kind_of_values(pa.array([], pa.string()), list(set(values)))
        for key, values in members.items()
    )


def _can_hold_identifiers(data_type: str) -> bool:
    size = decimal_size(data_type)
    return size[1] == 0 if size else data_type in ("string", "json", "integer")


def _kind_of_values(distinct: pa.Array, examples: Sequence[str]) -> str | None:
    has_at_signs = pc.match_substring(distinct, "@").true_count
    if has_at_signs and pc.match_substring_regex(distinct, EMAIL).true_count >= MIN_EMAIL_SHARE * len(distinct):
        return "email"
    if len(examples) < MIN_BARE_NUMBERS and all(map(str.isdigit, examples)):
        return None
    kinds: Counter[str | None] = Counter()
    for value in examples:
        kinds[kind_of_value(value)] += 1
        if kinds[None] > (1 - MIN_SHARE) * len(examples):
            return None
    del kinds[None]
    return kinds.most_common(1)[0][0]


def examine(entity: Entity, state: State, staged: Staged, renames: Mapping[str, str] | None = None) -> dict[str, str]:
    """The kind of each unclassified column that holds PII: by its past, its name, its values or what it contains.

    `renames` has the former name of each column that the source seems to have renamed.
    """
    if not entity.checks.pii_check.enabled or says_pii(entity.tags):
        return {}
    classified = {column.name for column in entity.columns if CLASSIFICATION_TAG in column.tags}
    present = [one for one in staged.landing.columns if one.is_present and one.name not in classified]
    known = state.known_pii
    found = detect_pii(staged.sample, [column for column in present if column.name not in state.pii], entity.name)
    personal = personal_columns(entity, (*state.columns, *known, *found, *classified), known | found)
    # The YAML can give a source's column another name, and the source can rename it.
    spellings = {column.source_name for name, column in state.columns.items() if name in personal}
    heirs = [one.name for one in present if one.source_name in spellings or (renames or {}).get(one.name) in personal]
    holders = [name for one in entity.columns if one.name in personal for name in outer_columns(entity, one.path)]
    kinds = dict.fromkeys(heirs, "renamed_pii_column") | dict.fromkeys(holders, _NESTED) | known | found | state.pii
    return {column.name: kinds[column.name] for column in present if column.name in kinds}


def pii_findings(subject: Subject) -> Iterator[Finding]:
    """A finding's `check` is the kind of data."""
    state, action = subject.state, subject.entity.checks.pii_check.action
    for name, kind in examine(subject.entity, state, subject.staged, _renames(subject)).items():
        # Where PII holds batches, a column is asked about until one with it has been let through.
        if name not in state.pii or (action != "warn" and name not in state.columns):
            message = (
                f"This untagged column seems to hold personal data ({kind.replace('_', ' ')}). It is treated as PII "
                f"until the YAML gives it a {CLASSIFICATION_TAG} tag."
            )
            yield Finding("pii_detected", kind, message, action, name)


def _renames(subject: Subject) -> dict[str, str]:
    """A finding needs a clear match. A new column that is only like a PII column which has gone is suspect too."""
    told = {one.column: one.previous_column for one in subject.findings if one.column and one.previous_column}
    before, now = subject.history[-1].profiles if subject.history else {}, subject.seen.profiles
    gone = personal_columns(subject.entity, before.keys() - now.keys() - set(told.values()), subject.state.known_pii)
    new = now.keys() - subject.state.columns.keys()
    pairs = ((name, old) for name in new for old in gone)
    return {
        name: old for name, old in pairs if (likeness(before[old].shape, now[name].shape) or 0) >= RELATED_VALUES
    } | told
