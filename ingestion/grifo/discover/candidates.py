"""What the rows suggest beyond types: a key, a cursor, allowed values and volume bounds."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

from grifo.audit.pii.values import kind_of_value
from grifo.core.engine import Connection
from grifo.core.sql import identifier
from grifo.core.types import is_time
from grifo.discover.guesses import ID_NAME, has_text
from grifo.discover.survey import Survey

MAX_ALLOWED_VALUES = 12
MAX_CATEGORY_LENGTH = 40
MIN_ROWS_PER_CATEGORY = 5
MAX_PAIRED_COLUMNS = 6
VOLUME_FACTOR = 4

_CHANGE_NAME = re.compile(r"updat|modif|chang|edit|actualiz|atualiz")
_FULL_NAME = re.compile(r"([^\W\d_]+\.?,? ){1,2}[^\W\d_]+")


def always_filled(connection: Connection, survey: Survey, names: Sequence[str]) -> list[str]:
    if not names:
        return []
    counts = ", ".join(f"count_if({has_text(name)})" for name in names)
    [found] = connection.execute(f"select {counts} from {survey.relation}").fetchall()
    return [name for name, count in zip(names, found, strict=True) if (count or 0) == survey.rows]


def find_key(
    connection: Connection, survey: Survey, filled: Mapping[str, str], entity: str, within: tuple[str, ...] = ()
) -> tuple[tuple[str, ...], bool]:
    """A unique column or pair of `filled`, which gives their types, and whether it also looks meant as a key.

    Silver keeps one row for each key, so a key that is unique by chance must not be declared unasked. A
    child's key starts with its parent's, which is `within`.
    """
    names = [name for name, data_type in filled.items() if data_type in ("integer", "string") or is_time(data_type)]
    names = [name for name in names if name not in within]
    ids = [name for name in names if ID_NAME.search(name)]
    first = next((name for name in survey.columns if name not in within), None)
    meant = [
        *((name,) for name in ids if name == first or _is_named_after(name, entity)),
        *((name,) for name in names if name == first and filled[name] == "integer"),
        *combinations(ids[:MAX_PAIRED_COLUMNS], 2),
    ]
    others = [*((name,) for name in names), *combinations(names[:MAX_PAIRED_COLUMNS], 2)]
    meant.sort(key=lambda key: (len(key), key[0] not in ids))
    for key in dict.fromkeys([*meant, *others] if survey.rows > 1 else ()):
        if is_unique(connection, survey, (*within, *key)):
            return (*within, *key), key in meant
    return (), False


def _is_named_after(id_name: str, entity: str) -> bool:
    """`id` and `order_id` are for Orders. `customer_id` points to something else, and is unique there by chance."""
    return ID_NAME.sub("", id_name).replace("_", "").removesuffix("y") in entity.lower()


def is_unique(connection: Connection, survey: Survey, key: Sequence[str]) -> bool:
    columns = ", ".join(map(identifier, key))
    # The first rows rule out most candidates.
    return not any(
        connection.execute(f"select 1 from ({rows}) group by {columns} having count(*) > 1 limit 1").fetchall()
        for rows in (f"from {survey.relation} limit 10000", f"from {survey.relation}")
    )


def find_cursor(filled: Mapping[str, str], key: Sequence[str]) -> tuple[str, str] | None:
    """A column that may grow with each change, and how far to trust it."""
    times = [name for name, data_type in filled.items() if is_time(data_type) and "birth" not in name]
    if changed := next(filter(_CHANGE_NAME.search, times), None):
        return changed, "if it grows whenever a row changes"
    growing = [*times, *(name for name in key if len(key) == 1 and filled.get(name) == "integer")]
    return (growing[0], "if rows never change and the cursor only grows") if growing else None


def allowed_values(connection: Connection, survey: Survey, name: str) -> list[str]:
    column = identifier(name)
    texts = f"from {survey.relation} where {column} is not null"
    [(distinct,)] = connection.execute(f"select count(distinct {column}) from ({texts} limit 10000)").fetchall()
    if not 1 < distinct <= MAX_ALLOWED_VALUES:
        return []
    tally = f"select {column}, count(*) {texts} group by all order by 1 limit {MAX_ALLOWED_VALUES + 1}"
    counts = dict(connection.execute(tally).fetchall())
    # A value that was seen once suggests that others were not seen at all.
    is_closed = min(counts.values()) > 1 and sum(counts.values()) >= MIN_ROWS_PER_CATEGORY * len(counts)
    is_small = len(counts) <= MAX_ALLOWED_VALUES and max(map(len, counts)) <= MAX_CATEGORY_LENGTH
    if not (is_closed and is_small):
        return []
    # The YAML goes into git, so even a doubt about personal data is enough to leave the values out.
    may_be_people = sum(bool(_FULL_NAME.fullmatch(value)) and value.istitle() for value in counts) * 2 > len(counts)
    return [] if may_be_people or any(kind_of_value(value.strip()) for value in counts) else list(counts)


def volume_bounds(row_counts: Sequence[int]) -> dict[str, object]:
    """Rounded outwards to one significant digit. Only a source that was seen empty may be empty."""
    low = min(row_counts) and max(min(row_counts) // VOLUME_FACTOR, 1)
    high = max(max(row_counts) * VOLUME_FACTOR, 1_000)
    low_unit, high_unit = (10 ** (len(str(bound)) - 1) for bound in (low, high))
    return {"enabled": True, "min_rows": low - low % low_unit, "max_rows": high + -high % high_unit}
