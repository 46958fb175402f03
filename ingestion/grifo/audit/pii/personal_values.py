"""Keeps the values of PII columns out of a verdict."""

from collections.abc import Collection, Mapping

from msgspec import structs

from grifo.journal.records import Finding, Profile
from grifo.journal.shape import Numbers, Segment, Shape


def impersonal_shape(shape: Shape) -> Shape:
    """Quantiles are values too, and so is the mean of a few numbers."""
    return structs.replace(shape, top={}, labels_hash="", numbers=Numbers(), segments={})


def impersonal_shapes(shapes: Mapping[str, Shape], personal: Collection[str]) -> dict[str, Shape]:
    """The segments of other columns lose what they tell of these columns' numbers."""

    def without_numbers(segment: Segment) -> Segment:
        kept = {
            field: {name: one for name, one in getattr(segment, field).items() if name not in personal}
            for field in ("zeros", "negatives", "sizes")
        }
        return structs.replace(segment, **kept)

    return {
        name: impersonal_shape(shape)
        if name in personal
        else structs.replace(shape, segments={label: without_numbers(one) for label, one in shape.segments.items()})
        for name, shape in shapes.items()
    }


def impersonal_profiles(profiles: Mapping[str, Profile], personal: Collection[str]) -> dict[str, Profile]:
    if not personal:
        return dict(profiles)
    shapes = impersonal_shapes({name: profile.shape for name, profile in profiles.items()}, personal)
    return {name: structs.replace(profile, shape=shapes[name]) for name, profile in profiles.items()}


def impersonal_finding(finding: Finding, personal: Collection[str]) -> Finding:
    """A line that could not be parsed may hold any column."""
    quotes = finding.column in personal or finding.segment_column in personal
    quotes = quotes or (finding.type == "rows_rejected" and bool(personal))
    return structs.replace(finding, detail="") if quotes else finding
