"""What a sample of a column looks like. It can hold values, so it stays in the journal."""

from msgspec import Struct

QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)


class Numbers(Struct, frozen=True, omit_defaults=True):
    """The finite numbers of a sample, typed or written as text.

    `log_mean` and `log_deviation` describe ln|x| without the zeros: a change of unit moves the first by exactly the
    logarithm of its factor, and an outlier hardly moves either.
    """

    count: int = 0
    zeros: int = 0
    negatives: int = 0
    fractions: int = 0
    leading_zeros: int = 0
    log_mean: float = 0.0
    log_deviation: float = 0.0
    quantiles: tuple[float, ...] = ()


class Shape(Struct, frozen=True, omit_defaults=True):
    """Every count is out of `sampled`, the values of the sample that are not null.

    `forms` counts them by how they are written: `blank`, `number`, `comma_number`, `boolean`, `text` or a date format
    such as `YYYY-MM-DD hh:mm`. `upper`, `lower` and `mixed` count those with letters. `top` has the commonest values.
    """

    sampled: int = 0
    distinct: int = 0
    forms: dict[str, int] = {}
    upper: int = 0
    lower: int = 0
    mixed: int = 0
    left_padded: int = 0
    right_padded: int = 0
    length: float = 0.0
    length_deviation: float = 0.0
    numbers: Numbers = Numbers()
    top: dict[str, int] = {}

    @property
    def types(self) -> dict[str, int]:
        """The values that are not blank, counted as `number`, `date`, `boolean` or `text`."""
        counts: dict[str, int] = {}
        for form, count in self.forms.items():
            if form != "blank":
                name = "date" if "YY" in form else form.removeprefix("comma_")
                counts[name] = counts.get(name, 0) + count
        return counts

    @property
    def apparent_type(self) -> str | None:
        types = self.types
        return max(types, key=types.__getitem__, default=None)
