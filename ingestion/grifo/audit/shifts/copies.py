"""A column that now repeats another, as after a slip in the source's mapping."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import ne

from grifo.audit.schema.likeness import likeness, shared_values
from grifo.audit.shifts import limits
from grifo.audit.shifts.column import Column, Shift
from grifo.journal.records import Finding


def copies(columns: Sequence[Column]) -> Iterator[Finding]:
    """Blames the column that least resembles its own past."""
    alike = defaultdict(list)
    for column in columns:
        shape = column.now.shape
        # Two columns of unique codes or dates have the same profile even when their values differ.
        if shape.distinct >= limits.MIN_DISTINCT_IN_COPY and (shape.numbers.count or shape.top):
            alike[shape.sampled, shape.distinct, shape.length, shape.numbers, *shape.top.items()].append(column)
    for twins in alike.values():
        if len(twins) == 2 and _always_differed(*twins):
            copy, original = sorted(twins, key=_resemblance)
            message = "The values match those of another column; expected them to differ, as in each batch before."
            shift = Shift(1.0, 0.0, 0.0, 0.0, copy.confidence(copy.now.rows))
            yield copy.finding("copied_column", message, shift, f"The other is {original.name}.")


def _always_differed(first: Column, second: Column) -> bool:
    """Columns that nearly always agree, as a price before and after a rare discount, can agree in a whole batch."""
    shapes = {sample.day.step: sample.shape for sample in first.normal}
    pairs = [(shapes[sample.day.step], sample.shape) for sample in second.normal if sample.day.step in shapes]
    if len(pairs) < limits.MIN_BATCHES or any(one == other for one, other in pairs):
        return False
    return all(
        sum(map(ne, one.numbers.quantiles, other.numbers.quantiles)) > len(one.numbers.quantiles) / 2
        or (one.top and shared_values(one, other) < limits.COPY_SHARED_PART * sum(one.top.values()) / one.sampled)
        for one, other in pairs[-limits.MIN_BATCHES :]
    )


def _resemblance(column: Column) -> float:
    now = column.now.shape
    recent = [sample.shape for sample in column.normal[-limits.MIN_BATCHES :]]
    return sum((likeness(shape, now) or 0.0) + 2 * shared_values(shape, now) for shape in recent)
