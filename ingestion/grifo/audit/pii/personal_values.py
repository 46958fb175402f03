"""Keeps the values of PII columns out of a verdict."""

from collections.abc import Collection, Mapping

from msgspec import structs

from grifo.journal.records import Finding, Profile
from grifo.journal.shape import Numbers, Shape


def impersonal_shape(shape: Shape) -> Shape:
    """Quantiles are values too, and so is the mean of a few numbers."""
    return structs.replace(shape, top={}, labels_hash="", numbers=Numbers())


def impersonal_profiles(profiles: Mapping[str, Profile], personal: Collection[str]) -> dict[str, Profile]:
    return {
        name: structs.replace(profile, shape=impersonal_shape(profile.shape)) if name in personal else profile
        for name, profile in profiles.items()
    }


def impersonal_finding(finding: Finding, personal: Collection[str]) -> Finding:
    """A line that could not be parsed may hold any column."""
    quotes = finding.column in personal or (finding.type == "rows_rejected" and bool(personal))
    return structs.replace(finding, detail="") if quotes else finding
