"""For tests that something leaves a folder alone, and of what lies downstream."""

import json


def contents(folder):
    """Every file and folder, with its bytes and the time of its last change."""
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def write_manifest(project, schema="sales_shop", table="orders", *, with_mart=True):
    """As dbt would for source -> Silver -> fct_revenue -> board_report, beside a model that reads none of them."""
    silver, source = f"{schema}__{table}", f"source.p.{schema}.{table}"
    names = (silver, f"{silver}__rejects", "fct_revenue", "unrelated")
    nodes = {f"model.p.{name}": {"name": name, "resource_type": "model"} for name in names}
    nodes[f"model.p.{silver}"]["config"] = {"meta": {"grifo": {}}}
    nodes["test.p.unique"] = {"name": "unique", "resource_type": "test"}
    manifest = {
        "nodes": nodes,
        "sources": {source: {"name": table, "source_name": schema, "resource_type": "source"}},
        "exposures": {"exposure.p.board_report": {"name": "board_report", "resource_type": "exposure"}},
        "child_map": {
            source: [f"model.p.{silver}", f"model.p.{silver}__rejects"],
            f"model.p.{silver}": ["test.p.unique", *(["model.p.fct_revenue"] if with_mart else [])],
            "model.p.fct_revenue": ["exposure.p.board_report"],
        },
    }
    project.write("target/manifest.json", json.dumps(manifest))
