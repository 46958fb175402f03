import subprocess
import sys

import pytest

from grifo.core.engine import connect
from grifo.stage.counts import count_distinct

# Each column's SQL, and how many different values it has in a large table.
COLUMNS = {
    "id": ("n", None),
    "id_of_group": ("n % 7", 7),
    "below_zero": ("nullif(-(n % 13), 0)", 12),
    "lowest": ("-9223372036854775807 - 1 + n % 3", 3),
    "highest": ("9223372036854775807 - n % 3", 3),
    "far_apart": ("(n % 3 - 1) * 9223372036854775807", 3),
    "comes_late": ("case when n >= 150000 then n % 4 end", 4),
    "price": ("(n % 100 / 4)::decimal(10, 2)", 100),
    "weight": ("n % 9 / 3", 9),
    "zero": ("(case when n % 2 = 0 then '-0.0' else '0.0' end)::double", 1),
    "day": ("date '2026-01-01' + (n % 30)::int", 30),
    "moment": ("to_timestamp(n % 11)", 11),
    "is_paid": ("n % 2 = 0", 2),
    "código": ("nullif(n % 5, 0)::varchar", 4),
    "picture": ("encode((n % 3)::varchar)", 3),
    "nothing": ("null::varchar", 0),
}


def counted(tmp_path, columns, rows):
    cells, file = ", ".join(f'{sql} as "{name}"' for name, sql in columns.items()), tmp_path / "rows.parquet"
    with connect() as connection:
        connection.sql(f"select {cells} from range({rows}) as numbers (n)").write_parquet(str(file))
        return count_distinct(connection, file, list(columns))


@pytest.mark.parametrize("rows", [0, 200_000, 600_000])
def test_distinct_counts_are_exact_for_every_type_and_size(tmp_path, rows):
    found = counted(tmp_path, {name: sql for name, (sql, _) in COLUMNS.items()}, rows)

    assert found == {name: rows if values is None else min(values, rows) for name, (_, values) in COLUMNS.items()}


def test_long_texts_that_differ_only_at_their_ends_are_told_apart(tmp_path):
    assert counted(tmp_path, {"id": "n", "note": "repeat('x', 8000) || n % 2900"}, 3000) == {"id": 3000, "note": 2900}


def test_a_long_text_that_repeats_is_not_unpacked_for_each_row(tmp_path):
    file = tmp_path / "rows.parquet"
    with connect() as connection:
        notes = "select repeat('x', 4000) || n % 5 as note from range(30000) as numbers (n)"
        connection.sql(notes).write_parquet(str(file), row_group_size=10_000)
    program = (
        "import sys, pyarrow; from grifo.stage.counts import count_distinct; "
        "print(count_distinct(None, sys.argv[1], ['note'])['note'], pyarrow.default_memory_pool().max_memory())"
    )

    distinct, peak = map(int, subprocess.check_output([sys.executable, "-c", program, file]).split())

    assert distinct == 5
    assert peak < 12 * 10**6, "unpacked, the notes take 120 MB"
