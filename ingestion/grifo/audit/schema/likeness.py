"""How alike two samples of values are."""

import math

from grifo.journal.shape import Shape


def likeness(old: Shape, new: Shape) -> float | None:
    """From 0, for different types of value, to 1. None when a side has no values."""
    if not old.sampled or not new.sampled:
        return None
    if old.apparent_type != new.apparent_type:
        return 0.0
    shared = shared_values(old, new)
    variety = max(_ratio(old.distinct, new.distinct), _ratio(old.distinct / old.sampled, new.distinct / new.sampled))
    if old.apparent_type == "number" and old.numbers.count and new.numbers.count:
        size = math.exp(-abs(old.numbers.log_mean - new.numbers.log_mean))
        fractions = abs(old.numbers.fractions / old.numbers.count - new.numbers.fractions / new.numbers.count)
        alike = size * (1 - fractions) * math.sqrt(variety)
    elif old.apparent_type == "text" and old.distinct * 4 <= old.sampled and old.distinct == len(old.top):
        alike = shared
    else:
        case = abs(old.upper / old.sampled - new.upper / new.sampled)
        case += abs(old.lower / old.sampled - new.lower / new.sampled)
        alike = _ratio(old.length, new.length) ** 2 * (1 - case / 2) * math.sqrt(variety)
    return max(alike, shared, 0.01)


def shared_values(old: Shape, new: Shape) -> float:
    """The share of rows that the commonest values of both have in common."""
    return sum(min(count / old.sampled, new.top.get(value, 0) / new.sampled) for value, count in old.top.items())


def _ratio(first: float, second: float) -> float:
    return min(first, second) / max(first, second) if first or second else 1.0
