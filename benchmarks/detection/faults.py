"""Seeded faults, each a query over `clean`: one file's rows as text, in their order."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grifo.core.engine import Connection
from grifo.core.sql import identifier, literal

MAX_CATEGORIES = 50
MIN_SEGMENT_ROWS = 30


@dataclass(frozen=True)
class Fault:
    """`column` is the source's name for the damaged column, and None for a fault of volume.

    `segment` is the column and the label of the only rows that are damaged.
    """

    kind: str
    column: str | None
    query: str
    segment: tuple[str, str] | None = None


def read_clean(connection: Connection, file: Path) -> None:
    connection.execute(
        "create or replace temp table clean as "
        "from read_csv(?, all_varchar = true, header = true, delim = ',', quote = '\"', escape = '\"')",
        [str(file)],
    )


def draw_faults(connection: Connection, rng: random.Random) -> Iterator[Fault]:
    """One fault of each kind, in a column drawn from all that it could apply to: ids, dates and constants too."""
    columns = connection.table("clean").columns
    numbers = _columns_where(connection, "avg((try_cast(v as double) is not null)::int) > 0.9")
    lettered = _columns_where(connection, "avg((upper(v) <> lower(v))::int) > 0.5")
    texts = [name for name in columns if name not in numbers]
    few = _columns_where(connection, f"count(distinct v) <= {MAX_CATEGORIES}")
    categories = [name for name in lettered if name in few]
    seed = rng.getrandbits(32)

    def damage(kind: str, candidates: list[str], expression: str, percent: int = 100) -> Iterator[Fault]:
        """`{v}` in the expression stands for the column."""
        if candidates:
            name = rng.choice(candidates)
            column = identifier(name)
            value = f"if(hash(hash(rowid), {seed}) % 100 < {percent}, {expression.replace('{v}', column)}, {column})"
            yield Fault(kind, name, f"select * replace ({value} as {column}) from clean")

    for factor in (10, 100):
        yield from damage(f"units x{factor}", numbers, _scaled(factor))
    for percent in (50, 100):
        yield from damage(f"zeros {percent}%", numbers, _scaled(0), percent)
        yield from damage(f"signs {percent}%", numbers, _scaled(-1), percent)
    yield from damage("cut text", lettered, "left({v}, (length({v}) + 1) // 2)")
    for percent in (10, 50, 100):
        yield from damage(f"nulls {percent}%", columns, "null", percent)
        yield from damage(f"case {percent}%", lettered, "if({v} = upper({v}), lower({v}), upper({v}))", percent)
        yield from damage(f"padding {percent}%", texts, rng.choice(["' ' || {v}", "{v} || ' '"]), percent)
    place = rng.randrange(len(columns))
    neighbour = rng.choice([other for other in (place - 1, place + 1) if 0 <= other < len(columns)])
    yield from damage("neighbour's values", [columns[place]], identifier(columns[neighbour]))
    # New labels of the same length and case, so that nothing but the labels gives the fault away.
    alphabet = "abcdefghijklmnopqrstuvwxyz"
    rotated = alphabet[7:] + alphabet[:7]
    relabelled = f"translate({{v}}, '{alphabet}{alphabet.upper()}', '{rotated}{rotated.upper()}')"
    yield from damage("relabelled", categories, relabelled)
    for end, direction in (("lowest", "asc"), ("highest", "desc")):
        for percent in (10, 50) if numbers else ():
            name = rng.choice(numbers)
            yield Fault(f"{end} {percent}%", name, _only_one_end(identifier(name), direction, percent, seed))
    for factor in (0.1, 0.5):
        kept = f"hash(hash(rowid), {seed}) % 100 < {100 * factor}"
        yield Fault(f"volume x{factor}", None, f"from clean where {kept}")
    for factor in (2, 10):
        yield Fault(f"volume x{factor}", None, f"select clean.* from clean, range({factor})")
    yield from _in_one_segment(connection, rng, categories, numbers)


def _in_one_segment(
    connection: Connection, rng: random.Random, categories: list[str], numbers: list[str]
) -> Iterator[Fault]:
    """The segment is drawn from every column of labels, whichever of them the detector would choose."""
    labels = {}
    for name in categories:
        sizes = f"select {identifier(name)} as v, count(*) as size from clean where v is not null group by v"
        large = f"select v from ({sizes}) qualify size >= {MIN_SEGMENT_ROWS} and count(*) over () > 1 order by v"
        if found := connection.sql(large).fetchall():
            labels[name] = [label for (label,) in found]
    changes = {"x10": _scaled(10), "x0.01": _scaled(0.01), "zeros": _scaled(0), "nulls": "null", "missing": None}
    for kind, expression in changes.items() if labels else ():
        by = rng.choice(list(labels))
        label = rng.choice(labels[by])
        is_inside = f"{identifier(by)} is not distinct from {literal(label)}"
        if expression is None:
            yield Fault(f"segment {kind}", None, f"from clean where not ({is_inside})", (by, label))
        elif numbers:
            column = identifier(name := rng.choice(numbers))
            value = f"if({is_inside}, {expression.replace('{v}', column)}, {column})"
            yield Fault(f"segment {kind}", name, f"select * replace ({value} as {column}) from clean", (by, label))


def _scaled(factor: float) -> str:
    scaled = f"rtrim(rtrim((try_cast({{v}} as decimal(30,6)) * {factor})::varchar, '0'), '.')"
    return f"if(try_cast({{v}} as double) = 0, {{v}}, coalesce({scaled}, {{v}}))"


def _columns_where(connection: Connection, condition: str) -> list[str]:
    values = "clean unpivot (v for name in (columns(*)))"
    found = connection.sql(f"select name from {values} group by name having {condition}").fetchall()
    return [name for name in connection.table("clean").columns if (name,) in found]


def _only_one_end(column: str, direction: str, percent: int, seed: int) -> str:
    """Every value is drawn again from one end of the column. Rows and nulls stay as they were."""
    ordered = f"list({column} order by try_cast({column} as double) {direction} nulls last)"
    pool = f"select {ordered}[:ceil(count(*) * {percent / 100})::int] as _pool from clean where {column} is not null"
    drawn = f"_pool[1 + (hash(hash(clean.rowid), {seed}) % len(_pool)::ubigint)::int]"
    return f"select clean.* replace (if({column} is null, null, {drawn}) as {column}) from clean, ({pool})"
