"""Gives each source column a Bronze name that it keeps from batch to batch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from grifo.config.entity import Entity
from grifo.core.names import snake_case


def bronze_names(spellings: Sequence[str], entity: Entity, known: Mapping[str, str | None]) -> list[str]:
    """`known` has the last source spelling of each Bronze column."""
    plain = [snake_case(spelling) for spelling in spellings]
    by_spelling: dict[str, list[int]] = defaultdict(list)
    by_plain: dict[str, list[int]] = defaultdict(list)
    # Ordered by spelling, so that the order of the source's columns does not decide who gets a suffix.
    order = sorted(range(len(spellings)), key=lambda at: (spellings[at] != plain[at], spellings[at]))
    for position in order:
        if spellings[position].strip():
            by_spelling[spellings[position]].append(position)
        if plain[position]:
            by_plain[plain[position]].append(position)

    names: dict[int, str] = {}
    taken: set[str] = set()

    def give(name: str, positions: Sequence[int]) -> None:
        free = next((position for position in positions if position not in names), None)
        if free is not None and name not in taken:
            names[free] = name
            taken.add(name)

    aliases = [(column.name, alias) for column in entity.columns for alias in (column.name, *column.source_names)]
    remembered = sorted((name, spelling) for name, spelling in known.items() if spelling)
    for name, alias in aliases:
        give(name, by_spelling[alias])
    collided = {snake_case(spelling) for name, spelling in remembered if name != snake_case(spelling)}
    for name, spelling in remembered:
        if snake_case(spelling) in collided:
            give(name, by_spelling[spelling])
    for name, alias in aliases:
        give(name, by_plain[snake_case(alias)])
    for name, spelling in remembered:
        give(name, by_spelling[spelling])
    for position in order:
        if plain[position]:
            give(plain[position], [position])

    reserved = {*known, *(column.name for column in entity.columns)}
    for position in order:
        base = plain[position] or f"column_{position + 1}"
        give(base, [position])
        if position not in names:
            suffixed = (f"{base}_{number}" for number in count(2))
            give(next(name for name in suffixed if name not in taken and name not in reserved), [position])
    return [names[position] for position in range(len(spellings))]
