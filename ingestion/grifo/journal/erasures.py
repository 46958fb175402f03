"""The register of erasures: a copy of each Erasing entry in both lakehouses.

The copy in Bronze outlives a drop of the entity, and the one in metadata a restore of Bronze. The key of their hashes
is only in Bronze. It is made at the first load, so that every backup has it.
"""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import msgspec

from grifo.core.errors import GrifoError
from grifo.core.names import key_mark
from grifo.journal.entries import Erasing
from grifo.journal.log import JOURNALS, Journal
from grifo.lake.lakehouse import Lake, Lakehouse

_FOLDER = "Files/erasures"
_KEY = f"{_FOLDER}/key"


class Register:
    """It is listed once for each run."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake

    def keep(self, journal: Journal) -> None:
        """Copies the entries that a lakehouse lacks."""
        bronze = self._lake.bronze
        if not self._listed[bronze] and not any(self._listed.values()):
            bronze.write_once(_KEY, secrets.token_hex(32).encode())
            self._listed[bronze].add(_KEY)
        for name, position in journal.state.erasures.items():
            key = f"{_folder(journal.folder)}/{name}.json"
            for lakehouse in (one for one, keys in self._listed.items() if key not in keys):
                entry = journal.entry(position)
                assert isinstance(entry, Erasing)
                if (secret := erasure_key(bronze, journal, entry.key_mark).encode()) != bronze.read(_KEY):
                    # The release of format 2 gave each entity a key, which a drop deletes.
                    bronze.write(f"{_KEY}-{entry.key_mark}", secret)
                lakehouse.write(key, msgspec.json.encode(msgspec.structs.replace(entry, name=name)))
                self._listed[lakehouse].add(key)

    def restore(self, journal: Journal, former_folder: str | None, run_id: str) -> None:
        """Appends the entries that the journal lacks, which opens their erasures again."""
        found = {
            key.rpartition("/")[2].removesuffix(".json"): (lakehouse, key)
            for folder in filter(None, (journal.folder, former_folder))
            for lakehouse, key in self._copies(folder)
        }
        for name in sorted(found.keys() - journal.state.erasures.keys()):
            lakehouse, key = found[name]
            if not (entry := lakehouse.read_cached(key, Erasing)):
                message = "The record of an erasure is damaged. Restore it from a backup, or from the other lakehouse."
                raise GrifoError(message, code="journal_damaged", place=f"{lakehouse.location}/{key}")
            erasure_key(self._lake.bronze, journal, entry.key_mark)
            journal.append(msgspec.structs.replace(entry, run_id=run_id))

    def forget(self, journal: Journal) -> None:
        """For a name that was given up, once its entries are kept under the new one."""
        for lakehouse, key in list(self._copies(journal.folder)):
            lakehouse.delete(key)
            self._listed[lakehouse].discard(key)

    def _copies(self, journal_folder: str) -> Iterator[tuple[Lakehouse, str]]:
        start = f"{_folder(journal_folder)}/"
        return ((one, key) for one, keys in self._listed.items() for key in list(keys) if key.startswith(start))

    @cached_property
    def _listed(self) -> dict[Lakehouse, set[str]]:
        listed = {self._lake.bronze: set(self._lake.bronze.keys(_FOLDER))}
        # Loads go on without the metadata lakehouse, and the run fails at its end.
        with suppress(GrifoError, OSError):
            listed[self._lake.metadata] = set(self._lake.metadata.keys(_FOLDER))
        return listed


def erasure_key(bronze: Lakehouse, journal: Journal, mark: str | None) -> str:
    """The key that has this `mark`. With none it is the lake's, or a passing one for a lake that has never loaded."""
    for place in (_KEY, f"{_KEY}-{mark}", f"{journal.folder}/erasure.key"):
        if (key := (bronze.read(place) or b"").decode(errors="replace")) and mark in (None, key_mark(key)):
            return key
    if not mark and not bronze.keys(_FOLDER) and not journal.state.erasures:
        return secrets.token_hex(32)
    raise GrifoError(
        "The key that tells erased people is missing or damaged. Restore it from a backup; nothing was changed. If the "
        f"lake was emptied on purpose, delete {_FOLDER} in both lakehouses, and erase those people again.",
        code="journal_damaged",
        place=f"{bronze.location}/{_KEY}",
    )


def _folder(journal_folder: str) -> str:
    return _FOLDER + journal_folder.removeprefix(JOURNALS)
