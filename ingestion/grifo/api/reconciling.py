"""The run of `grifo reconcile`."""

from collections.abc import Sequence
from dataclasses import dataclass

from grifo.api.runs import Result, started
from grifo.config.project import Project
from grifo.config.references import load_waves
from grifo.core.errors import UsageError
from grifo.core.observer import Observer
from grifo.load.ingest import ingest
from grifo.load.reconcile import Reconciliation, reconcile, why_not_comparable
from grifo.run.outcome import Outcome


@dataclass(frozen=True)
class ReconcileResult(Result):
    """`exit_status` is 3 if an entity still differs from its source. `outcomes` are the batches of a repair."""

    entities: list[Reconciliation]
    outcomes: list[Outcome]


def reconcile_entities(
    config: Project, observer: Observer, selectors: Sequence[str], *, repair: bool, show_pii: bool
) -> ReconcileResult:
    selected = config.select(selectors)
    left_out = [f"{entity.id} is left out. {why}" for entity in selected if (why := why_not_comparable(entity))]
    if not (entities := [entity for entity in selected if not why_not_comparable(entity)]):
        raise UsageError(" ".join(["Nothing can be reconciled.", *left_out[:3]]))
    with started(config, "reconcile", observer) as run:
        in_order = (entity for wave in load_waves(entities) for entity in wave)
        found = [reconcile(run, entity, repair=repair, with_keys=show_pii) for entity in in_order]
        if repair and (children := [entity for entity in config.with_descendants(entities) if entity.parent]):
            ingest(run, children)
    statuses = {*(one.status for one in found), *(outcome.status for outcome in run.outcomes)}
    status = 1 if "failed" in statuses else 3 if "differs" in statuses else 0
    return ReconcileResult(run.id, status, [*left_out, *run.remarks], found, run.outcomes)
