"""What a sample of a column looks like. It can hold values, so it stays in the journal."""

from msgspec import Struct


class Shape(Struct, frozen=True, omit_defaults=True):
    sampled: int = 0
