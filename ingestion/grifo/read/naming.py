"""Gives each source column a Bronze name that it keeps from batch to batch."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from msgspec import structs

from grifo.config.entity import Entity
from grifo.core.names import meaning_of, snake_case, snake_case_with_marks
from grifo.journal.records import LandedColumn
from grifo.read.part import Field


def bronze_names(fields: Sequence[Field], entity: Entity, known: Mapping[str, str | None]) -> list[str]:
    """`known` has the last source spelling of each Bronze column."""
    spellings = [field.name for field in fields]
    plain = [snake_case_with_marks(spelling) for spelling in spellings]
    by_spelling: dict[str, list[int]] = defaultdict(list)
    by_letters: dict[str, list[int]] = defaultdict(list)
    # Ordered by spelling, so that the order of the source's columns does not decide who gets a suffix.
    order = sorted(range(len(spellings)), key=lambda at: (spellings[at] != plain[at], spellings[at]))
    for position in order:
        if spellings[position].strip():
            by_spelling[spellings[position]].append(position)
        if plain[position]:
            by_letters[snake_case(spellings[position])].append(position)

    cursor = [entity.bronze_name(entity.load.cursor)] if entity.load.cursor else []
    declared: dict[str, tuple[str, ...]] = {name: (name,) for name in (*entity.primary_key, *cursor)}
    declared |= {column.name: (column.name, *column.source_names) for column in entity.columns}
    aliases = [(name, alias) for name, each in declared.items() for alias in each]
    remembered = sorted((name, spelling) for name, spelling in known.items() if spelling)
    names = {position: field.bronze_name for position, field in enumerate(fields) if field.bronze_name}
    taken = {column.name for column in entity.columns if column.path} | set(names.values())

    def give(name: str, positions: Iterable[int]) -> None:
        free = next((position for position in positions if position not in names), None)
        if free is not None and name not in taken:
            names[free] = name
            taken.add(name)

    def alike(spelling: str) -> Iterable[int]:
        return (at for at in by_letters[snake_case(spelling)] if meaning_of(spellings[at]) == meaning_of(spelling))

    def fits(name: str, position: int) -> bool:
        """False where the column stands for a name that differs from this one only by symbols or marks."""
        spelling = spellings[position]
        stated = [alias for alias in declared.get(name, ()) if meaning_of(alias) != meaning_of(snake_case(alias))]
        rivals = [other for other in (*stated, known.get(name)) if other and snake_case(other) == snake_case(spelling)]
        return not rivals or meaning_of(spelling) in map(meaning_of, rivals)

    for name, alias in aliases:
        give(name, by_spelling[alias])
    collided = {snake_case(spelling) for name, spelling in remembered if name not in _own_names(spelling)}
    for name, spelling in remembered:
        if snake_case(spelling) in collided:
            give(name, by_spelling[spelling])
    for name, alias in aliases:
        give(name, alike(alias))
    for name, alias in aliases:
        give(name, (at for at in by_letters[snake_case(alias)] if fits(name, at)))
    for name, spelling in remembered:
        give(name, by_spelling[spelling])
    for name, spelling in remembered:
        give(name, alike(spelling))
        give(name, (at for at, field in enumerate(fields) if field.name_in_group == spelling))
    for position in order:
        if plain[position] and fits(plain[position], position):
            give(plain[position], [position])

    for position in order:
        base = plain[position] or f"column_{position + 1}"
        if fits(base, position):
            give(base, [position])
        if position not in names:
            suffixed = (f"{base}_{number}" for number in count(2))
            give(
                next(name for name in suffixed if not (name in taken or name in known or name in declared)), [position]
            )
    return [names[position] for position in range(len(spellings))]


def names_only(columns: Mapping[str, LandedColumn]) -> dict[str, LandedColumn]:
    """For a reading that keeps the names of earlier ones, and finds its own types."""
    return {name: structs.replace(column, type="") for name, column in columns.items()}


def _own_names(spelling: str) -> tuple[str, str]:
    return snake_case(spelling), snake_case_with_marks(spelling)
