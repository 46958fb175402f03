"""The folder fabric/: a semantic model, a report and a notebook, as fabric-cicd deploys them."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

import yaml

from grifo.config.environment import Environment
from grifo.core.errors import UsageError
from grifo.fabric.api import Json
from grifo.fabric.bundle import bundle_key
from grifo.fabric.notebook import (
    BUNDLE_PLACEHOLDER,
    NAME,
    SPARK_NAME,
    notebook_source,
    schedules,
    spark_notebook_source,
    ticking_notebook,
)
from grifo.fabric.report import SCHEMAS, report_files
from grifo.fabric.semantic_model import WAREHOUSE_PLACEHOLDER, WORKSPACE_PLACEHOLDER, semantic_model_files
from grifo.fabric.star import read_star
from grifo.transform.dbt_project import is_adopted
from grifo.transform.placement import placement_of

FOLDER = "fabric"

_PARAMETER_FILE = f"{FOLDER}/parameter.yml"
# In an adopted project the star's schema differs by target.
_SCHEMA_PLACEHOLDER = "grifo_gold"
_HEADER = "# Written by `grifo fabric` from grifo.yml. Change that file, not this one.\n"
_DESCRIPTIONS = {
    f"{NAME}.SemanticModel": "Grifo's Gold star, in Direct Lake mode.",
    f"{NAME}.Report": "Operations, quality and governance of the data that Grifo loads.",
    f"{NAME}.Notebook": "Runs Grifo on the deployed project.",
    f"{SPARK_NAME}.Notebook": "Runs Grifo on the deployed project, with its loads on Spark.",
}


def changes(root: Path, environments: Mapping[str, Environment]) -> dict[str, str | None]:
    """The files that differ from what they should hold. None is for one that should not exist."""
    wanted = _files(root, environments)
    paths = [root / _PARAMETER_FILE, *(p for item in _DESCRIPTIONS for p in (root / FOLDER / item).rglob("*"))]
    # Power BI Desktop keeps its own settings under .pbi.
    found = {
        path.relative_to(root).as_posix(): path.read_text("utf-8", "replace")
        for path in paths
        if path.is_file() and ".pbi" not in path.parts
    }
    if not found.get(_PARAMETER_FILE, _HEADER).startswith(_HEADER):
        raise UsageError("Grifo did not write this file, and will not replace it. Move it away.", place=_PARAMETER_FILE)
    return {name: wanted.get(name) for name in sorted({*wanted, *found}) if wanted.get(name) != found.get(name)}


def write(root: Path, changed: Mapping[str, str | None]) -> None:
    for name, content in changed.items():
        path = root / name
        if content is None:
            path.unlink()
            while not any((path := path.parent).iterdir()):
                path.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())


def _files(root: Path, environments: Mapping[str, Environment]) -> dict[str, str]:
    properties = {"$schema": f"{SCHEMAS}/item/semanticModel/definitionProperties/1.0.0/schema.json", "version": "4.2"}
    schema = _SCHEMA_PLACEHOLDER if is_adopted(root) else "gold"
    schedule = {"$schema": f"{SCHEMAS}/gitIntegration/schedules/1.0.0/schema.json", **schedules()}
    items: dict[str, Mapping[str, str | Json]] = {
        f"{NAME}.SemanticModel": {"definition.pbism": properties, **semantic_model_files(read_star(root), schema)},
        f"{NAME}.Report": report_files(f"{NAME}.SemanticModel"),
        f"{NAME}.Notebook": {"notebook-content.py": notebook_source(), ".schedules": schedule},
    }
    if _uses_spark(environments):
        items[f"{SPARK_NAME}.Notebook"] = {"notebook-content.py": spark_notebook_source(), ".schedules": schedule}
    return {_PARAMETER_FILE: _parameters(root, environments)} | {
        f"{FOLDER}/{item}/{name}": content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        for item, files in items.items()
        for name, content in {".platform": _platform(item), **files}.items()
    }


def _uses_spark(environments: Mapping[str, Environment]) -> bool:
    return any(environment.fabric and environment.executor.type == "spark" for environment in environments.values())


def _platform(item: str) -> Json:
    name, kind = item.split(".")
    identity = f"grifo:{kind if name == NAME else item}"
    return {
        "$schema": f"{SCHEMAS}/gitIntegration/platformProperties/2.0.0/schema.json",
        "metadata": {"type": kind, "displayName": name, "description": _DESCRIPTIONS[item]},
        "config": {"version": "2.0", "logicalId": str(uuid.uuid5(uuid.NAMESPACE_URL, identity))},
    }


def _parameters(root: Path, environments: Mapping[str, Environment]) -> str:
    """What fabric-cicd puts in place of each placeholder, by environment."""
    warehouses, schemas, bundles = {}, {}, {}
    for name, environment in environments.items():
        if fabric := environment.fabric:
            bundles[name] = f"{environment.bronze.rstrip('/')}/{bundle_key(name)}"
            if fabric.warehouse:
                warehouses[name] = f"$items.Warehouse.{fabric.gold_warehouse or fabric.warehouse}.$id"
            if fabric.warehouse and is_adopted(root):
                schemas[name] = placement_of(root, environment).gold
    replacements = [
        {"find_value": placeholder, "replace_value": values, "item_type": kind, "item_name": NAME}
        for placeholder, values, kind in (
            (WORKSPACE_PLACEHOLDER, {"_ALL_": "$workspace.$id"}, "SemanticModel"),
            (WAREHOUSE_PLACEHOLDER, warehouses, "SemanticModel"),
            (_SCHEMA_PLACEHOLDER, schemas, "SemanticModel"),
            (BUNDLE_PLACEHOLDER, bundles, "Notebook"),
        )
        if values
    ]
    if _uses_spark(environments):
        replacements.append(replacements[-1] | {"replace_value": dict(bundles), "item_name": SPARK_NAME})
    switches = [
        {"find_key": "$.schedules[*].enabled", "replace_value": ticking, "item_type": "Notebook", "item_name": notebook}
        for notebook in (NAME, SPARK_NAME)
        if (ticking := {name: True for name, one in environments.items() if ticking_notebook(one) == notebook})
    ]
    parameters = {"find_replace": replacements} | ({"key_value_replace": switches} if switches else {})
    return _HEADER + yaml.safe_dump(parameters, sort_keys=False)
