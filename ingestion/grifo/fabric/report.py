"""Writes the pages of report.yml as a PBIR report."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from grifo.fabric.api import Json
from grifo.fabric.semantic_model import OR_ZERO, read_measures

SCHEMAS = "https://developer.microsoft.com/json-schemas/fabric"

_WIDTH, _GAP = 1280, 12
_HEIGHTS = {"slicers": 72, "cards": 96, "charts": 230, "tables": 262}


class Visual(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`fields` has, for each of the visual's roles, columns or measures written as Table.name."""

    type: str
    title: str
    fields: dict[str, list[str]]


class Page(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    slicers: list[str]
    cards: list[str]
    charts: list[Visual]
    tables: list[Visual]


def report_files(model_folder: str) -> dict[str, Json]:
    pages = msgspec.yaml.decode(Path(__file__).with_name("report.yml").read_bytes(), type=dict[str, Page])
    measures = {f"{table}.{name}" for table, named in read_measures().items() for name in named}
    order = [title.lower() for title in pages]
    files = {
        "definition.pbir": {
            "$schema": f"{SCHEMAS}/item/report/definitionProperties/2.0.0/schema.json",
            "version": "4.0",
            "datasetReference": {"byPath": {"path": f"../{model_folder}"}},
        },
        "definition/version.json": _document("versionMetadata/1.0.0", version="2.0.0"),
        "definition/report.json": _document("report/3.0.0", themeCollection={}),
        "definition/pages/pages.json": _document("pagesMetadata/1.0.0", pageOrder=order, activePageName=order[0]),
    }
    for name, (title, page) in zip(order, pages.items(), strict=True):
        folder = f"definition/pages/{name}"
        files[f"{folder}/page.json"] = _document(
            "page/2.0.0", name=name, displayName=title, displayOption="FitToPage", height=720, width=_WIDTH
        )
        for key, position, visual in _laid_out(page):
            files[f"{folder}/visuals/{name}_{key}/visual.json"] = _document(
                "visualContainer/2.0.0", name=f"{name}_{key}", position=position, visual=_visual(visual, measures)
            )
    return files


def _laid_out(page: Page) -> Iterator[tuple[str, Json, Visual]]:
    """Four rows, each shared equally."""
    rows = {
        "slicers": [Visual("slicer", "", {"Values": [field]}) for field in page.slicers],
        "cards": [Visual("card", "", {"Values": [field]}) for field in page.cards],
        "charts": page.charts,
        "tables": page.tables,
    }
    top = _GAP
    for row, visuals in rows.items():
        step = (_WIDTH - _GAP) // len(visuals)
        for index, visual in enumerate(visuals):
            position = {"x": _GAP + index * step, "y": top, "width": step - _GAP, "height": _HEIGHTS[row]}
            yield f"{row}_{index + 1}", position | {"tabOrder": top * 10 + index}, visual
        top += _HEIGHTS[row] + _GAP


def _visual(visual: Visual, measures: set[str]) -> Json:
    ending = OR_ZERO if visual.type == "card" else ""
    roles = {
        role: {"projections": [_projection(field, measures, ending) for field in fields]}
        for role, fields in visual.fields.items()
    }
    written: Json = {"visualType": visual.type, "query": {"queryState": roles}}
    if visual.type == "slicer":
        mode = "Between" if visual.fields["Values"][0].endswith("_day") else "Dropdown"
        written["objects"] = {"data": [{"properties": {"mode": _literal(f"'{mode}'")}}]}
    if visual.title:
        title = {"show": _literal("true"), "text": _literal("'" + visual.title.replace("'", "''") + "'")}
        written["visualContainerObjects"] = {"title": [{"properties": title}]}
    return written


def _projection(field: str, measures: set[str], ending: str) -> Json:
    """A measure that has a twin with this `ending` is shown by that twin, under its own name."""
    table, _, name = field.partition(".")
    reference = {"Expression": {"SourceRef": {"Entity": table}}, "Property": name}
    if ending and field + ending in measures:
        return {"field": {"Measure": reference | {"Property": name + ending}}, "queryRef": field, "displayName": name}
    if field in measures:
        return {"field": {"Measure": reference}, "queryRef": field}
    return {"field": {"Column": reference}, "queryRef": field, "displayName": name.replace("_", " ").capitalize()}


def _literal(value: str) -> Json:
    return {"expr": {"Literal": {"Value": value}}}


def _document(schema: str, **content: object) -> Json:
    return {"$schema": f"{SCHEMAS}/item/report/definition/{schema}/schema.json", **content}
