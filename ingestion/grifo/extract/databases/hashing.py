"""The queries with which a database hashes its own rows, so that it need send only those that changed."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa

from grifo.core.sql import subquery

# Tens of thousands of these can be added up in a bigint.
HASH_BITS = 48
KEYS_IN_A_RANGE = 256
EVERY_ROW = "1 = 1"
HASHES = pa.schema({"_position": pa.int64(), "_hash": pa.int64()})
SUMS = pa.schema({"_range": pa.int64(), "_sum": pa.decimal128(38, 0)})


@dataclass(frozen=True)
class Hashing:
    """SQL for the rows of `select` that meet `scope`.

    A row's `position` is its key if that `is_number`, and else the key's hash. So only numbers are ever compared,
    ordered or sent back to the database, and its collation plays no part.
    """

    select: str
    fields: tuple[pa.Field, ...]
    key: tuple[str, ...]
    is_number: bool
    position: str
    row_hash: str
    scope: str = EVERY_ROW

    def range_of(self, position: str, ranges: int) -> str:
        """Runs of neighbouring keys are dealt out to an odd number of `ranges`, so gaps between keys cost nothing."""
        first = f"({position} - {position} % {KEYS_IN_A_RANGE})" if self.is_number else position
        return f"({first} % {ranges})"

    def rows(self, where: str) -> str:
        return f"select source.*, {self._numbers} from {self._source(where)}"

    def hashes(self, where: str) -> str:
        return f"select {self._numbers} from {self._source(where)}"

    def sums(self, ranges: int) -> str:
        ranged = f"select {self.range_of(self.position, ranges)} as grifo_range, {self.row_hash} as grifo_hash"
        return (
            "select grifo_range, sum(grifo_hash) as grifo_sum "
            f"from ({ranged} from {self._source(EVERY_ROW)}) hashed group by grifo_range"
        )

    def extent(self) -> str:
        position = self.position if self.is_number else "0"
        ends = f"min({position}) as lowest, max({position}) as highest"
        return f"select count(*) as total, {ends} from {self._source(EVERY_ROW)}"

    @property
    def _numbers(self) -> str:
        return f"{self.position} as grifo_position, {self.row_hash} as grifo_hash"

    def _source(self, where: str) -> str:
        return f"{subquery(self.select)} where ({self.scope}) and ({where})"


def among(value: str, numbers: Collection[int | None]) -> str:
    listed = ", ".join(str(number) for number in numbers if number is not None)
    conditions = [f"{value} in ({listed})"] * bool(listed) + [f"{value} is null"] * (None in numbers)
    return " or ".join(conditions)
