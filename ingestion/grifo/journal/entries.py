"""The entries of a journal. They are stored as JSON, so a new field needs a default and none is ever renamed."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct, field

from grifo.core import clock
from grifo.journal.cursor import CursorRange, OffsetRange
from grifo.journal.records import CheckResult, Closing, Counts, Finding, LandedColumn, Parsed, Profile, RawFile

FORMAT_VERSION = 3


class Declaration(Struct, frozen=True, omit_defaults=True):
    """What the YAML says about a column, for the catalog. `tags` are the column's own."""

    type: str | None = None
    description: str | None = None
    unit: str | None = None
    required: bool = False
    tags: dict[str, str] = {}


class Description(Struct, frozen=True, omit_defaults=True):
    """What the YAML says about an entity, for the catalog. `contract` is the entity as JSON, for `grifo plan`.

    `items` stands for the place from which a child takes its items.
    """

    entity_id: str
    config_hash: str
    source_type: str
    load_mode: str
    primary_key: tuple[str, ...] = ()
    description: str | None = None
    freshness_seconds: int | None = None
    tags: dict[str, str] = {}
    columns: dict[str, Declaration] = {}
    is_active: bool = True
    hides_undeclared_names: bool = False
    contract: str = ""
    on_change: str | None = None
    items: str = ""
    holds_pii: tuple[str, ...] = ()


class Landing(Struct, frozen=True, omit_defaults=True):
    """A batch as it was read. The tuples have one item for each raw file."""

    counts: Counts = Counts()
    columns: tuple[LandedColumn, ...] = ()
    file_rows: tuple[int, ...] = ()
    fingerprints: tuple[str, ...] = ()


