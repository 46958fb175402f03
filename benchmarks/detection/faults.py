"""Seeded faults, each a query over `clean`: one file's rows as text, in their order."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grifo.core.engine import Connection
from grifo.core.sql import identifier

MAX_CATEGORIES = 50


@dataclass(frozen=True)
class Fault:
    """`column` is the source's name for the damaged column, and None for a fault of volume."""

    kind: str
    column: str | None
    query: str


def read_clean(connection: Connection, file: Path) -> None:
    connection.execute(
        "create or replace temp table clean as "
        "from read_csv(?, all_varchar = true, header = true, delim = ',', quote = '\"', escape = '\"')",
        [str(file)],
    )


def draw_faults(connection: Connection, rng: random.Random) -> Iterator[Fault]:
    """One fault of each kind, in a column drawn from all that it could apply to: ids, dates and constants too."""
    columns = connection.table("clean").columns
    numbers = [
        name for name in columns if _holds(connection, name, "avg((try_cast(v as double) is not null)::int) > 0.9")
    ]
    lettered = [name for name in columns if _holds(connection, name, "avg((upper(v) <> lower(v))::int) > 0.5")]
    texts = [name for name in columns if name not in numbers]
    categories = [name for name in lettered if _holds(connection, name, f"count(distinct v) <= {MAX_CATEGORIES}")]
    seed = rng.getrandbits(32)

    def damage(kind: str, candidates: list[str], expression: str, percent: int = 100) -> Iterator[Fault]:
        """`{v}` in the expression stands for the column."""
        if candidates:
            name = rng.choice(candidates)
            column = identifier(name)
            value = f"if(hash(hash(rowid), {seed}) % 100 < {percent}, {expression.replace('{v}', column)}, {column})"
            yield Fault(kind, name, f"select * replace ({value} as {column}) from clean")

    for factor in (10, 100):
        scaled = f"rtrim(rtrim((try_cast({{v}} as decimal(30,6)) * {factor})::varchar, '0'), '.')"
        yield from damage(f"units x{factor}", numbers, f"coalesce({scaled}, {{v}})")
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


def changes_anything(connection: Connection, fault: Fault) -> bool:
    """False when the rows stay the same, as when zeros are multiplied or a constant keeps its lowest values."""
    if fault.column is None:
        return True
    column = identifier(fault.column)
    changed = f"select {column} from ({fault.query}) except all select {column} from clean"
    return bool(connection.sql(f"{changed} limit 1").fetchall())


def _holds(connection: Connection, name: str, condition: str) -> bool:
    values = f"select {identifier(name)} as v from clean where v is not null"
    return connection.sql(f"select {condition} from ({values})").fetchall()[0][0] is True


def _only_one_end(column: str, direction: str, percent: int, seed: int) -> str:
    """Every value is drawn again from one end of the column. Rows and nulls stay as they were."""
    ordered = f"list({column} order by try_cast({column} as double) {direction} nulls last)"
    pool = f"select {ordered}[:ceil(count(*) * {percent / 100})::int] as _pool from clean where {column} is not null"
    drawn = f"_pool[1 + (hash(hash(clean.rowid), {seed}) % len(_pool)::ubigint)::int]"
    return f"select clean.* replace (if({column} is null, null, {drawn}) as {column}) from clean, ({pool})"
