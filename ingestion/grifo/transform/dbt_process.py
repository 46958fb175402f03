"""The program that holds dbt for a run. It reads a `Request` from each line of its input, and answers after dbt's text.

Importing dbt and parsing the project take longer than most builds, and this way a run pays for them once.
"""

import gc
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import pairwise
from typing import Any

import msgspec

from grifo.transform.dbt_messages import ANSWER_MARK, Answer, NodeResult, Request
from grifo.transform.gold_inputs import input_marks

_DUE_TAG = "grifo_due"
_SHAPE_THE_PROJECT = ("--vars", "--target")
_ADOPTED_SCHEMA = re.compile(".*grifo_(silver|staging|governance|gold).*")
_TESTS = ("test", "unit_test", "operation")


def main() -> None:
    # dbt makes millions of objects that live until the end, and the collector would go over them again and again.
    gc.set_threshold(200_000, 20, 20)
    from grifo.transform.column_lineage import offer_to_macros
    from grifo.transform.dbt_python import close_duckdb, invoke

    # dbt would import it on first use. Now the run is still busy loading.
    import_module("grifo.transform.lake_plugin")
    offer_to_macros()

    manifest: Any = None
    for line in sys.stdin:
        request = msgspec.json.decode(line, type=Request)
        os.environ.update(request.variables)
        if manifest is None or request.parses_again:
            options = (word for pair in pairwise(request.args) if pair[0] in _SHAPE_THE_PROJECT for word in pair)
            manifest = invoke(["parse", "--no-write-json", *options]).result
        answer = Answer(succeeded=False)
        if manifest:
            with _leaving_out(manifest, _up_to_date(manifest, request), request.args) as args:
                ran = invoke(args, manifest)
            results = filter(_is_worth_a_row, getattr(ran.result, "results", ()))
            answer = Answer(ran.success, tuple(_node_result(result, manifest) for result in results))
        close_duckdb()
        print(ANSWER_MARK + msgspec.json.encode(answer).decode(), flush=True)
    gc.freeze()


def _up_to_date(manifest: Any, request: Request) -> set[str]:
    """The ids of the nodes to leave out. The hook that logs the others' marks finds them in a variable."""
    inputs, day = request.gold_inputs, request.variables["GRIFO_NOW"].partition("T")[0]
    marks = input_marks(manifest, inputs.sources, day) if inputs else {}
    os.environ["GRIFO_INPUT_MARKS"] = msgspec.json.encode(marks).decode()
    unchanged = marks.items() & inputs.last_marks.items() if inputs else ()
    named = (node_id for node_id, node in manifest.nodes.items() if node.name in request.up_to_date)
    return {*named, *dict(unchanged)}


@contextmanager
def _leaving_out(manifest: Any, models: Collection[str], args: Sequence[str]) -> Iterator[list[str]]:
    """Selects all but these models. `--exclude` would also drop every test that reads one of them, a mart's too."""
    due = [node for node_id, node in manifest.nodes.items() if node_id not in models] if models else []
    for node in due:
        node.tags = [*node.tags, _DUE_TAG]
    try:
        yield _narrowed(args, f"tag:{_DUE_TAG}") if models else list(args)
    finally:
        for node in due:
            node.tags.remove(_DUE_TAG)


def _narrowed(args: Sequence[str], selector: str) -> list[str]:
    """dbt would take a second `--select` for a union."""
    if "--select" not in args:
        return [*args, "--select", selector]
    at = args.index("--select") + 1
    return [*args[:at], " ".join(f"{word},{selector}" for word in args[at].split()), *args[at + 1 :]]


def _is_worth_a_row(result: Any) -> bool:
    """dbt also reports hooks, and what it only passes by, such as exposures and saved queries."""
    if result.node.resource_type == "operation":
        return bool(result.status == "error")
    return hasattr(result.node, "schema")


def _node_result(result: Any, manifest: Any) -> NodeResult:
    node = result.node
    is_test = node.resource_type in _TESTS
    parents = [getattr(node, "attached_node", None), *node.depends_on_nodes] if is_test else [node.unique_id]
    schemas = (manifest.nodes[parent].schema for parent in parents if parent in manifest.nodes)
    return NodeResult(
        name=node.name,
        resource_type="test" if is_test else "seed" if node.resource_type == "seed" else "model",
        layer=_ADOPTED_SCHEMA.sub(r"\1", next(schemas, "gold" if is_test else node.schema)),
        status=str(result.status),
        times=tuple(moment for step in result.timing for moment in (step.started_at, step.completed_at) if moment),
        rows_affected=None if is_test else result.adapter_response.get("rows_affected"),
        failures=result.failures,
        message=result.message or "",
    )


if __name__ == "__main__":
    main()
