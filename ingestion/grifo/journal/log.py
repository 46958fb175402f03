"""An entity's journal: numbered entries, each written once with put-if-absent.

Whoever writes entry N has read all before it, so two processes can never both act on the same state.
"""

import msgspec

from grifo.core.errors import GrifoError, SupersededError
from grifo.journal.entries import FORMAT_VERSION, Entry, Verdict
from grifo.journal.state import Batch, State
from grifo.lake.lakehouse import Lakehouse

JOURNALS = "Files/batches"

_decode_entry = msgspec.json.Decoder(Entry).decode


class _Versioned(msgspec.Struct):
    format_version: int


class Journal:
    """The checkpoint is a cache of the state up to the last entry whose control rows are written.

    Without it the state is added up from the first entry, so deleting it loses nothing.
    """

    def __init__(self, bronze: Lakehouse, schema: str, table: str) -> None:
        self.folder = f"{JOURNALS}/{schema}/{table}"
        self._bronze = bronze
        self._entries: dict[int, Entry] = {}
        self._checkpoint_key = f"{self.folder}/checkpoint-v{FORMAT_VERSION}.json"
        self._checkpoint = bronze.read(self._checkpoint_key)
        self.state = self.checkpoint_state()
        self._checkpoint_position = self.state.position
        self._checkpoint_stamps = dict(self.state.stamps)
        while entry := self._read(self.state.position + 1):
            self.state.apply(entry)

    def append(self, entry: Entry) -> int:
        """Returns the entry's position."""
        position = self.state.position + 1
        if not self._bronze.write_once(self._key(position), msgspec.json.encode(entry)):
            raise SupersededError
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

    def checkpoint_state(self) -> State:
        try:
            return msgspec.json.decode(self._checkpoint or b"{}", type=State)
        except msgspec.DecodeError:
            return State()

    def since_checkpoint(self) -> list[Entry]:
        return [self.entry(position + 1) for position in range(self._checkpoint_position, self.state.position)]

    def save_checkpoint(self) -> None:
        if self.state.position != self._checkpoint_position or self.state.stamps != self._checkpoint_stamps:
            self._checkpoint = msgspec.json.encode(self.state)
            self._bronze.write(self._checkpoint_key, self._checkpoint)
            self._checkpoint_position, self._checkpoint_stamps = self.state.position, dict(self.state.stamps)

    def _key(self, position: int) -> str:
        return f"{self.folder}/{position:08d}.json"

    def _read(self, position: int) -> Entry | None:
        if position not in self._entries:
            if (content := self._bronze.read(self._key(position))) is None:
                return None
            try:
                if msgspec.json.decode(content, type=_Versioned).format_version > FORMAT_VERSION:
                    raise GrifoError(
                        "A newer Grifo wrote this journal. Upgrade Grifo.", code="newer_format", place=self.folder
                    )
                self._entries[position] = _decode_entry(content)
            except msgspec.DecodeError:
                raise self._damaged(position) from None
        return self._entries[position]

    def _damaged(self, position: int) -> GrifoError:
        return GrifoError(
            "A journal entry is missing or damaged. Restore it from a backup; nothing was changed.",
            code="journal_damaged",
            place=f"{self._bronze.location}/{self._key(position)}",
        )


def journaled_tables(bronze: Lakehouse) -> list[tuple[str, str]]:
    """The schema and table of every entity that ever ran, whether or not the YAML still has it."""
    return [(schema, table) for schema in bronze.folders(JOURNALS) for table in bronze.folders(f"{JOURNALS}/{schema}")]
