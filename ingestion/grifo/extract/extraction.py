"""What a source is given, and how it stores a raw file."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from grifo.access.secrets import resolve
from grifo.config.entity import Entity
from grifo.config.schedule import RetryPolicy
from grifo.core.names import stable_id
from grifo.extract.window import Window, window_of
from grifo.journal.log import Journal
from grifo.journal.records import RawFile
from grifo.lake.lakehouse import Lakehouse
from grifo.read.rows import LocalFile

RAW = "Files/raw"


@dataclass(frozen=True)
class Extraction:
    """`backfill` is the cursor range that the user asked for, in place of reading on from the last batch.

    With `is_scan`, all of a delta source is read, to compare its keys.
    """

    root: Path
    entity: Entity
    bronze: Lakehouse
    journal: Journal
    scratch: Path
    started_at: datetime
    retry: RetryPolicy
    backfill: tuple[str | None, str | None] | None = None
    is_scan: bool = False

    @cached_property
    def window(self) -> Window | None:
        """The part of the source to read in delta mode. Otherwise None, for all of it."""
        if self.entity.load.mode != "delta":
            return None
        return window_of(self.entity, self.journal.state, (None, None) if self.is_scan else self.backfill)

    def with_secrets(self, value: Any) -> Any:
        """A value from the YAML, with each reference in it resolved."""
        if isinstance(value, dict):
            return {key: self.with_secrets(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.with_secrets, value))
        return resolve(value, self.bronze.credential) if isinstance(value, str) else value

    def store_raw(self, file: Path, origin: str, source_key: str, sha256: str | None = None) -> RawFile:
        """Moves `file` out of the scratch folder. Its hash is in its key, so a retry leaves no second copy."""
        sha256 = sha256 or file_sha256(file)
        name = re.sub(r"[^A-Za-z0-9._-]", "_", origin.rpartition("/")[2])[-120:]
        table = f"{self.entity.bronze_schema}/{self.entity.bronze_table}"
        key = f"{RAW}/{table}/{self.started_at:%Y/%m/%d}/{sha256[:16]}_{name}"
        size = file.stat().st_size
        self.bronze.move_in(key, file)
        return RawFile(origin, key, source_key, sha256, size)

    def store_answer(self, files: Sequence[LocalFile], hashes: Sequence[str]) -> tuple[RawFile, ...]:
        """No answer to a query supersedes another, so each has a source key of its own."""
        source_key = stable_id(self.entity.id, len(self.journal.state.batches))
        return tuple(
            self.store_raw(file.path, file.origin, source_key, sha256)
            for file, sha256 in zip(files, hashes, strict=True)
        )

    def store_kept_rows(self, file: Path) -> str:
        """Returns the key for `Delivery.kept_rows`."""
        key = f"{self.journal.folder}/kept/{file_sha256(file)[:32]}.parquet"
        self.bronze.move_in(key, file)
        return key


def file_sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
