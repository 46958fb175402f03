"""grifo.yml: where each environment keeps its data."""

import os
from collections.abc import Collection, Mapping
from datetime import timedelta
from itertools import combinations
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Struct

from grifo.config.credential import AZURE_URL, S3_URL, Credential, Faults, credential_faults
from grifo.config.document import Document, raise_faults
from grifo.config.fabric import FabricSettings, fabric_faults
from grifo.config.schema import NOT_A_KEY, REQUIRED, Address, Positive, Secret, choice
from grifo.core.errors import UsageError, did_you_mean
from grifo.core.names import stable_id

PROJECT_FILE = "grifo.yml"


class AlertRoute(Struct, frozen=True):
    block_name: ClassVar = "alert"

    type: Literal["teams", "slack", "webhook"]
    url: Secret
    owners: tuple[str, ...] = ()
    min_severity: Literal["info", "warning", "error"] = "warning"


class Lineage(Struct, frozen=True):
    """Where OpenLineage events go. `namespace` is that of their jobs."""

    url: Address | None = None
    token: Secret | None = None
    file: str | None = None
    namespace: str = "grifo"


class ExecutorSettings(Struct, frozen=True):
    """Where loads run. Without `master`, Spark's session is the one that is there."""

    block_name: ClassVar = "executor"

    type: Annotated[str, choice(("local", "spark")), REQUIRED] = "local"
    master: str | None = None
    max_loads: Positive | None = None


class Environment(Struct, frozen=True):
    """`target` is the dbt target; with none, the profile's own default applies."""

    name: Annotated[str, NOT_A_KEY]
    bronze: str = "lake/bronze"
    metadata: str = "lake/metadata"
    warehouse: str = "warehouse.duckdb"
    target: str | None = None
    config: Literal["local", "deployed"] = "local"
    credential: Credential | None = None
    fabric: FabricSettings | None = None
    alerts: tuple[AlertRoute, ...] = ()
    lineage: Lineage | None = None
    executor: ExecutorSettings = ExecutorSettings()
    raw_retention: timedelta | None = None
    column_names: Literal["trusted", "declared"] = "trusted"
    read_only: bool = False
    warnings: Annotated[tuple[str, ...], NOT_A_KEY] = ()

    @property
    def builds_on_fabric(self) -> bool:
        return bool(self.fabric and self.fabric.warehouse)

    @property
    def work_folder(self) -> str:
        """From the project's root: where this machine keeps what belongs in no lake."""
        return f"target/grifo/{stable_id(self.name)}"


class ProjectFile(Struct):
    block_name: ClassVar = "project"

    default_environment: str | None = None
    environments: dict[str, Environment] = {}


def load_environment(root: Path, name: str | None = None) -> Environment:
    """The environment called `name`, else the one in GRIFO_ENV, else the file's default, else its first."""
    environments, default = _read_environments(root)
    name = name or os.environ.get("GRIFO_ENV") or default or next(iter(environments))
    if name not in environments:
        raise UsageError(
            f"There is no environment '{name}'; there is {', '.join(environments)}.{did_you_mean(name, environments)}",
            place=PROJECT_FILE,
        )
    return environments[name]


def load_environments(root: Path) -> dict[str, Environment]:
    return _read_environments(root)[0]


def _read_environments(root: Path) -> tuple[dict[str, Environment], str | None]:
    path = root / PROJECT_FILE
    if not path.exists() and not (root / "entities").is_dir():
        raise UsageError(
            f"This folder has no {PROJECT_FILE}. Go to the project's folder, or make a project with `grifo init DIR`."
        )
    document = Document(PROJECT_FILE, path.read_bytes() if path.exists() else b"", ProjectFile)
    raise_faults(document.faults)
    declared = document.data.get("environments") or {"dev": {}}
    environments = {key: msgspec.convert({**keys, "name": key}, Environment) for key, keys in declared.items()}
    for key, environment in environments.items():
        for where, message in _storage_faults(environment):
            document.report(("environments", key, *where), message)
    for first, second in combinations(environments.values(), 2):
        if shared := " and ".join(f"'{key}'" for key in _shared_by_default(root, first, second, declared)):
            document.report(
                ("environments", second.name),
                f"'{first.name}' and '{second.name}' share a lake by default, so a load in one would change the other. "
                f"Set {shared} in both, to the same place if that is meant, or set 'read_only: true' in one.",
            )
        elif _share_the_default_warehouse(first, second, declared):
            warning = f"'{first.name}' and '{second.name}' build in one warehouse by default. Give each a 'warehouse'."
            for one in (first, second):
                environments[one.name] = msgspec.structs.replace(one, warnings=(warning,))
    raise_faults(document.faults)
    return environments, document.data.get("default_environment")


def _shared_by_default(
    root: Path, first: Environment, second: Environment, declared: Mapping[str, Collection[str]]
) -> list[str]:
    """Sharing is meant where both environments name the place, or where only one of them writes to it."""
    return [
        key
        for key in ("bronze", "metadata")
        if not (first.read_only or second.read_only)
        and not (key in declared[first.name] and key in declared[second.name])
        and (root / getattr(first, key)).resolve() == (root / getattr(second, key)).resolve()
    ]


def _share_the_default_warehouse(
    first: Environment, second: Environment, declared: Mapping[str, Collection[str]]
) -> bool:
    """A build from another lake is refused, so this loses nothing, but only one of the two can build."""
    return first.bronze != second.bronze and not any(
        "warehouse" in declared[one.name] or one.target or one.builds_on_fabric for one in (first, second)
    )


def _storage_faults(environment: Environment) -> Faults:
    yield from credential_faults(environment.credential)
    yield from fabric_faults(environment.fabric)
    yield from _lineage_faults(environment.lineage) if environment.lineage else ()
    if (master := environment.executor.master) and environment.executor.type != "spark":
        yield ("executor", "master"), "'master' goes with 'type: spark'. Remove it."
    elif master and not master.startswith(("local", "spark://", "yarn", "k8s://")):
        yield ("executor", "master"), "'master' is spark://HOST:7077, yarn, k8s://… or local[N]. Not Spark Connect."
    for key in ("bronze", "metadata"):
        if S3_URL.fullmatch(location := getattr(environment, key)):
            if not environment.credential or environment.credential.type != "access_key":
                yield (key,), "A lake on S3 needs a 'credential' of type access_key. Grifo tries no default identity."
            if environment.fabric:
                yield (key,), "'fabric' needs lakehouses in OneLake. Use abfss:// URLs, or remove 'fabric'."
        elif "://" in location and not AZURE_URL.fullmatch(location):
            urls = "abfss://container@account.dfs.core.windows.net/folder, or s3://bucket/folder"
            yield (key,), f"'{key}' is a folder, {urls} in letters, digits and . _ - = only."


def _lineage_faults(lineage: Lineage) -> Faults:
    if bool(lineage.url) == bool(lineage.file):
        yield ("lineage",), "'lineage' takes either 'url', such as http://localhost:5000, or 'file'."
    if lineage.url and not lineage.url.startswith(("${", "http://", "https://")):
        yield ("lineage", "url"), "'url' starts with https:// or http://."
    if lineage.file and "://" in lineage.file:
        yield ("lineage", "file"), "'file' is a path on this machine."
    if lineage.token and not lineage.url:
        yield ("lineage", "token"), "'token' goes with 'url'. Remove it."
