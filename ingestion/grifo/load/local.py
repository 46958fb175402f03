"""Loads on threads of this process."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from msgspec import Struct

from grifo.config.entity import Entity
from grifo.load.dispatch import Backfill, Executor
from grifo.load.ingest import ingest_entity
from grifo.run.outcome import Outcome
from grifo.run.run import Run

# One more than the cores, since a load waits for its disk. They share one memory limit, so more than four would only
# make each other spill.
PARALLEL_LOADS = min(4, (os.cpu_count() or 1) + 1)


def open_executor(run: Run, entities: Sequence[Entity]) -> AbstractContextManager[Executor]:
    return nullcontext(_Threads(run))


class _Threads(Struct, frozen=True):
    run: Run

    def slots(self) -> int:
        return self.run.project.environment.executor.max_loads or PARALLEL_LOADS

    def size(self, entity: Entity) -> tuple[int, ...]:
        return ()

    def load(self, entity: Entity, backfill: Backfill | None) -> list[Outcome]:
        return ingest_entity(self.run, entity, backfill)

    def stop(self) -> None:
        """Each load looks at `run.is_stopping` after each batch."""
