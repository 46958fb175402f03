"""Tells when a batch's column names may be row values: a file with no header, or JSON that is keyed by its records."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set

from grifo.audit.schema.first_line import has_title_word, reads_as_a_row
from grifo.audit.subject import Subject
from grifo.config.entity import Action, Entity
from grifo.journal.records import Finding, LandedColumn
from grifo.stage.staging import Staged

# A finding of one of these masks all of its batch's new names.
HEADER_CHECKS = ("missing_header", "keys_are_values", "new_names")

_HIDDEN = "Its new names stay inside Bronze until they are declared"
_NO_HEADER = "If the file has no header, set 'format.header' to false and declare its columns."


def header_findings(subject: Subject) -> Iterator[Finding]:
    state = subject.state
    hidden = state.masked_names.keys() - state.cleared_names - state.unproven_names
    if finding := doubt_header(subject.entity, subject.staged, state.columns, hidden):
        yield finding


def new_names(entity: Entity, staged: Staged, known: Mapping[str, LandedColumn]) -> list[str]:
    """Those that the source gave, and that neither the YAML nor the table has."""
    familiar = {*known, *entity.primary_key, *(column.name for column in entity.columns)}
    return [name for name in _named_columns(staged) if name not in familiar]


def _named_columns(staged: Staged) -> dict[str, LandedColumn]:
    return {column.name: column for column in staged.landing.columns if (column.source_name or "").strip()}


def doubt_header(entity: Entity, staged: Staged, known: Mapping[str, LandedColumn], hidden: Set[str]) -> Finding | None:
    """`known` are the table's columns so far. The `hidden` ones are in doubt themselves, so they prove nothing."""
    columns = _named_columns(staged)
    declared = {*entity.primary_key, *(column.name for column in entity.columns)}
    trusted = declared | (known.keys() - hidden)
    expected = declared | {name for name, column in known.items() if column.is_present and name in trusted}
    expected -= staged.rows.derived
    for header in staged.rows.headers if new_names(entity, staged, known) else ():
        named = [columns[name] for name in header if name in columns]
        strange = [column for column in named if column.name not in trusted]
        if 2 * len(strange) > len(named):
            is_changed = 2 * len(expected.difference(header)) > len(expected)
            if found := _judge(entity, staged, named, strange, is_changed=is_changed, was_doubted=bool(hidden)):
                check, action, message = found
                detail = "The names are " + ", ".join(repr(column.source_name) for column in strange[:20])
                return Finding("format_changed", check, message, action, drift_class="breaking", detail=detail)
        # Later files are compared with the first, since a table that was split often has its header only there.
        trusted.update(header)
        expected = expected or set(header)
    return None


def _judge(
    entity: Entity,
    staged: Staged,
    named: Sequence[LandedColumn],
    strange: Sequence[LandedColumn],
    *,
    is_changed: bool,
    was_doubted: bool,
) -> tuple[str, Action, str] | None:
    """The check that fails, its action and its message."""
    is_text = staged.rows.has_fixed_columns and not any(column.source_type for column in named)
    if is_text and is_changed:
        message = f"The header seems to be missing: most known names are gone. {_HIDDEN} or the batch is released."
        return "missing_header", entity.checks.schema_capture.breaking or "quarantine", f"{message} {_NO_HEADER}"
    if is_text and len(strange) == len(named) and reads_as_a_row(staged.file, named, was_doubted=was_doubted):
        message = f"The header seems to be missing: the first line reads as the rows below it do. {_HIDDEN}."
        return "missing_header", "warn", f"{message} {_NO_HEADER}"
    if not staged.rows.has_fixed_columns and _is_keyed_by_values(staged, strange, len(named)):
        message = f"The JSON's keys seem to be values, one for each record. {_HIDDEN}. Deliver a list of records."
        return "keys_are_values", "warn", message
    if is_changed:
        return "new_names", "warn", f"Most known column names are gone, so the new ones may be values. {_HIDDEN}."
    return None


def _is_keyed_by_values(staged: Staged, keys: Sequence[LandedColumn], total: int) -> bool:
    """The name of a field comes again in each record, beside fields of other kinds. A value used as a key does not."""

    def most_of_one_kind(columns: Sequence[LandedColumn]) -> int:
        return max(Counter(column.source_type for column in columns).values(), default=0)

    if staged.landing.counts.rows > len(staged.landing.file_rows):
        lone = most_of_one_kind([key for key in keys if staged.tally.filled[key.name] == 1])
        return 3 * lone > 2 * max(total, 2)
    # Each file is one record, so no key had the chance to come again.
    nested = [key for key in keys if key.source_type in ("object", "array")]
    phrases = [key for key in keys if " " in (text := key.source_name or "") and not has_title_word(text)]
    if total == 1:
        return bool(nested and phrases)
    return 3 * most_of_one_kind(nested) > 2 * total or 2 * most_of_one_kind(phrases) > total
