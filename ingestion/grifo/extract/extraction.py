"""What a source is given, and how it stores a raw file."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from grifo.access.secrets import resolve
from grifo.bronze.raw_store import RawStore, file_sha256
from grifo.config.entity import Entity
from grifo.config.schedule import RetryPolicy
from grifo.core.errors import GrifoError
from grifo.core.names import key_mark, stable_id
from grifo.extract.window import Window, window_of
from grifo.journal.entries import Purpose
from grifo.journal.log import Journal
from grifo.journal.records import RawFile
from grifo.lake.lakehouse import Lakehouse
from grifo.read.rows import LocalFile


@dataclass(frozen=True)
class Extraction:
    """`backfill` is the cursor range that the user asked for, in place of reading on from the last batch.

    With a `comparison`, all of the source is compared with the current rows, and `keys_file` gets the keys that differ.
    `entities` are the project's. `readers` is how many connections one load may have, and `step` shows its progress.
    """

    root: Path
    run_id: str
    hash_key: Callable[[Entity], str]
    entity: Entity
    bronze: Lakehouse
    journal: Journal
    scratch: Path
    started_at: datetime
    retry: RetryPolicy
    backfill: tuple[str | None, str | None] | None = None
    comparison: Purpose | None = None
    keys_file: Path | None = None
    entities: Sequence[Entity] = ()
    readers: int = 1
    step: Callable[[str], None] = lambda _: None
    code_root: Path | None = None

    @property
    def raw(self) -> RawStore:
        return RawStore(self.bronze, self.journal)

    @cached_property
    def window(self) -> Window | None:
        """The part of the source to read by its cursor. With no cursor None, for all of it."""
        if not self.entity.load.cursor:
            return None
        return window_of(self.entity, self.journal.state, (None, None) if self.comparison else self.backfill)

    def with_secrets(self, value: Any) -> Any:
        """A value from the YAML, with each reference in it resolved."""
        if isinstance(value, dict):
            return {key: self.with_secrets(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.with_secrets, value))
        return resolve(value, self.bronze.credential) if isinstance(value, str) else value

    def store_raw(self, file: Path, origin: str, source_key: str, sha256: str | None = None) -> RawFile:
        """Screens `file`, and moves what may be kept of it out of the scratch folder."""
        (screened,) = self.screened([LocalFile(file, origin)])
        return self._store(screened, source_key, sha256 or file_sha256(file), size=file.stat().st_size)

    def screened(self, files: Sequence[LocalFile]) -> Sequence[LocalFile]:
        """The files without erased people, and with each column's `land` applied."""
        self._check_hashed_as_before()
        if not self.journal.state.erasures and not any(column.land for column in self.entity.columns):
            return files
        # Imported here, so that a run with nothing new loads no reader.
        from grifo.read.marks import marks_of
        from grifo.read.screen import screen

        marks, known = marks_of(self.bronze, self.entity, self.journal, self._hash_key), self.journal.state.columns
        return screen(marks, files, known, self.scratch)

    def store_answer(self, files: Sequence[LocalFile], hashes: Sequence[str]) -> tuple[RawFile, ...]:
        """`files` are screened already. No answer supersedes another, so each has a source key of its own."""
        source_key = stable_id(self.entity.id, len(self.journal.state.batches))
        return tuple(
            self._store(file, source_key, sha256, size=file.path.stat().st_size)
            for file, sha256 in zip(files, hashes, strict=True)
        )

    def _store(self, file: LocalFile, source_key: str, sha256: str, *, size: int) -> RawFile:
        key, parsed = self.raw.key_for(file.origin, sha256, self.started_at), None
        if file.is_parsed:
            parsed = self.raw.store_parsed(file.path, self.started_at)
            parsed = structs.replace(
                parsed, rows_left_out=file.rows_left_out, rows_by_key=file.rows_by_key, hashed=self._hashed
            )
        else:
            self.raw.store(key, file.path)
        return RawFile(file.origin, key, source_key, sha256, size, parsed, reader_version=file.reader_version)

    @cached_property
    def _hash_key(self) -> str:
        return self.hash_key(self.entity)

    @property
    def _hashed(self) -> dict[str, str]:
        return {column.name: key_mark(self._hash_key) for column in self.entity.columns if column.land == "hash"}

    def _check_hashed_as_before(self) -> None:
        """Two spellings of one value would count as two values."""
        state = self.journal.state
        earlier = [batch.hashed for batch in state.since_refresh() if batch.status in ("published", "held")]
        for column in self.entity.columns:
            marks = {hashed.get(column.name) for hashed in earlier} - {"", self._hashed.get(column.name)}
            # With no mark, a batch lacked the column: a new `land` is applied to earlier batches first.
            if marks - {None} and column.land != "drop":
                refresh = f"grifo ingest {shlex.quote(self.entity.id)} --full-refresh"
                raise GrifoError(
                    f"'{column.name}' would not match its earlier values: its 'land' or the hash key has changed. "
                    f"Change it back, or read the source anew with `{refresh}`.",
                    code="hash_changed",
                )
