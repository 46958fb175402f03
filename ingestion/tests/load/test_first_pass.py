"""What is measured while a batch is written: its sample, its fingerprints and its faults."""

import random
from unittest.mock import Mock

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from grifo.core.engine import ROW_GROUP_BYTES, ROW_GROUP_ROWS, connect
from grifo.core.streams import VECTOR_ROWS, stream
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse
from grifo.stage.sample import MAX_CHARACTERS, SAMPLE_ROWS, Sampler


def sampled(lots, group_rows):
    sampler = Sampler(pa.schema({"lot": pa.uint64()}))
    for start in range(0, len(lots), group_rows):
        group = pa.array(lots[start : start + group_rows], pa.uint64())
        sampler.add(pa.record_batch({"lot": group}), group)
    return sorted(sampler.sample()["lot"].to_pylist())


@pytest.mark.parametrize("rows", [0, 7, SAMPLE_ROWS, SAMPLE_ROWS + 1, 7 * SAMPLE_ROWS])
@pytest.mark.parametrize("group_rows", [999, 61_440])
def test_the_sample_is_the_rows_with_the_lowest_lots_however_they_come(rows, group_rows):
    lots = random.Random(rows).sample(range(2**62), rows)

    assert sampled(lots, group_rows) == sorted(lots)[:SAMPLE_ROWS]


def test_long_text_is_cut_by_characters_in_the_sample():
    sampler = Sampler(pa.schema({"note": pa.large_string()}))
    notes = pa.array(["ñ" * 9_000, "short", None], pa.large_string())

    sampler.add(pa.record_batch({"note": notes}), pa.array([1, 2, 3], pa.uint64()))

    assert sampler.sample()["note"].to_pylist() == ["ñ" * MAX_CHARACTERS, "short", None]


def test_each_file_has_the_fingerprint_that_the_first_release_gave_it(project):
    project.declare(batch="per_run", columns=[{"name": "id", "type": "integer"}])
    for part, rows in enumerate((70_000, 3)):
        project.write(f"data/{part}.csv", "name,id\n" + "".join(f"n{part},{n}\n" for n in range(rows)))
    project.ingest()

    sums = project.values(
        "select hex(sum(hash(id, name, _rescued))) from sales_shop.orders group by name order by name"
    )

    [batch] = Journal(Lakehouse(project.root, "lake/bronze"), "sales_shop", "orders").state.batches.values()
    fingerprints = batch.landing.fingerprints
    assert [found[-len(total) :] for found, total in zip(fingerprints, sums, strict=True)] == sums


@pytest.mark.parametrize("width", [1, 5_000])
def test_a_stream_gives_every_row_in_groups_that_fit_in_memory(width):
    rows = 200_000 if width == 1 else 20_000
    with connect() as connection:
        _, groups = stream(connection, f"select n, repeat('x', {width}) || n as note from range({rows}) as numbers (n)")
        found = [(group["n"].to_pylist(), group.nbytes) for group in groups]

    assert [n for numbers, _ in found for n in numbers] == list(range(rows))
    assert max(len(numbers) for numbers, _ in found) <= ROW_GROUP_ROWS
    assert max(size for _, size in found) < ROW_GROUP_BYTES // 4 + VECTOR_ROWS * (width + 30)


def test_an_error_late_in_a_stream_is_still_duckdb_s():
    with connect() as connection, pytest.raises(duckdb.Error, match="too late"):
        list(stream(connection, "select if(n = 900000, error('too late'), n) from range(1000000) as numbers (n)")[1])


def test_a_disk_that_fills_while_a_large_file_streams_loses_nothing(project, monkeypatch):
    project.declare(columns=[{"name": "id", "type": "integer"}])
    project.write("data/1.csv", "id,note\n" + "".join(f"{n},{'x' * 60}\n" for n in range(300_000)))
    with monkeypatch.context() as full:
        full.setattr(pq.ParquetWriter, "write_batch", Mock(side_effect=[None, OSError(28, "No space left on device")]))
        assert "disk is full" in project.grifo("ingest", expect=1).err

    project.ingest()

    assert project.tuples("select count(*), count(distinct id) from sales_shop.orders") == [(300_000, 300_000)]
