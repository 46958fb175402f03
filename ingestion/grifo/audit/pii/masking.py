"""Tells which undeclared column names may be row values, and so must stay inside Bronze."""

import re
from collections.abc import Sequence

from grifo.config.entity import Entity
from grifo.journal.records import LandedColumn

_LIKE_A_VALUE = re.compile(
    r"""
    @ | :// | .{100}                              # an address, a link, a sentence
    | ^[\W\d_]+$                                  # a number, a date, an IP address
    | ^(\D*\d){7}                                 # enough digits for a phone, a card or an id
    | ^\d+\w?,?\s+\w+\s+\w                        # a house number and a street
    | [0-9a-f]{1,4}(:[0-9a-f]{0,4}){3}            # an IPv6 or hardware address
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_YEAR = re.compile(r"(19|20)\d\d")


def value_like_names(entity: Entity, columns: Sequence[LandedColumn], known: Sequence[str]) -> tuple[str, ...]:
    """One such name suggests that the header is a data row, so its new neighbours are suspect too.

    Neighbours written as identifiers are spared, unless half of all the names look like values.
    """
    undeclared = [column for column in columns if not entity.column(column.name)]
    spellings = {column.name: (column.source_name or "").strip() for column in undeclared}
    suspects = {name for name, text in spellings.items() if _LIKE_A_VALUE.search(text) and not _YEAR.fullmatch(text)}
    if not suspects - set(known):
        return ()
    is_data_row = 2 * len(suspects) >= len(columns)
    return tuple(
        column.name
        for column in undeclared
        if column.name not in known and (column.name in suspects or is_data_row or column.name != column.source_name)
    )
