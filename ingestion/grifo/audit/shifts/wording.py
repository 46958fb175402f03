"""Shares, factors and values as a finding says them."""

from collections.abc import Iterable

LISTED_VALUES = 8


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or share < 0.0005 else f"{share:.1%}"


def times(factor: float) -> str:
    """Completes "… the usual size"."""
    if factor >= 1:
        return f"{factor:,.0f} times" if factor >= 9.5 else f"{factor:.2f} times"
    return f"1/{1 / factor:,.0f} of" if factor < 0.2 else f"{factor:.0%} of"


def listed(values: Iterable[str]) -> str:
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - LISTED_VALUES} more" if len(shown) > LISTED_VALUES else ""
    return (", ".join(shown[:LISTED_VALUES]) or "none") + more
