"""Drafts an entity with its nested fields, and a child entity for each list of objects in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from grifo.config.entity import CLASSIFICATION_TAG, Column, Entity
from grifo.config.file_format import FileFormat
from grifo.core.names import snake_case_with_marks
from grifo.discover.draft import Draft, Line
from grifo.discover.entities import draft_entity, entity_name, free_name
from grifo.discover.nested import find_nesting, items_file, outer_column
from grifo.discover.survey import Survey, survey
from grifo.read.limits import MAX_COLUMNS
from grifo.read.rows import LocalFile

MAX_GENERATIONS = 3


def draft_entities(
    entity: Entity,
    files: Sequence[LocalFile],
    found: Survey,
    scratch: Path,
    origin: Sequence[Line],
    ancestors: tuple[Draft, ...] = (),
) -> list[Draft]:
    """The entity first, then its children, each before its own."""
    nesting = find_nesting(found)
    paths = {name: path for path in nesting.fields if (name := snake_case_with_marks(path)) not in found.columns}
    paths = dict(list(paths.items())[: MAX_COLUMNS - len(found.columns)])
    if paths:
        nested = (Column(name, path=path) for name, path in paths.items())
        entity = structs.replace(entity, columns=(*entity.columns, *nested))
        found = survey(entity, files, scratch)
    inherited = tuple(f"parent_{name}" for name in ancestors[-1].key) if ancestors else ()
    # Silver keeps a child's rows by their parent, so a key could only lose some, unless its own children need one.
    needs_key = not ancestors or bool(nesting.lists)
    draft = draft_entity(entity, files, found, scratch, origin, inherited=inherited, needs_key=needs_key)
    with_pii = [path for name, path in paths.items() if name in draft.pii]

    children: list[Draft] = []
    for path in nesting.lists if len(ancestors) + 1 < MAX_GENERATIONS else ():
        if not draft.key:
            draft = _amended(draft, outer_column(found, path), "with a primary_key, its list can be a child entity")
            continue
        name = free_name(
            entity.name + (entity_name(path) or "Items"), [one.name for one in (*ancestors, draft, *children)]
        )
        child = Entity(name, entity.source, format=FileFormat(null_values=entity.format.null_values))
        items = [items_file(found, path, draft.key, scratch)]
        lines = [Line("parent", entity.name), Line("records", path)]
        family = draft_entities(child, items, survey(child, items, scratch), scratch, lines, (*ancestors, draft))
        with_pii += [path] * bool(family[0].pii)
        children += family
    for name in dict.fromkeys(outer_column(found, path) for path in with_pii):
        draft = _amended(draft, name, "holds suspected PII", tags={CLASSIFICATION_TAG: "PII"})
    return [replace(draft, pii=draft.pii | {outer_column(found, path) for path in with_pii}), *children]


def _amended(draft: Draft, column: str, remark: str, **keys: object) -> Draft:
    def amended(line: Line) -> Line:
        if not isinstance(line.value, dict) or line.value["name"] != column:
            return line
        return replace(line, value=line.value | keys, comment="; ".join(filter(None, (line.comment, remark))))

    return replace(draft, columns=[amended(line) for line in draft.columns])
