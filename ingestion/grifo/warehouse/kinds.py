"""An environment's warehouse."""

from collections.abc import Callable
from pathlib import Path

from grifo.config.entity import Entity
from grifo.config.environment import Environment
from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.warehouse.base import Warehouse


def warehouse_of(root: Path, environment: Environment) -> Warehouse:
    """A kind is imported when it is used, since a plain load needs neither."""
    if environment.builds_on_fabric:
        from grifo.warehouse.on_fabric import FabricWarehouse

        return FabricWarehouse(root, environment)
    from grifo.warehouse.on_duckdb import DuckDbWarehouse

    return DuckDbWarehouse(root, environment)


def hash_key_of(project: Project) -> Callable[[Entity], str]:
    """`land: hash` takes the secret of `silver: hash`, so that both kinds of hash join."""

    def hash_key(entity: Entity) -> str:
        if not any(column.land == "hash" for column in entity.columns):
            return ""
        warehouse = warehouse_of(project.root, project.environment)
        if key := warehouse.hash_key():
            return key
        message = (
            f"A column has 'land: hash', and there is no key. Put a long random secret in {warehouse.hash_key_place}."
        )
        raise GrifoError(message, code="no_hash_key")

    return hash_key
