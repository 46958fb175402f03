"""An entity's journal: numbered entries, each written once with put-if-absent.

Whoever writes entry N has read all before it, so two processes can never both act on the same state.
"""

import re
from collections.abc import Callable

import msgspec

from grifo.config.entity import Entity
from grifo.core.errors import GrifoError, SupersededError
from grifo.core.names import snake_case
from grifo.journal.entries import FORMAT_VERSION, Blank, Ended, Entry, Publishing, Purged, Verdict
from grifo.journal.migrations import EARLIER_FILES, earlier_position, upgrade_entry
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch, State
from grifo.journal.values import Values, WithValues, values_of, with_values
from grifo.lake.lakehouse import Lakehouse

JOURNALS = "Files/batches"

_decode_entry = msgspec.json.Decoder(Entry).decode


class _Versioned(msgspec.Struct):
    format_version: int


class _Checkpoint(msgspec.Struct):
    """`bronze_seal` stands for the files of the Bronze table when it last agreed with the journal."""

    state: State
    bronze_seal: str = ""


class Journal:
    """The checkpoint holds the state up to the last entry whose control rows are written.

    Without it the state is added up from the first entry, so deleting it loses nothing.
    """

    def __init__(self, bronze: Lakehouse, schema: str, table: str) -> None:
        self.schema, self.table = schema, table
        self.folder = f"{JOURNALS}/{schema}/{table}"
        self._bronze = bronze
        self._entries: dict[int, Entry] = {}
        self._checkpoint_key = f"{self.folder}/checkpoint-v{FORMAT_VERSION}.json"
        checkpoint = bronze.read_cached(self._checkpoint_key, _Checkpoint)
        self._is_saved = checkpoint is not None
        checkpoint = checkpoint or self._earlier_checkpoint()
        self.state, self.bronze_seal = checkpoint.state, checkpoint.bronze_seal
        self.checkpoint_position = self.state.position
        self._checkpoint = msgspec.json.encode(checkpoint)
        self._read_on()
        self._see_as_upgraded(self.state)

    @classmethod
    def of(cls, bronze: Lakehouse, entity: Entity) -> "Journal":
        return cls(bronze, entity.bronze_schema, entity.bronze_table)

    def upgrade(self, run_id: str) -> None:
        """For a writer. Once it is done, an older release refuses the journal."""
        if self.state.needs_upgrade:
            self._bronze.write(self._checkpoint_key, self._checkpoint)
            self.append(upgrade_entry(self._bronze, self.folder, self.state, run_id))
            self._delete_earlier_files()

    def append(self, entry: Entry) -> int:
        """Returns the entry's position."""
        position = self.state.position + 1
        content = msgspec.json.encode(with_values(entry, Values()) if isinstance(entry, WithValues) else entry)
        values = values_of(entry) if isinstance(entry, WithValues) else Values()
        values_key, stored = self._values_key(position, entry), msgspec.json.encode(values)
        # Two copies of one task share a run's id, and so this key. Only the one that wins may replace what is there.
        is_taken = values != Values() and not self._bronze.write_once(values_key, stored)
        # When storage loses its answer to a write, the client sends it again and finds the entry there.
        if (
            not self._bronze.write_once(self._key(position), content)
            and self._bronze.read(self._key(position)) != content
        ):
            if not isinstance(winner := self._read(position), WithValues) or winner.run_id != entry.run_id:
                self._bronze.delete(values_key)
            raise SupersededError
        if is_taken:
            self._bronze.write(values_key, stored)
        self._entries[position] = entry
        self.state.apply(entry)
        return position

    def entry(self, position: int) -> Entry:
        if entry := self._read(position):
            return entry
        raise self._damaged(position)

    def verdict(self, batch: Batch) -> Verdict:
        """The batch's latest verdict."""
        verdict = self.entry(batch.verdicts[-1])
        assert isinstance(verdict, Verdict)
        return verdict

    def published_columns(self) -> dict[str, tuple[LandedColumn, ...]]:
        """The columns of each batch as it reached Bronze, before any replay."""
        entries = self.entries(0, self.state.position)
        return {entry.batch_id: entry.landing.columns for entry in entries if isinstance(entry, Publishing)}

    def entries(self, after: int, until: int) -> list[Entry]:
        return [self.entry(position + 1) for position in range(after, until)]

    def checkpoint_state(self) -> State:
        return msgspec.json.decode(self._checkpoint, type=_Checkpoint).state

    def since_checkpoint(self) -> list[Entry]:
        return self.entries(self.checkpoint_position, self.state.position)

    def save_checkpoint(self) -> None:
        checkpoint = msgspec.json.encode(_Checkpoint(self.state, self.bronze_seal))
        if checkpoint != self._checkpoint or not self._is_saved:
            self._bronze.write(self._checkpoint_key, checkpoint, durable=False)
            self._checkpoint, self.checkpoint_position, self._is_saved = checkpoint, self.state.position, True

    def side_files(self) -> list[str]:
        """The keys of all in the journal's folder but its entries, its checkpoint, and what belongs with raw files."""
        own = re.compile(rf"{re.escape(self.folder)}/(\d+\.json|kept/.*)|{re.escape(self._checkpoint_key)}")
        return [key for key in self._bronze.keys(self.folder) if not own.fullmatch(key)]

    def blank(self, *, until: int, run_id: str) -> None:
        """From the last entry down, so that those which a kill leaves still add up. Who ended an entity stays."""
        for position in range(until, 0, -1):
            if not isinstance(self.entry(position), Blank | Ended | Purged):
                self._entries[position] = Blank(run_id=run_id)
                self._bronze.write(self._key(position), msgspec.json.encode(self._entries[position]))

    def rewrite_values(self, kept: Callable[[int, WithValues], Values]) -> None:
        """Gives each entry the values that `kept` returns for it, and deletes all others. Safe to repeat.

        An entry that has its values within it, as in format 1, is written anew without them.
        """
        wanted = set()
        for position, entry in enumerate(self.entries(0, self.state.position), 1):
            if not isinstance(entry, WithValues):
                continue
            values, stored = kept(position, entry), _decode_entry(self._bronze.read(self._key(position)) or b"")
            is_within = isinstance(stored, WithValues) and values_of(stored) != Values()
            if values != Values():
                wanted.add(key := self._values_key(position, entry))
                if is_within or values != values_of(entry):
                    self._bronze.write(key, msgspec.json.encode(values))
            if is_within:
                self._bronze.write(self._key(position), msgspec.json.encode(with_values(entry, Values())))
            self._entries[position] = with_values(entry, values)
        for key in set(self._bronze.keys(f"{self.folder}/values")) - wanted:
            self._bronze.delete(key)
        self._delete_earlier_files()

    def become_copy_of(self, other: "Journal", *, until: int) -> None:
        """Gives up its own entries. The control rows of those that it copies must have been written."""
        for key in (self._checkpoint_key, *map(self._key, range(self.state.position, 0, -1))):
            self._bronze.delete(key)
        for key in (*other.side_files(), *map(other._key, range(1, until + 1))):
            if not key.startswith(f"{other.folder}/checkpoint"):
                self._bronze.copy(key, self.folder + key.removeprefix(other.folder))
        self._entries, self.state, self.bronze_seal, self._is_saved = {}, State(), "", False
        self._read_on()
        self.save_checkpoint()

    def _earlier_checkpoint(self) -> _Checkpoint:
        """An earlier format's state lacks what today's works out from the same entries, so only its position counts."""
        state = State()
        for entry in self.entries(0, earlier_position(self._bronze, self.folder)):
            state.apply(entry)
        self._see_as_upgraded(state)
        return _Checkpoint(state)

    def _see_as_upgraded(self, state: State) -> None:
        if state.needs_upgrade:
            state.take_in(upgrade_entry(self._bronze, self.folder, state, run_id=""))

    def _delete_earlier_files(self) -> None:
        for key in {f"{self.folder}/{name}" for name in EARLIER_FILES}.intersection(self._bronze.keys(self.folder)):
            self._bronze.delete(key)

    def _read_on(self) -> None:
        """A lost entry must not pass for the end, or new entries would be written before those that follow it."""
        if self._is_saved and not self._read(self.state.position + 1):
            return
        names = (key.rpartition("/")[2].removesuffix(".json") for key in self._bronze.keys(self.folder))
        for entry in self.entries(self.state.position, max((int(name) for name in names if name.isdigit()), default=0)):
            self.state.apply(entry)

    def _key(self, position: int) -> str:
        return f"{self.folder}/{position:08d}.json"

    def _values_key(self, position: int, entry: Entry) -> str:
        """The run's id is in the key, since the file is written before the entry, and runs race for a position."""
        return f"{self.folder}/values/{position:08d}-{entry.run_id}.json"

    def _read(self, position: int) -> Entry | None:
        if position not in self._entries:
            if (content := self._bronze.read(self._key(position))) is None:
                return None
            try:
                if msgspec.json.decode(content, type=_Versioned).format_version > FORMAT_VERSION:
                    raise GrifoError(
                        "A newer Grifo wrote this journal. Upgrade Grifo.", code="newer_format", place=self.folder
                    )
                entry = _decode_entry(content)
            except msgspec.DecodeError:
                raise self._damaged(position) from None
            if isinstance(entry, WithValues) and values_of(entry) == Values():
                values = self._bronze.read_cached(self._values_key(position, entry), Values)
                entry = with_values(entry, values) if values else entry
            self._entries[position] = entry
        return self._entries[position]

    def _damaged(self, position: int) -> GrifoError:
        return GrifoError(
            "A journal entry is missing or damaged. Restore it from a backup; nothing was changed.",
            code="journal_damaged",
            place=f"{self._bronze.location}/{self._key(position)}",
        )


def folder_of(entity_id: str) -> str:
    file, _, name = entity_id.partition(".")
    return f"{JOURNALS}/{file.lower()}/{snake_case(name)}"


def journaled_tables(bronze: Lakehouse) -> list[tuple[str, str]]:
    """The schema and table of every entity that ever ran, whether or not the YAML still has it."""
    return [(schema, table) for schema in bronze.folders(JOURNALS) for table in bronze.folders(f"{JOURNALS}/{schema}")]
