"""A column that now repeats another, as after a slip in the source's mapping."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from grifo.audit.likeness import likeness, shared_values
from grifo.audit.shifts.column import Column, Shift
from grifo.audit.shifts.forecast import MIN_POINTS
from grifo.journal.records import Finding

# With fewer distinct values, two columns can have the same profile by chance.
MIN_DISTINCT = 5


def copies(columns: Sequence[Column]) -> Iterator[tuple[Finding, list[str]]]:
    """Blames the column that least resembles its own past, and names all that share the profile."""
    alike = defaultdict(list)
    for column in columns:
        shape = column.now.shape
        if shape.distinct >= MIN_DISTINCT and len(column.normal) >= MIN_POINTS and _is_telling(column):
            alike[shape.sampled, shape.distinct, shape.length, shape.numbers, *shape.top.items()].append(column)
    for twins in alike.values():
        if len(twins) == 2 and _always_differed(*twins):
            copy, original = sorted(twins, key=_resemblance)
            batches = len(copy.normal)
            shift = Shift(1.0, 0.0, 0.0, 0.0, round(batches / (batches + 2), 2))
            message = (
                f"The values match those of another column; expected them to differ, as in {batches} batches before."
            )
            yield (
                copy.finding("copied_column", message, shift, f"The other is {original.name}."),
                [copy.name, original.name],
            )


def _is_telling(column: Column) -> bool:
    """Two columns of unique codes or dates look the same without being so."""
    return bool(column.now.shape.numbers.count or column.now.shape.top)


def _always_differed(first: Column, second: Column) -> bool:
    """By enough that agreeing in every row is no chance, as it is for a price before and after a rare discount."""
    shapes = {sample.step: sample.shape for sample in first.normal}
    pairs = [(shapes[sample.step], sample.shape) for sample in second.normal if sample.step in shapes]
    if len(pairs) < MIN_POINTS or any(one == other for one, other in pairs):
        return False
    return all(
        abs(one.numbers.log_mean - other.numbers.log_mean) > 0.05
        or (one.top and shared_values(one, other) < 0.7 * sum(one.top.values()) / one.sampled)
        for one, other in pairs[-MIN_POINTS:]
    )


def _resemblance(column: Column) -> float:
    now = column.now.shape
    recent = [sample.shape for sample in column.normal[-MIN_POINTS:]]
    return sum((likeness(shape, now) or 0.0) + 2 * shared_values(shape, now) for shape in recent)
