"""Tells a renamed column from one removed and another added, by their names and by what they hold."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product

from grifo.audit.schema.likeness import likeness
from grifo.journal.records import Observation
from grifo.journal.shape import Shape

# Names that are nearly the same need only values that do not contradict them; unlike names need like values.
SAME_NAME = 0.8
RELATED_NAME = 0.5
SAME_VALUES = 0.8
SAME_VALUES_IN_PLACE = 0.65
RELATED_VALUES = 0.5
# A pair that wins by less than this is a guess.
CLEAR_LEAD = 0.05
# Every removed column is compared with every added one. Past this many pairs, only with the one in its place.
MAX_PAIRS = 2_500


def match_renames(
    removed: Sequence[str], added: Sequence[str], before: Observation, batch: Observation
) -> dict[str, str]:
    """Old name to new name, for the pairs that are clearly each other's best match."""
    in_place = set(zip(before.columns, batch.columns, strict=False))
    gone, come = set(removed), set(added)
    if len(removed) * len(added) <= MAX_PAIRS:
        pairs = list(product(removed, added))
    else:
        pairs = sorted((old, new) for old, new in in_place if old in gone and new in come)
    scores = {}
    for old, new in pairs:
        values = likeness(_shape(before, old), _shape(batch, new))
        if score := _score(_name_likeness(old, new), values, (old, new) in in_place):
            scores[old, new] = score
    renames: dict[str, str] = {}
    while scores:
        old, new = best = max(scores, key=scores.__getitem__)
        lead = scores.pop(best)
        rivals = [scores.pop(pair) for pair in list(scores) if pair[0] == old or pair[1] == new]
        if lead - max(rivals, default=0.0) >= CLEAR_LEAD:
            renames[old] = new
    return renames


def _shape(observation: Observation, name: str) -> Shape:
    return observation.profiles[name].shape if name in observation.profiles else Shape()


def _score(names: float, values: float | None, in_place: bool) -> float:
    if values is None:
        matches = names >= SAME_NAME
    else:
        matches = (
            (names >= SAME_NAME and values > 0)
            or (names >= RELATED_NAME and values >= RELATED_VALUES)
            or values >= (SAME_VALUES_IN_PLACE if in_place else SAME_VALUES)
        )
    return names * (names >= RELATED_NAME) + (values or 0.0) + 0.1 * in_place if matches else 0.0


def _name_likeness(old: str, new: str) -> float:
    short, long = sorted((old.replace("_", ""), new.replace("_", "")), key=len)
    ratio = SequenceMatcher(None, short, long).ratio()
    if len(short) >= 3 and long.startswith(short):
        return max(ratio, SAME_NAME)
    old_words, new_words = set(old.split("_")), set(new.split("_"))
    letters = iter(long)
    is_abbreviation = short[:1] == long[:1] and all(letter in letters for letter in short)
    if is_abbreviation or old_words <= new_words or new_words <= old_words:
        return max(ratio, (RELATED_NAME + SAME_NAME) / 2)
    # Names that differ in a whole word, as `min_price` and `max_price` do, are related and no more.
    return min(ratio, (RELATED_NAME + SAME_NAME) / 2)
