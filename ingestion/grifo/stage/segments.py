"""Divides a batch by a few columns, such as its store, and measures each segment over all its rows."""

import re
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from grifo.core.engine import Connection
from grifo.core.sql import identifier
from grifo.journal.shape import Segment, Shape
from grifo.stage.shapes import TOP_VALUE_LENGTH

# A column is chosen if it has at most this many values, with this many rows each on average.
MOST_LABELS, MIN_ROWS_PER_LABEL = 100, 10
MOST_CHOSEN = 4
# These bound the time and the journal's size for a wide table, or a declared column with many values.
MOST_NUMBER_COLUMNS, MOST_NULL_COLUMNS, MOST_SEGMENTS = 20, 50, 2_000

_ORIGINS = "store|shop|branch|site|plant|region|country|source|tenant|tienda|sucursal|pais|loja|filial"
_IS_ORIGIN, _IS_CODE = re.compile(rf"(^|_)({_ORIGINS})").search, re.compile(r"(^|_)(id|code|key|no)$").search


def choose_segments(shapes: Mapping[str, Shape], before: Collection[str]) -> list[str]:
    """Those of the batch `before` keep their place, so that they have a history. Then come names such as `store`."""

    def divides(name: str, shape: Shape) -> bool:
        if name in before:
            return shape.distinct <= 2 * MOST_LABELS
        is_code = shape.apparent_type == "number" and not shape.numbers.fractions and _IS_CODE(name)
        is_label = shape.apparent_type == "text" or is_code or _IS_ORIGIN(name)
        return bool(is_label) and 1 < shape.distinct <= min(MOST_LABELS, shape.sampled / MIN_ROWS_PER_LABEL)

    names = [name for name, shape in shapes.items() if divides(name, shape)]
    names.sort(key=lambda name: (not _IS_ORIGIN(name), name not in before, -shapes[name].distinct))
    return names[:MOST_CHOSEN]


def with_segments(
    connection: Connection, rows: str, shapes: Mapping[str, Shape], by: Sequence[str], *, with_nulls: Collection[str]
) -> dict[str, Shape]:
    """`shapes`, with the segments of each column in `by`. The rows of the relation `rows` are read once."""
    if not by:
        return dict(shapes)
    numbers = [name for name, one in shapes.items() if one.apparent_type == "number" and one.numbers.count]
    numbers = numbers[:MOST_NUMBER_COLUMNS]
    nullable = [name for name in list(shapes)[:MOST_NULL_COLUMNS] if name in with_nulls]
    found: dict[str, dict[str, Segment]] = {name: {} for name in by}
    sql = _query(rows, by, nullable, [_number(name, shapes[name]) for name in numbers])
    for place, label, count, nulls, zeros, negatives, sizes in connection.execute(sql).fetchall():
        found[by[place]][label] = Segment(
            rows=count,
            nulls={name: one for name, one in zip(nullable, nulls, strict=True) if one},
            zeros={name: one for name, one in zip(numbers, zeros, strict=True) if one},
            negatives={name: one for name, one in zip(numbers, negatives, strict=True) if one},
            sizes={name: round(one, 3) for name, one in zip(numbers, sizes, strict=True) if one is not None},
        )
    return {name: replace(shape, segments=found[name]) if name in found else shape for name, shape in shapes.items()}


def _number(name: str, shape: Shape) -> str:
    value = identifier(name)
    if shape.decimal_commas:
        value = f"replace(replace({value}, '.', ''), ',', '.')"
    elif shape.length and shape.numbers.quantiles[-1] - min(shape.numbers.quantiles[0], 0) >= 1000:
        value = f"replace({value}, ',', '')"
    return f"try_cast({value} as double)"


def _query(rows: str, by: Sequence[str], nullable: Sequence[str], numbers: Sequence[str]) -> str:
    """Groups the rows by all of `by` at once, and then adds those few groups up for each of its columns."""
    keys, places = [f"key_{at}" for at in range(len(by))], range(len(numbers))
    values = [
        *(f"{identifier(name)} as {key}" for name, key in zip(by, keys, strict=True)),
        *(f"{identifier(name)} as value_{at}" for at, name in enumerate(nullable)),
        *(f"{number} as x_{at}" for at, number in enumerate(numbers)),
    ]
    sums = ["count(*) as size", *(f"count(*) - count(value_{at}) as nulls_{at}" for at in range(len(nullable)))]
    for at in places:
        logarithm = f"ln(case when x_{at} <> 0 and isfinite(x_{at}) then abs(x_{at}) end)"
        sums += [f"count_if(x_{at} = 0) as zeros_{at}", f"count_if(x_{at} < 0) as negatives_{at}"]
        sums += [f"sum({logarithm}) as total_{at}", f"count({logarithm}) as count_{at}"]
    labels = ", ".join(f"coalesce(left({key}::varchar, {TOP_VALUE_LENGTH}), '')" for key in keys)
    return f"""
        with cells as (
            select {", ".join(keys + sums)} from (select {", ".join(values)} from {rows}) group by {", ".join(keys)}
        )
        select
            place, label, sum(size) as all_rows,
            [{", ".join(f"sum(nulls_{at})" for at in range(len(nullable)))}],
            [{", ".join(f"sum(zeros_{at})" for at in places)}],
            [{", ".join(f"sum(negatives_{at})" for at in places)}],
            [{", ".join(f"sum(total_{at}) / sum(count_{at})" for at in places)}]
        from (select *, unnest(range({len(by)})) as place, unnest([{labels}]) as label from cells)
        group by place, label order by all_rows desc, place, label limit {MOST_SEGMENTS}
    """
