"""What a journal adds up to."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

from msgspec import Struct, structs

from grifo.config.entity import says_pii
from grifo.core.names import stable_id
from grifo.journal.cursor import CursorRange
from grifo.journal.entries import (
    Closed,
    Committed,
    Compared,
    Described,
    Description,
    Ended,
    Entry,
    Erased,
    Erasing,
    Expired,
    Fingerprinted,
    Intent,
    Landing,
    Listed,
    Manifest,
    Notice,
    Publishing,
    Purged,
    Refreshed,
    Refreshing,
    Removing,
    Renamed,
    Replaced,
    Replaying,
    Resolution,
    Retracting,
    Stamped,
    Upgraded,
    Verdict,
)
from grifo.journal.open_findings import OpenFinding, closed_by, opened_by
from grifo.journal.records import Closing, LandedColumn, Parsed, RawFile

BatchStatus = Literal["extracted", "approved", "held", "failed", "published", "discarded", "retracted"]


class Batch(Struct):
    """`verdicts` are journal positions. `landing` leaves out the columns, which the entries have.

    `renamed` has, by source key, the present name of each file that has moved since. `retractions` are the positions
    of the entries that took it out of Bronze; it keeps the `publish_seq` that it last had. `closings` are by finding.
    """

    manifest: Manifest
    status: BatchStatus = "extracted"
    verdicts: list[int] = []
    landing: Landing = Landing()
    expected_rows: tuple[int | None, int | None] = (None, None)
    held_at: datetime | None = None
    was_released: bool = False
    refetch: bool = False
    publish_seq: int | None = None
    published_at: datetime | None = None
    # Only of one that was retracted, and so may have been published again.
    first_published_at: datetime | None = None
    published_by: str | None = None
    renamed: dict[str, str] = {}
    doubted_names: tuple[str, ...] = ()
    unproven_names: tuple[str, ...] = ()
    retractions: list[int] = []
    closings: dict[str, Closing] = {}
    rows_erased: int = 0
    # How often an erasure or `land` changed its rows and removed none.
    edits: int = 0
    # How often an erasure counted its columns again.
    recounts: int = 0
    # As in an Erased entry.
    hashed: dict[str, str] = {}
    contains: dict[str, str] = {}

    @property
    def id(self) -> str:
        return self.manifest.batch_id

    @property
    def seq(self) -> int:
        return self.manifest.batch_seq

    @property
    def place(self) -> str:
        first, *others = self.manifest.files
        return first.origin + (f" and {len(others)} more" if others else "")

    def name_of(self, file: RawFile) -> str:
        return self.renamed.get(file.source_key, file.origin)

    def known_as(self, file: RawFile) -> str:
        """The source key of a later file that would supersede this one."""
        return stable_id(self.name_of(file)) if file.source_key in self.renamed else file.source_key


class Refresh(Struct):
    """A full refresh that began after batch number `after`. It is open until all of the source has been taken."""

    after: int
    batch_ids: list[str] = []
    is_open: bool = True


class OpenErasure(Struct):
    """The positions of the Erasing entries that are not yet carried out, and the rows that have left Bronze so far."""

    entries: list[int] = []
    rows: int = 0


class State(Struct):
    """`batches` are in order of extraction. `fence` is the position of the last intent that reached Bronze.

    `masked_names` has the stand-in for each column name that was ever hidden, and `cleared_names` those of them that
    are under no suspicion. `unproven_names` are those of them that only wait for evidence.
    """

    position: int = 0
    description: Description | None = None
    first_seen_at: datetime | None = None
    batches: dict[str, Batch] = {}
    columns: dict[str, LandedColumn] = {}
    columns_batch_seq: int = 0
    publish_seq: int = 0
    generation: int = 0
    fence: int = 0
    intents: dict[int, Intent] = {}
    # The kind of each column for which a finding told of PII, and of each that was tagged, or examined with no audit.
    pii: dict[str, str] = {}
    untold_pii: dict[str, str] = {}
    masked_names: dict[str, str] = {}
    cleared_names: set[str] = set()
    unproven_names: set[str] = set()
    notices: dict[str, int] = {}
    former_ids: tuple[str, ...] = ()
    renamed_to: str | None = None
    # Set from a drop or a rename until the entity's data has been deleted.
    ending: Ended | None = None
    refreshes: list[Refresh] = []
    open_findings: dict[str, OpenFinding] = {}
    # The columns whose long text was told, each with the batch that told it.
    long_text: dict[str, str] = {}
    # The position of each Erasing entry, by its name in the register.
    erasures: dict[str, int] = {}
    land_mark: str = ""
    erasing: OpenErasure | None = None
    # A child's batches up to this number took their items from another place than the YAML now names.
    items_moved_after: int = 0
    stamps: dict[str, tuple[str, str]] = {}
    # The last comparison that could repair.
    compared: Compared | None = None
    # Where the cursor went back to, after how many batches.
    rewound: tuple[int, CursorRange] | None = None
    listed: Listed | None = None
    # The keys of raw files.
    expired: set[str] = set()
    needs_upgrade: bool = False

    def with_status(self, *statuses: BatchStatus) -> list[Batch]:
        return [batch for batch in self.batches.values() if batch.status in statuses]

    @property
    def known_pii(self) -> dict[str, str]:
        """It stays known whatever becomes of the YAML. `config.pii` says whether a person has lifted it."""
        return self.untold_pii | self.pii

    def has_expired(self, batch: Batch) -> bool:
        return any(file.stored_key in self.expired for file in batch.manifest.files)

    def since_refresh(self) -> list[Batch]:
        """The batches that tell what was taken from the source: all, or those since the last full refresh began."""
        return list(self.batches.values())[self.refreshed_after :]

    @property
    def refreshed_after(self) -> int:
        """The number of the last batch before the latest full refresh, or 0."""
        return self.refreshes[-1].after if self.refreshes else 0

    @property
    def open_refresh(self) -> Refresh | None:
        return self.refreshes[-1] if self.refreshes and self.refreshes[-1].is_open else None

    @property
    def adds_changed_files(self) -> bool:
        return self.description is not None and self.description.on_change == "add"

    def successor(self, batch: Batch, among: Iterable[Batch] | None = None) -> Batch | None:
        """The newest batch that stands in the place of `batch`, of all or of those `among`."""
        others = self.batches.values() if among is None else among
        later = [other for other in others if other.seq > batch.seq and not other.manifest.deletes_keys]
        if later and batch.seq <= self.refreshed_after < later[-1].seq:
            return later[-1]
        if self.description and self.description.load_mode == "snapshot":
            day = batch.manifest.snapshot_date if batch.manifest.is_dated else date.min
            return next((other for other in reversed(later) if other.manifest.snapshot_date >= day), None)
        versions = {other.known_as(file): other for other in later for file in other.manifest.files}
        newer = [versions[name] for name in map(batch.known_as, batch.manifest.files) if name in versions]
        is_whole = len(newer) == len(batch.manifest.files) and not self.adds_changed_files
        return max(newer, key=lambda other: other.seq) if is_whole else None

    @property
    def last_published_at(self) -> datetime | None:
        return max((batch.published_at for batch in self.batches.values() if batch.published_at), default=None)

    def apply(self, entry: Entry) -> None:
        self.position += 1
        self._follow_findings(entry)
        match entry:
            case Described():
                if entry.renamed_by and self.description:
                    self.former_ids += (self.description.entity_id,)
                if self.description and self.description.items not in ("", entry.description.items):
                    self.items_moved_after = len(self.batches)
                self.description, self.renamed_to = entry.description, None
                self.first_seen_at = self.first_seen_at or entry.at
                self._hide_undeclared(self.columns)
                self._remember_tags(self.columns)
            case Ended():
                self._start_anew(entry)
            case Purged():
                self.ending = None
            case Manifest():
                self._add(entry)
            case Renamed():
                self._rename(entry.names)
            case Stamped():
                self.stamps |= entry.stamps
            case Compared() if entry.purpose != "report":
                self.compared = entry
                self.rewound = (len(self.batches), entry.rewound) if entry.rewound else self.rewound
            case Listed():
                self.listed = entry
            case Expired():
                self.expired.update(entry.keys)
            case Upgraded():
                self.take_in(entry)
                self.needs_upgrade = False
            case Verdict():
                self._judge(entry)
            case Resolution():
                batch = self.batches[entry.batch_id]
                batch.was_released = entry.decision == "released"
                batch.status = "approved" if batch.was_released else "discarded"
                self._set_refetch(batch, entry.refetch)
                if batch.was_released:
                    # A person releases rows, and need not have looked at the names.
                    self.cleared_names.update(set(batch.doubted_names) - set(batch.unproven_names))
                    self.unproven_names.update(set(batch.doubted_names) & set(batch.unproven_names))
            case Publishing() | Replaying():
                self.intents[self.position] = entry
                self._mask(entry.unproven_names, may_be_proven=True)
                self._mask(entry.value_like_names)
                self.untold_pii |= entry.pii
            case Retracting() | Removing():
                self.intents[self.position] = entry
            case Erasing():
                self._begin_erasure(entry)
            case Replaced():
                self._replace(entry.files)
            case Erased():
                self.erasing, self.land_mark = None, entry.land_mark
                self._note_hashed(self.batches.values(), entry.hashed)
            case Refreshing():
                self.refreshes.append(Refresh(after=len(self.batches)))
            case Refreshed():
                self.refreshes[-1].is_open = False
            case Committed():
                self._commit(entry)
                self._hide_undeclared(self.columns)
                self._remember_tags(self.columns)
            case Fingerprinted():
                for batch_id, marks in entry.fingerprints.items():
                    self.batches[batch_id].landing = structs.replace(self.batches[batch_id].landing, fingerprints=marks)
            case Closed() if entry.batch_id:
                self.batches[entry.batch_id].closings[entry.finding_id] = entry.closing
            case Notice(finding=None):
                self.notices.pop(entry.topic, None)
            case Notice():
                self.notices[entry.topic] = self.position

    def take_in(self, upgrade: Upgraded) -> None:
        """Safe to repeat, since a reader does it before the entry is written."""
        self.stamps |= upgrade.stamps
        self.expired.update(upgrade.expired)
        for batch in self.batches.values():
            batch.renamed |= upgrade.renamed.get(batch.id, {})
            if batch.manifest.is_dated is None:
                batch.manifest = structs.replace(batch.manifest, is_dated=upgrade.is_dated)

    def _follow_findings(self, entry: Entry) -> None:
        if isinstance(entry, Described) and not entry.description.is_active:
            # They are closed for as long as the YAML lacks the entity, and are kept for its return.
            return
        opened, closed = opened_by(self, entry), closed_by(self, entry)
        self.open_findings |= opened
        for key in closed:
            self.open_findings.pop(key, None)

    def _add(self, manifest: Manifest) -> None:
        parsed, last = next((file.parsed for file in manifest.files), None), next(reversed(self.batches.values()), None)
        # Deleted keys are taken from Bronze as they are there.
        hashed = last.hashed if last and manifest.deletes_keys else parsed.hashed if parsed else {}
        self.batches[manifest.batch_id] = Batch(manifest, hashed=dict(hashed))
        self.expired.difference_update(file.stored_key for file in manifest.files)
        self.needs_upgrade |= manifest.format_version < 3
        if (refresh := self.open_refresh) and not (manifest.cursor and manifest.cursor.is_backfill):
            refresh.batch_ids.append(manifest.batch_id)
            # A query's one batch completes the refresh. Files and messages come in many batches, so there it stays
            # open.
            refresh.is_open = manifest.files[0].is_known_by_name or bool(manifest.offsets)

    def _replace(self, parsed: dict[str, Parsed]) -> None:
        for batch in self.batches.values():
            files = (structs.replace(f, parsed=parsed.get(f.stored_key, f.parsed)) for f in batch.manifest.files)
            batch.manifest = structs.replace(batch.manifest, files=tuple(files))

    def _set_refetch(self, batch: Batch, refetch: bool) -> None:
        batch.refetch = refetch
        if refetch and self.refreshes and batch.id in self.refreshes[-1].batch_ids:
            # Refetching a batch of a full refresh starts a new full refresh.
            self.refreshes.append(Refresh(after=len(self.batches)))

    def _rename(self, names: dict[str, str]) -> None:
        # A file that a rename overwrote, such as the oldest of a log rotation, gets a name that no real file can have.
        names = {new: f"{new}\0{self.position}" for new in names.values()} | names
        for batch in self.batches.values():
            for file in batch.manifest.files:
                if new := names.get(batch.name_of(file)):
                    batch.renamed[file.source_key] = new

    def _start_anew(self, entry: Ended) -> None:
        """The position and the generation go on, since the control tables take the highest for the current."""
        fresh = State(self.position, entry.description, generation=entry.generation)
        for name, value in structs.asdict(fresh).items():
            setattr(self, name, value)
        self.ending, self.renamed_to = entry, entry.renamed_to

    def _judge(self, verdict: Verdict) -> None:
        batch = self.batches[verdict.batch_id]
        batch.status = verdict.decision
        batch.verdicts.append(self.position)
        batch.landing = structs.replace(verdict.landing, columns=())
        batch.expected_rows, batch.contains = verdict.expected_rows, verdict.contains
        if verdict.decision == "held":
            batch.held_at = batch.held_at or verdict.at
        self.pii |= verdict.pii
        self.long_text |= {one.column or "": batch.id for one in verdict.findings if one.check == "long_text"}
        batch.doubted_names, batch.unproven_names = verdict.doubted_names, verdict.unproven_names
        self.unproven_names.difference_update(verdict.proven_names)
        self.cleared_names.update(verdict.proven_names)
        self._mask(verdict.unproven_names, may_be_proven=True)
        self._mask((*verdict.value_like_names, *verdict.doubted_names))
        self._hide_undeclared(column.name for column in verdict.landing.columns)

    def _remember_tags(self, stored: Iterable[str]) -> None:
        if described := self.description:
            own = {name: dict[str, str]() for name in stored} | {
                name: column.tags for name, column in described.columns.items()
            }
            tagged = {name: "once_tagged" for name, tags in own.items() if says_pii(described.tags | tags)}
            self.untold_pii = tagged | self.untold_pii | dict.fromkeys(described.holds_pii, "nested_field")

    def _hide_undeclared(self, names: Iterable[str]) -> None:
        if self.description and self.description.hides_undeclared_names:
            new = [name for name in names if name not in self.description.columns and name not in self.masked_names]
            self._mask(new)
            self.cleared_names.update(new)

    def _mask(self, names: Iterable[str], *, may_be_proven: bool = False) -> None:
        # The stand-in is a counter, since a hash of a name such as an e-mail address could be guessed.
        for name in names:
            self.masked_names.setdefault(name, f"_masked_{len(self.masked_names) + 1}")
            self.cleared_names.discard(name)
            (self.unproven_names.add if may_be_proven else self.unproven_names.discard)(name)

    def _commit(self, entry: Committed) -> None:
        intent = self.intents[entry.intent]
        # Every other intent was made against an older snapshot, so its commit can no longer succeed.
        self.fence, self.intents = entry.intent, {}
        if isinstance(intent, Replaying):
            self.generation = intent.generation
            self.columns = {column.name: column for column in intent.columns}
            for batch_id, landing in intent.landings.items():
                self.batches[batch_id].landing = landing
            return
        if isinstance(intent, Removing):
            self._remove(intent)
            return
        if isinstance(intent, Retracting):
            self._retract(intent, position=entry.intent)
            return
        batch = self.batches[intent.batch_id]
        batch.status, batch.published_at, batch.published_by = "published", intent.at, intent.run_id
        batch.landing = structs.replace(intent.landing, columns=())
        batch.publish_seq = self.publish_seq = intent.publish_seq
        if batch.manifest.deletes_keys:
            return
        is_newest = batch.seq > self.columns_batch_seq
        self.columns = merge_columns(self.columns, intent.landing.columns, is_newest=is_newest)
        self.columns_batch_seq = max(batch.seq, self.columns_batch_seq)

    def _begin_erasure(self, entry: Erasing) -> None:
        if entry.marks or entry.lifts:
            self.erasures[entry.name or f"{entry.at:%Y%m%dT%H%M%S%f}-{entry.run_id}"] = self.position
        if not entry.lifts:
            self.erasing = self.erasing or OpenErasure()
            self.erasing.entries.append(self.position)

    def _note_hashed(self, batches: Iterable[Batch], hashed: dict[str, str]) -> None:
        """Values that were hashed before keep their secret."""
        for batch in batches:
            batch.hashed = batch.hashed | {
                name: mark and (batch.hashed.get(name) or mark) for name, mark in hashed.items()
            }

    def _remove(self, intent: Removing) -> None:
        self._note_hashed((self.batches[batch_id] for batch_id in intent.landings), intent.hashed)
        for batch_id, landing in intent.landings.items():
            batch = self.batches[batch_id]
            rows = batch.landing.counts.rows - landing.counts.rows
            batch.landing = landing
            batch.rows_erased += rows
            batch.edits += not rows
            batch.recounts += batch_id in intent.profiles
            if self.erasing:
                self.erasing.rows += rows

    def _retract(self, intent: Retracting, position: int) -> None:
        batch = self.batches[intent.batch_id]
        batch.first_published_at = batch.first_published_at or batch.published_at
        batch.status, batch.published_at = "retracted", None
        batch.retractions.append(position)
        self._set_refetch(batch, intent.refetch)
        self.columns = {column.name: column for column in intent.columns}
        self.columns_batch_seq = max((other.seq for other in self.with_status("published")), default=0)


def merge_columns(
    table: dict[str, LandedColumn], landed: tuple[LandedColumn, ...], *, is_newest: bool
) -> dict[str, LandedColumn]:
    """The table's columns after a batch: the source's current ones in its order, then those it no longer has.

    A batch released late, or one with no columns at all, says nothing about the source as it is now.
    """
    absent = {column.name: structs.replace(column, is_present=False) for column in (*landed, *table.values())}
    present = [column for column in landed if column.is_present]
    if not is_newest or not present:
        return table | {name: column for name, column in absent.items() if name not in table}
    current = {
        column.name: structs.replace(column, source_type=column.source_type or absent[column.name].source_type)
        for column in present
    }
    return current | {name: column for name, column in absent.items() if name not in current}
