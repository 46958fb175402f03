"""Builds Silver anew after an erasure, in a warehouse that keeps no trace of the old tables."""

from collections.abc import Sequence

from grifo.config.entity import Entity
from grifo.operate.dbt_steps import built_in_turn
from grifo.run.run import Run
from grifo.transform.silver_files import model_names
from grifo.warehouse.drop_silver import drop_silver


def renew_silver(run: Run, entities: Sequence[Entity]) -> list[tuple[str, str]]:
    """Drops and rebuilds, so a failed build leaves no erased row. Returns each dropped table with its entity's id."""
    dropped = [(entity.id, table) for entity in entities for table in drop_silver(run, entity)]
    built = {table.rpartition(".")[2] for _, table in dropped}
    if models := [name for entity in entities for name in model_names(entity) if name in built]:
        selection = ["--select", " ".join(models), "--resource-type", "model"]
        with built_in_turn(run.project, selection, run.id, run.observer.step, reads_bronze=True) as ran:
            if not ran.succeeded:
                run.remarks.append(f"Silver was dropped, and `grifo run` must build it again. {ran.message}")
    return dropped
