"""What a sample of a column looks like. It can hold values, so it stays beside the journal's entries."""

from msgspec import Struct

QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)


class Numbers(Struct, frozen=True, omit_defaults=True, gc=False):
    """The finite numbers of a sample, typed or written as text.

    `log_mean` and `log_deviation` describe ln|x| without the zeros: a change of unit moves the first by exactly the
    logarithm of its factor, and an outlier hardly moves either.
    """

    count: int = 0
    zeros: int = 0
    negatives: int = 0
    fractions: int = 0
    log_mean: float = 0.0
    log_deviation: float = 0.0
    quantiles: tuple[float, ...] = ()


class Segment(Struct, frozen=True, omit_defaults=True, gc=False):
    """All the rows that have one value in a column, such as one store's. The mappings are by the other columns' names.

    `sizes` has the mean of ln|x| without the zeros. A count of 0 is left out.
    """

    rows: int = 0
    nulls: dict[str, int] = {}
    zeros: dict[str, int] = {}
    negatives: dict[str, int] = {}
    sizes: dict[str, float] = {}


class Shape(Struct, frozen=True, omit_defaults=True, gc=False):
    """Counts are out of `sampled`, the values of the sample that are not null.

    `singles` occur only once. `types` counts the values that are not blank as `number`, `date`, `boolean` or `text`,
    and `date_formats` has the share of the dates in each format, such as `YYYY-MM-DD hh:mm`. `upper`, `lower` and
    `mixed` count the values with letters. `top` has the commonest values. For text with too many values to list,
    `labels_hash` stands for the whole set of them. `segments` are by label, in a column that divides the batch.
    """

    sampled: int = 0
    distinct: int = 0
    singles: int = 0
    blanks: int = 0
    types: dict[str, int] = {}
    date_formats: dict[str, float] = {}
    decimal_commas: int = 0
    leading_zeros: int = 0
    upper: int = 0
    lower: int = 0
    mixed: int = 0
    left_padded: int = 0
    right_padded: int = 0
    length: float = 0.0
    numbers: Numbers = Numbers()
    top: dict[str, int] = {}
    labels_hash: str = ""
    segments: dict[str, Segment] = {}

    @property
    def apparent_type(self) -> str | None:
        return max(self.types, key=self.types.__getitem__, default=None)

    @property
    def lists_every_value(self) -> bool:
        return self.distinct == len(self.top)

    def share(self, value: str) -> float:
        return self.top.get(value, 0) / self.sampled
