"""The parts of journal entries. They are stored as JSON, so a new field needs a default and none is ever renamed."""

from datetime import date
from typing import Literal

from msgspec import Struct

from grifo.config.entity import Action
from grifo.core.names import stable_id
from grifo.journal.shape import Shape

FindingType = Literal[
    "column_added",
    "column_removed",
    "column_renamed",
    "type_changed",
    "format_changed",
    "volume_out_of_range",
    "contract_violation",
    "distribution_shift",
    "pii_detected",
    "rows_rejected",
    "duplicate_delivery",
    "duplicate_key",
    "file_changed",
    "source_differs",
    "table_added",
    "freshness_breach",
    "load_failed",
]
Severity = Literal["info", "warning", "error"]
ClosingOutcome = Literal["expected", "fixed", "false-alarm"]


class Finding(Struct, frozen=True, omit_defaults=True):
    """`check` is a short code that tells apart findings of one type on one column.

    `message` and the numbers reach the control tables, so they hold no value, file name or undeclared column name:
    only words, counts, shares and factors. `detail` stays in the journal, and may hold all three.
    One that `is_noted` waits for no answer. `segment_column` is the column whose label, in `detail`, says where it is.
    """

    type: FindingType
    check: str
    message: str
    action: Action = "warn"
    column: str | None = None
    drift_class: Literal["additive", "breaking", "silent"] | None = None
    source_name: str | None = None
    previous_source_name: str | None = None
    previous_column: str | None = None
    affected_rows: int | None = None
    observed: float | None = None
    expected_low: float | None = None
    expected_high: float | None = None
    confidence: float | None = None
    place: str = ""
    detail: str = ""
    is_noted: bool = False
    segment_column: str | None = None

    @property
    def severity(self) -> Severity:
        if self.action != "warn":
            return "error"
        return "info" if self.drift_class == "additive" or self.is_noted else "warning"


class LandedColumn(Struct, frozen=True, omit_defaults=True):
    """A column of a batch, or of the Bronze table.

    `type` is its type in Bronze. `source_type` is the type that the source states: a Grifo type for Parquet, a JSON
    type for JSON, and None for plain text or where no value shows it. A declared column that the batch lacks has no
    `source_name`. `convention` is what the source's texts have proven so far: a decimal mark, `%d` or `%m` for what
    comes first in a date, or `mixed`.
    """

    name: str
    type: str
    source_name: str | None = None
    source_type: str | None = None
    is_present: bool = True
    convention: str | None = None


class Profile(Struct, frozen=True, omit_defaults=True):
    """Exact counts of one column. A rescued value is null in Bronze, but counts as `rescued` and not among `nulls`."""

    nulls: int
    distinct: int
    rescued: int = 0
    invalid: int = 0
    shape: Shape = Shape()


class CheckResult(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    status: Literal["passed", "tolerated", "failed"]
    column: str | None = None
    rows_failed: int | None = None
    tolerance: float = 0.0


class Counts(Struct, frozen=True, omit_defaults=True):
    """`rows` were parsed and new, `rejected` could not be parsed, and `skipped` had been taken before."""

    rows: int = 0
    rejected: int = 0
    skipped: int = 0
    invalid: int = 0
    duplicate_keys: int = 0
    deleted: int = 0


class Parsed(Struct, frozen=True, omit_defaults=True):
    """The file of parsed rows that is stored in place of a raw file. `hashed` has the mark of each column's key.

    `rows_by_key` has a row's number for the hash of each key for which alone a row was screened.
    """

    key: str
    sha256: str
    rows_left_out: int = 0
    hashed: dict[str, str] = {}
    rows_by_key: dict[str, int] = {}


class RawFile(Struct, frozen=True, omit_defaults=True):
    """`origin` is the source's own path. A later file with the same `source_key` supersedes this one.

    `key`, `sha256` and `size` stand for the file as it came, even if only its `parsed` rows are stored. It is always
    read by the defaults of its `reader_version`, so that a replay gives the rows that were published.
    """

    origin: str
    key: str
    source_key: str
    sha256: str
    size: int
    parsed: Parsed | None = None
    reader_version: int = 1

    @property
    def stored_key(self) -> str:
        return (self.parsed or self).key

    @property
    def is_known_by_name(self) -> bool:
        """Then its rows can come again under another name. The result of a query has a key of its own instead."""
        return self.source_key == stable_id(self.origin)


class Closing(Struct, frozen=True):
    """What a person made of a finding. `column` is None for a finding about the whole batch."""

    column: str | None
    check: str
    outcome: ClosingOutcome


class Observation(Struct, frozen=True):
    """A batch as the comparison with history sees it. `profiles` has only the columns that the batch holds.

    `closed_as` has, by column and check, what a person made of its findings.
    """

    snapshot_date: date
    rows: int
    columns: dict[str, LandedColumn]
    profiles: dict[str, Profile]
    findings: tuple[Finding, ...] = ()
    was_released: bool = False
    closed_as: dict[tuple[str | None, str], str] = {}
