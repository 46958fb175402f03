"""Finds columns that probably hold personal data, from their names and from their values."""

from collections import Counter
from collections.abc import Sequence

from grifo.audit.cells import cell_queries
from grifo.audit.pii_names import kind_of_name
from grifo.audit.pii_values import CANDIDATE, EMAIL, kind_of_value
from grifo.core.engine import Connection, fetch_rows
from grifo.core.sql import literal
from grifo.core.types import decimal_size
from grifo.journal.records import LandedColumn

CHECKED_VALUES = 40
# One number in ten passes a check digit by chance, so most of a column must pass. Nothing is an e-mail by chance.
MIN_SHARE = 0.6
MIN_EMAIL_SHARE = 0.01
# Bare digits are evidence only through their check digits, and that takes several different values.
MIN_BARE_NUMBERS = 4

_CANDIDATES = f"""
select
    position,
    count(*) as filled,
    count_if(contains(value, '@') and regexp_matches(value, {literal(EMAIL)})) as emails,
    count_if(is_candidate) as candidates,
    arg_min(value, if(is_candidate, hash(value), null), {CHECKED_VALUES}) as examples
from (
    select *, strlen(value) >= 7 and regexp_full_match(value, {literal(CANDIDATE)}) as is_candidate
    from (select distinct position, value from ({{cells}}) where value <> '')
)
group by position
"""


def detect_pii(
    connection: Connection, sample: str, columns: Sequence[LandedColumn], entity_name: str
) -> dict[str, str]:
    """The kind of personal data, such as `email`, for each column that seems to hold some."""
    names = [column.name for column in columns]
    by_name = {column.name: kind_of_name(column, entity_name, names) for column in columns}
    found = {name: kind for name, kind in by_name.items() if kind}
    unnamed = [column for column in columns if column.name not in found and _can_hold_identifiers(column.type)]
    for cells in cell_queries(sample, unnamed):
        for row in fetch_rows(connection, _CANDIDATES.replace("{cells}", cells)):
            if row["emails"] >= MIN_EMAIL_SHARE * row["filled"]:
                found[unnamed[row["position"]].name] = "email"
            elif kind := _commonest_kind(row["examples"] or [], row["candidates"] / row["filled"]):
                found[unnamed[row["position"]].name] = kind
    return {name: found[name] for name in names if name in found}


def _can_hold_identifiers(data_type: str) -> bool:
    size = decimal_size(data_type)
    return size[1] == 0 if size else data_type in ("string", "json", "integer")


def _commonest_kind(examples: list[str], candidate_share: float) -> str | None:
    if candidate_share < MIN_SHARE or (len(examples) < MIN_BARE_NUMBERS and all(map(str.isdigit, examples))):
        return None
    kinds = Counter(kind for value in examples if (kind := kind_of_value(value.strip())))
    return kinds.most_common(1)[0][0] if kinds.total() / len(examples) * candidate_share >= MIN_SHARE else None
