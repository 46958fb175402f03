"""What an entry tells of row values. It lies in a file beside the entry, since it may have to be erased."""

from msgspec import Struct, structs

from grifo.journal.entries import Notice, Verdict
from grifo.journal.records import Finding
from grifo.journal.shape import Shape

WithValues = Verdict | Notice


class Values(Struct, frozen=True, omit_defaults=True):
    """`shapes` are by column, and `details` by the place of their finding in the entry."""

    shapes: dict[str, Shape] = {}
    details: dict[int, str] = {}


def values_of(entry: WithValues) -> Values:
    profiles = entry.profiles if isinstance(entry, Verdict) else {}
    return Values(
        shapes={name: profile.shape for name, profile in profiles.items() if profile.shape.sampled},
        details={place: finding.detail for place, finding in enumerate(_findings(entry)) if finding.detail},
    )


def with_values(entry: WithValues, values: Values) -> WithValues:
    """In place of any that it has."""
    findings = tuple(
        structs.replace(finding, detail=values.details.get(place, "")) for place, finding in enumerate(_findings(entry))
    )
    if isinstance(entry, Notice):
        return structs.replace(entry, finding=next(iter(findings), None))
    profiles = {
        name: structs.replace(profile, shape=values.shapes.get(name, Shape()))
        for name, profile in entry.profiles.items()
    }
    return structs.replace(entry, findings=findings, profiles=profiles)


def _findings(entry: WithValues) -> tuple[Finding, ...]:
    return entry.findings if isinstance(entry, Verdict) else tuple(filter(None, [entry.finding]))