class _Entry(Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    run_id: str
    at: datetime = field(default_factory=clock.now)
    format_version: int = FORMAT_VERSION


class Described(_Entry, frozen=True, kw_only=True):
    """The entity's YAML changed, or was removed. With `renamed_by`, the entries before it were another name's."""

    description: Description
    commit_hash: str | None = None
    renamed_by: str | None = None


class Ended(_Entry, frozen=True, kw_only=True):
    """The entity was dropped or renamed. Nothing before this entry counts any more."""

    description: Description
    generation: int
    rows: int
    reason: str
    actor: str
    renamed_to: str | None = None


class Purged(_Entry, frozen=True, kw_only=True):
    """All that the ended entity stored is deleted."""


class Blank(_Entry, frozen=True, kw_only=True):
    """Stands where an entry of a purged entity stood."""


class Manifest(_Entry, frozen=True, kw_only=True):
    """Raw files were stored, and make a batch. `is_dated` says whether their names gave `snapshot_date`.

    With `scanned_keys`, the file has the keys that the source no longer had, out of so many that were looked for.
    A batch that `is_compared` has what a comparison found. The source itself showed no orphan of its `kept_references`.
    """

    batch_id: str
    batch_seq: int
    files: tuple[RawFile, ...]
    snapshot_date: date
    config_hash: str
    commit_hash: str | None = None
    cursor: CursorRange | None = None
    kept_rows: str | None = None
    skipped: int = 0
    as_text: tuple[str, ...] = ()
    is_dated: bool | None = None
    scanned_keys: int | None = None
    offsets: tuple[OffsetRange, ...] = ()
    is_compared: bool = False
    kept_references: tuple[str, ...] = ()

    @property
    def deletes_keys(self) -> bool:
        return self.scanned_keys is not None

    @property
    def is_repair(self) -> bool:
        """Whether it has rows that the cursor missed."""
        return self.is_compared and self.cursor is not None


class Renamed(_Entry, frozen=True, kw_only=True):
    """Source files moved, all at once. `names` has the new name for each old one."""

    names: dict[str, str]


class Stamped(_Entry, frozen=True, kw_only=True):
    """By a source file's name: its size and time, and the hash that it then had. A rename keeps all three."""

    stamps: dict[str, tuple[str, str]]


Purpose = Literal["load", "repair", "report"]


class Compared(_Entry, frozen=True, kw_only=True):
    """The source was compared with the current rows. `left` counts, by their cause, the keys that still differ.

    `settings` stand for the YAML and the columns. `spent` are unpublished batches that had none of the differences.
    With `rewound`, the source's cursor had gone back, and the next read starts from its `high`.
    """

    started_at: datetime
    purpose: Purpose = "load"
    is_by_hashes: bool = False
    source_rows: int
    missing: int
    changed: int = 0
    extra: int = 0
    left: dict[str, int]
    settings: str
    spent: tuple[str, ...] = ()
    rewound: CursorRange | None = None

    @property
    def status(self) -> Literal["equal", "repaired", "differs"]:
        return "differs" if self.left else "repaired" if self.missing or self.changed or self.extra else "equal"


class Listed(_Entry, frozen=True, kw_only=True):
    """The database's tables: those that it had at the first look, and the `new` ones that no entity reads."""

    earlier: tuple[str, ...]
    new: tuple[str, ...]


class Expired(_Entry, frozen=True, kw_only=True):
    """These raw files are deleted, or are about to be."""

    keys: tuple[str, ...]


class Upgraded(_Entry, frozen=True, kw_only=True):
    """What an earlier format kept outside the journal, or left unsaid. `renamed` is by batch and source key."""

    stamps: dict[str, tuple[str, str]]
    expired: tuple[str, ...]
    is_dated: bool
    renamed: dict[str, dict[str, str]]


class Work(Struct, frozen=True):
    """The attempt that wrote an entry, as the activity log shows it."""

    activity: Literal["load", "release", "recheck", "replay"]
    started_at: datetime
    attempt: int
    config_hash: str
    commit_hash: str | None = None


class Verdict(_Entry, frozen=True, kw_only=True):
    """A batch was audited. `pii` has the kind of each newly detected column.

    `value_like_names` stay inside Bronze until they are declared; `doubted_names` until that, or the batch's release.
    `unproven_names` stay there until a later verdict has them among its `proven_names`.
    `contains` has, by source key, the batch with a file's earlier version, where the file was seen to have its rows.
    """

    batch_id: str
    work: Work
    decision: Literal["approved", "held", "failed"]
    findings: tuple[Finding, ...]
    landing: Landing = Landing()
    profiles: dict[str, Profile] = {}
    checks: tuple[CheckResult, ...] = ()
    expected_rows: tuple[int | None, int | None] = (None, None)
    pii: dict[str, str] = {}
    value_like_names: tuple[str, ...] = ()
    doubted_names: tuple[str, ...] = ()
    unproven_names: tuple[str, ...] = ()
    proven_names: tuple[str, ...] = ()
    contains: dict[str, str] = {}


class Resolution(_Entry, frozen=True, kw_only=True):
    """A person decided about a held batch. With `refetch`, the source is asked for its rows again."""

    batch_id: str
    decision: Literal["released", "discarded"]
    reason: str
    actor: str
    refetch: bool = False


class Publishing(_Entry, frozen=True, kw_only=True):
    """A Delta commit is about to be tried. It counts only once a Committed entry names it."""

    batch_id: str
    work: Work
    publish_seq: int
    landing: Landing
    value_like_names: tuple[str, ...] = ()
    unproven_names: tuple[str, ...] = ()
    pii: dict[str, str] = {}


class Replaying(_Entry, frozen=True, kw_only=True):
    """The table is about to be replaced. It counts only once a Committed entry names it."""

    work: Work
    generation: int
    reason: str
    actor: str
    columns: tuple[LandedColumn, ...]
    landings: dict[str, Landing]
    value_like_names: tuple[str, ...] = ()
    unproven_names: tuple[str, ...] = ()
    pii: dict[str, str] = {}


class Retracting(_Entry, frozen=True, kw_only=True):
    """A published batch is about to leave the table. It counts only once a Committed entry names it.

    `columns` are the table's as they would be without the batch. With `refetch`, the source is asked for it again.
    """

    batch_id: str
    reason: str
    actor: str
    columns: tuple[LandedColumn, ...]
    refetch: bool = False


class Mark(Struct, frozen=True, omit_defaults=True):
    """Keyed hashes of what `columns` hold in an erased row. A person gave the values of one that `is_named`.

    Values of the `kind` address or text are also known in other columns, and `short` ones are not. A `referenced`
    value marks no row. `others` stood beside the column, so they are not it under a new name. `sieve` has quick hashes
    of the same values. `hashed_with` tells the secret of `land: hash` that was tried.

    With `keeps_rows`, the columns `blanks` are blanked, and in the JSON of `kept_members` all but those keys.
    """

    columns: tuple[str, ...]
    hashes: tuple[str, ...]
    is_named: bool = False
    kind: Literal["address", "text", "short", "key", "referenced"] = "text"
    others: tuple[str, ...] = ()
    sieve: tuple[int, ...] = ()
    sieve_mark: int = 0
    hashed_with: str = ""
    keeps_rows: bool = False
    blanks: tuple[str, ...] = ()
    kept_members: dict[str, tuple[str, ...]] = {}

    @property
    def is_key(self) -> bool:
        return self.kind == "key" or not self.is_named


class Erasing(_Entry, frozen=True, kw_only=True):
    """Rows with these marks are to be erased, and are never stored again. `key_mark` tells the key of the hashes.

    `lifts` are keys that no longer stand for an erased person. With neither, every earlier mark is applied again.
    `name` is the entry's in the register.
    """

    marks: tuple[Mark, ...]
    key_mark: str
    reason: str
    actor: str
    name: str = ""
    lifts: tuple[Mark, ...] = ()


class Replaced(_Entry, frozen=True, kw_only=True):
    """Raw files gave way to their parsed rows. `files` are by the key under which each was stored until now."""

    files: dict[str, Parsed]


class Removing(_Entry, frozen=True, kw_only=True):
    """Erased rows are about to leave the table. It counts only once a Committed entry names it.

    `landings` are those of the batches that lose rows or values. `hashed` is as in `Erased`. `profiles` has the
    counts that their columns are left with, and no shape.
    """

    landings: dict[str, Landing]
    hashed: dict[str, str] = {}
    profiles: dict[str, dict[str, Profile]] = {}


class Erased(_Entry, frozen=True, kw_only=True):
    """The lake holds nothing that an erasure has marked, or that the `land` of `land_mark` keeps out.

    `hashed` has the mark of the secret for each column that was hashed, and '' for each that was dropped.
    """

    land_mark: str = ""
    hashed: dict[str, str] = {}


class Refreshing(_Entry, frozen=True, kw_only=True):
    """From here on the source is read as if for the first time."""

    reason: str
    actor: str


class Refreshed(_Entry, frozen=True, kw_only=True):
    """A full refresh has taken every file of the source."""


class Committed(_Entry, frozen=True, kw_only=True):
    """The table holds the commit announced at position `intent`."""

    intent: int


class Fingerprinted(_Entry, frozen=True, kw_only=True):
    """The fingerprints of these batches were made again, with another release of DuckDB."""

    fingerprints: dict[str, tuple[str, ...]]


Topic = Literal["load_failed", "freshness_breach", "source_differs", "table_added"]


class Notice(_Entry, frozen=True, kw_only=True):
    """A finding about the entity and no batch. With none, the earlier one of `topic` has passed."""

    topic: Topic
    finding: Finding | None = None


class Closed(_Entry, frozen=True, kw_only=True):
    """A person closed a finding, or its file was withdrawn. A later entry for the same finding replaces this one."""

    finding_id: str
    batch_id: str | None
    closing: Closing
    reason: str
    actor: str
    by: Literal["person", "withdrawal"] = "person"


# Each announces a Delta commit.
Intent = Publishing | Replaying | Retracting | Removing

Entry = (
    Described
    | Ended
    | Purged
    | Blank
    | Manifest
    | Renamed
    | Stamped
    | Compared
    | Listed
    | Expired
    | Upgraded
    | Verdict
    | Resolution
    | Intent
    | Committed
    | Erasing
    | Replaced
    | Erased
    | Refreshing
    | Refreshed
    | Fingerprinted
    | Notice
    | Closed
)
