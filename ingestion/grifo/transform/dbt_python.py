"""All that Grifo takes from dbt's Python. Importing it takes a second or more."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dbt.task.build  # noqa: F401 (dbt would import it on first use, and a run is still busy loading now)
from dbt.adapters.base.column import Column
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.adapters.factory import get_adapter_by_type
from dbt.cli.main import cli, dbtRunner
from dbt.config.project import package_config_from_data
from dbt.config.renderer import PackageRenderer
from dbt.flags import get_flags
from dbt_common.context import set_invocation_context
from dbt_common.events.contextvars import get_node_info
from dbt_common.exceptions import DbtRuntimeError

__all__ = ["BasePlugin", "DbtRuntimeError", "cli"]


def invoke(args: list[str], manifest: Any = None) -> Any:
    return dbtRunner(manifest).invoke(args)


def close_duckdb() -> None:
    """dbt-duckdb keeps the warehouse open, and the lake as it first saw it, for as long as the process lives."""
    DuckDBConnectionManager.close_all_connections()


def project_folder() -> Path:
    return Path(_flag("PROJECT_DIR") or ".")


def is_full_refresh() -> bool:
    return bool(_flag("FULL_REFRESH"))


def duckdb_target() -> str:
    return str(get_adapter_by_type("duckdb").config.target_name)  # type: ignore[no-untyped-call]


def running_node() -> str:
    return str(get_node_info().get("unique_id", ""))


def give_to_macros(name: str, function: Callable[..., object]) -> None:
    """dbt has no way to add a function to Jinja, but macros are given this class, as `api.Column`."""
    setattr(Column, name, staticmethod(function))


def lock_hash(packages: list[Any]) -> str:
    """What package-lock.yml records of the list that it was made from."""
    set_invocation_context(os.environ)
    listing = {"packages": packages}
    parsed = package_config_from_data(PackageRenderer({}).render_data(listing), listing).packages
    lines = sorted(json.dumps(package.to_dict(), sort_keys=True) for package in parsed)
    return hashlib.sha1("\n".join(lines).encode()).hexdigest()


def _flag(name: str) -> Any:
    return getattr(get_flags(), name, None)  # type: ignore[no-untyped-call]
