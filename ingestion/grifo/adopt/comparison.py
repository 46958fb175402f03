"""Compares dbt's manifests from before and after Grifo was added."""

from collections.abc import Iterator
from typing import Any

Manifest = dict[str, Any]

# Where a node is built, how, and from what.
_MUST_STAY = ("relation_name", "config", "depends_on")


def harms(before: Manifest, after: Manifest, project_name: str) -> Iterator[str]:
    for name, old in before["nodes"].items():
        new = after["nodes"].get(name, {})
        if changed := [key for key in _MUST_STAY if new.get(key) != old.get(key)]:
            yield f"Grifo would change the {changed[0]} of {name}. Rename what has the name of one of Grifo's parts."
    if "model.grifo.dim_build" not in after["nodes"]:
        yield _reaches_packages("+enabled", project_name)
    if not all(
        _is_stored_as_declared(node) for name, node in after["nodes"].items() if name.startswith("model.grifo.")
    ):
        yield _reaches_packages("+materialized", project_name)
    # dbt looks for a source in the model's own project first, and the Silver models are in the user's project.
    for name, source in before["sources"].items():
        if f"source.grifo.{source['source_name']}.{source['name']}" in after["sources"]:
            yield f"Silver would read {name} in place of Grifo's table of that name. Rename that source."


def _is_stored_as_declared(model: dict[str, Any]) -> bool:
    """The model must be a table. A view would read the lake, which is attached only while dbt runs."""
    config = model["config"]
    return config["materialized"] in (("incremental",) if config.get("unique_key") else ("table", "incremental"))


def _reaches_packages(key: str, project_name: str) -> str:
    return (
        f"A `{key}` directly under `models:` applies to every package, Grifo's too. "
        f"Move it down, under `{project_name}:`."
    )
