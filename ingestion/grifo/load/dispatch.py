"""Where loads run, and which one starts next. A new place is a module with `open_executor`, and a line here."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from typing import Any, Protocol, TypeVar

from grifo.config.entity import Entity
from grifo.config.source_types import LOADS_PER_SOURCE
from grifo.run.outcome import Outcome
from grifo.run.run import Run

T = TypeVar("T")
Backfill = tuple[str | None, str | None]

EXECUTORS = {"local": "grifo.load.local", "spark": "grifo.load.spark.driver"}
# Each load has a thread that does it or waits for it.
MOST_LOADS = 2000


class Executor(Protocol):
    def slots(self) -> int:
        """How many loads it can run at once, as of now."""

    def size(self, entity: Entity) -> tuple[int, ...]:
        """The greatest starts first."""

    def load(self, entity: Entity, backfill: Backfill | None) -> list[Outcome]:
        """Raises nothing, and tells the run's log that the entity has ended."""

    def stop(self) -> None:
        """Ends the loads that are running as soon as it can."""


@contextmanager
def open_loads(run: Run, entities: Sequence[Entity]) -> Iterator["Loads"]:
    """Raises before any load has started if the executor cannot do them."""
    module = import_module(EXECUTORS[run.project.environment.executor.type if entities else "local"])
    with module.open_executor(run, entities) as executor, run.workers(MOST_LOADS) as pool:
        try:
            yield Loads(executor, pool)
        except BaseException:
            run.is_stopping = True
            executor.stop()
            raise


class Loads:
    """For one thread, which calls `start` whenever a load has ended."""

    def __init__(self, executor: Executor, pool: ThreadPoolExecutor) -> None:
        self.executor, self._pool = executor, pool
        self._waiting: dict[str, list[tuple[list[int], int, Entity]]] = defaultdict(list)
        self._running: dict[Future[Any], str] = {}
        self._arrivals = count()

    def add(self, entities: Iterable[Entity]) -> None:
        for entity in entities:
            rank = [-part for part in self.executor.size(entity)]
            heapq.heappush(self._waiting[_source(entity)], (rank, next(self._arrivals), entity))

    def start(self, work: Callable[[Entity], T]) -> set[Future[T]]:
        """Starts what the executor and the sources have room for, the largest first."""
        self._running = {future: source for future, source in self._running.items() if not future.done()}
        busy, started = Counter(self._running.values()), set[Future[T]]()
        for _ in range(self.executor.slots() - len(self._running)):
            free = [name for name, heap in self._waiting.items() if busy[name] < _limit(heap[0][2])]
            if not free:
                break
            source = min(free, key=lambda name: self._waiting[name][0])
            started.add(future := self._pool.submit(work, heapq.heappop(self._waiting[source])[2]))
            self._running[future] = source
            busy[source] += 1
            if not self._waiting[source]:
                del self._waiting[source]
        return started

    def run_all(self, entities: Iterable[Entity], backfill: Backfill | None) -> None:
        self.add(entities)
        running = set[Future[list[Outcome]]]()
        while running := running | self.start(lambda entity: self.executor.load(entity, backfill)):
            ended, running = some_ended(running)
            for future in ended:
                future.result()


def some_ended(running: set[Future[T]]) -> tuple[set[Future[T]], set[Future[T]]]:
    """Those that have ended, and the rest. It returns often, since a cluster may have grown.

    Python also overlooks a Ctrl+C that comes just as a wait begins, until that wait is over.
    """
    return wait(running, timeout=0.1, return_when=FIRST_COMPLETED)


def _source(entity: Entity) -> str:
    """Entities of several YAML files count together if they have one address. Empty where no limit applies."""
    source, connection = entity.source, entity.source.connection
    if (entity.parent and not entity.endpoint) or (source.source_type == "file" and not connection.max_loads):
        return ""
    return connection.url or connection.odbc or connection.base_url or connection.bootstrap_servers or source.name


def _limit(entity: Entity) -> int:
    return (entity.source.connection.max_loads or LOADS_PER_SOURCE) if _source(entity) else MOST_LOADS
