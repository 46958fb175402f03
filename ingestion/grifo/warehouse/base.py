"""What every kind of warehouse can do. Nothing outside this folder asks which kind an environment has."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from grifo.config.project import Project
from grifo.core.engine import Query
from grifo.core.errors import GrifoError

Notify = Callable[[str], None]
# For `grifo doctor`: a name, a function that tells what it found, and the checks that must pass before it.
Check = tuple[str, Callable[[], str], tuple[str, ...]]

BUILD_LOG = "silver_builds"
# The code of the error that a warehouse with nothing in it gives.
NOT_BUILT = "no_gold"


class Warehouse(Protocol):
    @property
    def file(self) -> Path | None:
        """The DuckDB file that holds it, if one does."""

    @property
    def database(self) -> str:
        """The name that dbt gives it, and so the one in the definitions of users' views."""

    def schema(self, layer: str) -> str:
        """The schema of `gold`, `governance` or `state`. An adopted project's naming decides it."""

    @property
    def hash_key_place(self) -> str:
        """Where a person puts the secret of `silver: hash`."""

    def hash_key(self) -> str:
        """That secret, or '' if there is none."""

    def turn(self, run_id: str, notify: Notify) -> AbstractContextManager[None]:
        """Waits until no other run builds in it, and keeps the others out."""

    def prepare(self, project: Project, notify: Notify, *, reads_bronze: bool) -> dict[str, str]:
        """Lets it see the lake as it is now. Returns the variables with which dbt reaches it."""

    def rows_seen(self, tables: Iterable[str]) -> dict[str, int]:
        """How many rows it sees of each control or catalog table, if its view of the lake can lag."""

    def open_silver(self) -> AbstractContextManager[Query]:
        """For queries on every schema but `gold`."""

    def open_gold(self) -> AbstractContextManager[Query]: ...

    def drop_tables(self, tables: Iterable[tuple[str, str]]) -> None:
        """Each is a schema and a name, outside `gold`. Call it within a turn."""

    def checks(self, project: Project) -> Iterable[Check]: ...


def stored_tables(query: Query) -> set[tuple[str, str]]:
    # In upper case, since a Fabric Warehouse minds.
    listing = query("select TABLE_SCHEMA, TABLE_NAME from INFORMATION_SCHEMA.TABLES")
    return set(zip(listing[0].to_pylist(), listing[1].to_pylist(), strict=True))


def is_gold_built(warehouse: Warehouse) -> bool:
    with unless_empty(), warehouse.open_gold() as query:
        return (warehouse.schema("gold"), "dim_build") in stored_tables(query)
    return False


@contextmanager
def unless_empty() -> Iterator[None]:
    """Leaves the block where the warehouse turns out to have nothing in it."""
    try:
        yield
    except GrifoError as error:
        if error.code != NOT_BUILT:
            raise
