"""The one pass over a batch's typed rows: it adds their lineage, writes them, and measures them on the way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from grifo.core.engine import Connection
from grifo.core.sql import identifier
from grifo.core.streams import stream
from grifo.read.rows import Rows
from grifo.stage.counts import row_hash
from grifo.stage.row_file import write_rows
from grifo.stage.sample import Sampler, as_sampled, most_bytes

# The most that Fabric's SQL endpoint shows of a text.
FABRIC_TEXT_BYTES = 8_000

_WHOLE_SUM = pa.decimal128(20)


class Measured(Struct, frozen=True):
    """`filled` and `long_texts` count values by column name. The other two counters are by the index of a file."""

    filled: dict[str, int]
    sample: pa.Table
    long_texts: Counter[str]
    file_rows: Counter[int]
    hash_sums: Counter[int]


def write_and_measure(
    connection: Connection,
    rows: Rows,
    by_file: Mapping[str, pa.Array],
    by_row: Mapping[str, str],
    file: Path,
    *,
    is_hashed: bool,
    is_small: bool,
) -> Measured:
    """The lineage follows the columns: `by_file` has its values for each raw file, and `by_row` its SQL."""
    present = [column for column in rows.columns if column.is_present]
    names = [column.name for column in rows.columns]
    # A sample takes a binary value's hash, and every other value as it is.
    sampled = {c.name: f"_sampled_{c.name}" if c.type == "binary" else c.name for c in present}
    select = [
        *map(identifier, names),
        *(f"{sql} as {name}" for name, sql in by_row.items()),
        *(f"{as_sampled(c)} as {identifier(sampled[c.name])}" for c in present if sampled[c.name] != c.name),
        f"{row_hash(list(sampled)) if is_hashed else 0} as _hash",
        "hash(_row_number, _file_index) as _lot",
        "_file_index",
    ]
    selected, groups = stream(connection, f"select {', '.join(select)} from ({rows.sql})", is_small=is_small)
    # In a dictionary, a file's name is neither copied nor hashed again for each of its rows.
    lineage = {name: pc.dictionary_encode(values) for name, values in by_file.items()}
    schema = pa.schema(
        [*map(selected.field, names), *((n, v.type) for n, v in lineage.items()), *map(selected.field, by_row)]
    )
    sampler = Sampler(pa.schema((name, selected.field(source).type) for name, source in sampled.items()))
    long_texts, file_rows, hash_sums = Counter[str](), Counter[int](), Counter[int]()

    def measuring() -> Iterator[pa.RecordBatch]:
        for group in groups:
            sampler.add(group.select(list(sampled.values())).rename_columns(list(sampled)), group["_lot"])
            long_texts.update(_long_texts(group, names))
            for index, count, hash_sum in _runs_of_files(group):
                file_rows[index] += count
                hash_sums[index] += hash_sum
            added = [values.take(group["_file_index"]) for values in lineage.values()]
            yield pa.record_batch([*map(group.column, names), *added, *map(group.column, by_row)], schema=schema)

    filled = write_rows(file, schema, measuring())
    # Arrow's allocator would keep the groups' memory for a while, just when DuckDB needs it for the counts.
    pa.default_memory_pool().release_unused()
    return Measured(filled, sampler.sample(), long_texts, file_rows, hash_sums)


def _long_texts(group: pa.RecordBatch, names: Sequence[str]) -> dict[str, int]:
    long = (name for name in names if most_bytes(group[name]) > FABRIC_TEXT_BYTES)
    return {name: pc.greater(pc.binary_length(group[name]), FABRIC_TEXT_BYTES).true_count for name in long}


def _runs_of_files(group: pa.RecordBatch) -> Iterator[tuple[int, int, int]]:
    """For each run of rows from one file: the file's index, their number, and the sum of their hashes."""
    runs, hashes, start = pc.run_end_encode(group["_file_index"]), group["_hash"].cast(_WHOLE_SUM), 0
    for index, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
        yield index, end - start, int(pc.sum(hashes[start:end]).as_py())
        start = end
