"""The steps that runs planned and did not complete, which is what `--resume` continues."""

from collections.abc import Collection

import msgspec

from grifo.config.tasks import GOLD, SILVER
from grifo.lake.lakehouse import Lakehouse

_BACKLOG = "Files/backlog"


class Backlog:
    """One object for each unfinished run, so that runs beside each other lose none of each other's steps."""

    def __init__(self, metadata: Lakehouse) -> None:
        self._metadata = metadata
        self._keys = metadata.keys(_BACKLOG)

    def steps(self) -> set[str]:
        return {name for key in self._keys for name in self._read(key)}

    def add(self, run_id: str, steps: Collection[str]) -> None:
        self._keys.append(f"{_BACKLOG}/{run_id}.json")
        self._metadata.write(self._keys[-1], msgspec.json.encode(sorted(steps)))

    def strike(self, done: Collection[str]) -> None:
        for key in self._keys:
            if left := sorted(self._read(key).difference(done)):
                self._metadata.write(key, msgspec.json.encode(left))
            else:
                self._metadata.delete(key)

    def _read(self, key: str) -> set[str]:
        try:
            return msgspec.json.decode(self._metadata.read(key) or b"[]", type=set[str])
        except msgspec.DecodeError:
            return {SILVER, GOLD}
