"""Drafts an entity file from an ODCS v3 contract. It reads no row, and follows no address in the contract."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain, count
from typing import Any

from grifo.config.document import Document
from grifo.config.entity import OWNER_TAG
from grifo.config.entity_file import EntityFile, read_entities
from grifo.config.references import reference_faults
from grifo.config.source_types import SOURCE_TYPES
from grifo.config.yaml_text import KeyPath, YamlText
from grifo.core.errors import UsageError
from grifo.core.names import snake_case
from grifo.discover.draft import Draft, DraftFile, Line
from grifo.discover.entities import entity_name
from grifo.standards.odcs_columns import EntityDraft, add_column, tags_of
from grifo.standards.odcs_document import Block, Contract, block_yaml, merged
from grifo.standards.odcs_quality import add_checks

# A contract comes from someone else, and must not choose a query to run, a function to call or a request to send.
SOURCE_KEYS = {key for kind in SOURCE_TYPES.values() for key in kind.all_keys} - {"path", "table", "snapshot_date_from"}

_NOT_DATABASES = ("local", "s3", "azure", "sftp", "api", "kafka", "kinesis", "pubsub", "glue", "custom")
_UNITS = {
    timedelta(seconds=1): "s|sec|seconds?",
    timedelta(minutes=1): "m|min|minutes?",
    timedelta(hours=1): "h|hr|hours?",
    timedelta(days=1): "d|days?",
    timedelta(weeks=1): "w|weeks?",
    timedelta(days=365): "y|yr|years?",
}

# By each name and id under which the contract can point to a column: its entity's name, and its YAML.
_Targets = dict[str, tuple[str, dict[str, Any]]]


def discover_contract(file: str, content: bytes) -> DraftFile:
    contract = Contract(file, content)
    root, targets = contract.root, _Targets()
    if not (objects := root.blocks("schema", named=True)):
        raise root.fault("The contract's 'schema' has no object, so there is no entity to draft. Add one.", "schema")
    settings = root.own_settings()
    config, location = _source(root, settings, has_one_object=len(objects) == 1)
    relationships: list[tuple[Block, dict[str, Any] | None]] = []
    entities = {
        block.label: _entity(block, name, config, location, targets, relationships)
        for block, name in zip(objects, _entity_names(objects), strict=True)
    }
    if len(entities) < len(objects):
        raise root.fault("Two objects of 'schema' have the same name. Rename one.", "schema")
    for relationship, column in relationships:
        _link(relationship, column, targets)
    for promise in root.blocks("slaProperties"):
        _add_freshness(promise, entities)
    team = root.block("team") if isinstance(root.left.get("team"), dict) else None
    own_tags = settings["tags"] if isinstance(settings.get("tags"), dict) else {}
    if tags := tags_of(root) | own_tags | ({OWNER_TAG: owner} if team and (owner := team.text("name")) else {}):
        config["tags"] = tags
    declared = [entity.keys | ({"columns": entity.columns} if entity.columns else {}) for entity in entities.values()]
    refused = list(_take_out_faults(file, {"config": config, "entities": declared}, config))
    return DraftFile(
        config=[_line(key, value) for key, value in config.items()],
        entities=[_draft(entity) for entity in declared],
        omissions=[*refused, *contract.omissions()],
        basis="It is made from an ODCS contract, and no row was read.",
    )


def _source(root: Block, settings: dict[str, Any], *, has_one_object: bool) -> tuple[dict[str, Any], str]:
    """The file's `config`, and where an object is, with {object} for its name."""
    servers, is_database = root.blocks("servers"), settings.get("source_type") == "relational"
    for other in servers[1:]:
        other.refuse("only the first server is used")
    kind = servers[0].text("type") if servers else None
    if is_database or (kind and kind not in _NOT_DATABASES):
        key = "url" if kind in (None, "postgres", "postgresql") else "odbc"
        schema = servers[0].text("schema") if servers else None
        config = {"source_type": "relational", "connection": {key: f"${{SOURCE_{key.upper()}}}"}}
        return config, f"{schema}.{{object}}" if schema else "{object}"
    if kind == "local" and (path := servers[0].text("path")):
        path = re.sub(r"\{(model|table)\}", "{object}", path)
        if has_one_object or "{object}" in path:
            return {"source_type": "file"}, path
        servers[0].left["path"] = path
    return {"source_type": "file"}, "data/{object}/*"


def _entity_names(objects: Sequence[Block]) -> Iterator[str]:
    """An object keeps its name where Grifo allows it. No two may give the same table."""
    taken: set[str] = set()
    for block in objects:
        is_allowed = re.fullmatch(r"[A-Za-z][A-Za-z0-9_ -]{0,99}", block.label)
        stem = block.label if is_allowed else entity_name(block.label) or "Table"
        names = chain([stem], (f"{stem[:90]}_{number}" for number in count(2)))
        name = next(name for name in names if snake_case(name) not in taken)
        taken.add(snake_case(name))
        if name != block.label:
            block.note(f"{block.label} is drafted as {name}.")
        yield name


def _entity(
    block: Block,
    name: str,
    config: dict[str, Any],
    location: str,
    targets: _Targets,
    relationships: list[tuple[Block, dict[str, Any] | None]],
) -> EntityDraft:
    spelling, object_id = block.text("name") or "", block.text("id")
    properties = block.blocks("properties", named=True)
    about = {"name": name, "description": block.text("description"), "tags": tags_of(block)}
    entity = EntityDraft({key: value for key, value in about.items() if value})
    key, zones = [], set()
    for part in properties:
        names, options = [part.left["name"], part.text("id")], part.left.get("logicalTypeOptions")
        zone = options.pop("defaultTimezone", "UTC") if isinstance(options, dict) else "UTC"
        column = add_column(entity, part)
        zones |= {str(zone)} if column.get("type") == "timestamp" else set()
        targets |= {f"{one}.{own}": (name, column) for one in (spelling, object_id) for own in names if one and own}
        position = part.number("primaryKeyPosition")
        if part.flag("primaryKey"):
            key.append((position or 0, column["name"]))
        add_checks(entity, column, part)
        column.update(merged(column, part.own_settings(is_column=True)))
        relationships += [(relationship, column) for relationship in part.blocks("relationships")]
    if key:
        entity.add({"primary_key": [name for _, name in sorted(key, key=lambda pair: pair[0])]})
    if len(zones) > 1:
        block.note(f"Left out 'defaultTimezone' in {block.label}: an entity has one 'timezone' for all its columns.")
    elif zones - {"UTC"}:
        entity.add({"timezone": zones.pop()})
    add_checks(entity, None, block)
    entity.add(block.own_settings())
    for refused in sorted(entity.keys.keys() & {*SOURCE_KEYS, "renamed_from", "columns"}):
        del entity.keys[refused]
        block.note(f"Left out '{refused}' of {block.label}: a contract cannot set it.")
    relationships += [(relationship, None) for relationship in block.blocks("relationships")]
    is_table, physical = config["source_type"] == "relational", block.text("physicalName")
    place = location.replace("{object}", physical or (spelling if is_table else snake_case(name)))
    if not entity.keys.keys() & {"parent", "path", "table"}:
        entity.keys = {"name": name, "table" if is_table else "path": place} | entity.keys
    block.text("logicalType")
    return entity


def _link(relationship: Block, column: dict[str, Any] | None, targets: _Targets) -> None:
    def found(key: str) -> list[tuple[str, dict[str, Any]] | None]:
        written = relationship.texts(key)
        return [targets.get(re.sub(r"^/?schema/([^/]+)/properties/", r"\1.", pointer)) for pointer in written]

    relationship.text("type")
    starts, ends = [("", column)] if column else found("from"), found("to")
    if len(starts) == len(ends) == 1 and (start := starts[0]) and (end := ends[0]) and "references" not in start[1]:
        start[1]["references"] = f"{end[0]}.{end[1]['name']}"
    else:
        relationship.refuse("a reference leads from one column to one column of this contract")


def _add_freshness(promise: Block, entities: dict[str, EntityDraft]) -> None:
    if (name := promise.text("property")) not in ("latency", "ly", "freshness"):
        promise.refuse(f"Grifo does not check '{name}'")
        return
    unit, value, elements = promise.text("unit") or "", promise.text("value") or "", promise.text("element")
    length = next((length for length, pattern in _UNITS.items() if re.fullmatch(pattern, unit)), None)
    names = {re.sub(r"\.[^.]*$", "", one.strip()) for one in elements.split(",")} if elements else set(entities)
    if not length or not re.fullmatch(r"\d{1,6}(\.\d+)?", value) or names - entities.keys():
        promise.refuse("it needs a number, a unit of time, and an element of this contract")
        return
    for label in names:
        entities[label].add({"freshness": duration_text(length * float(value))})


def duration_text(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    unit, length = next((pair for pair in (("d", 86_400), ("h", 3600), ("m", 60)) if not seconds % pair[1]), ("s", 1))
    return f"{seconds / length:f}".rstrip("0").rstrip(".") + unit


def _take_out_faults(file: str, document: dict[str, Any], config: dict[str, Any]) -> Iterator[str]:
    """Removes what validation refuses, until the draft is valid, and yields a sentence for each."""
    while faults := _faults(document):
        # A missing key is reported at `name`. Those faults go last, since removing the others may resolve them.
        faults = {path: message for path, message in faults.items() if path[-1:] != ("name",)} or faults
        parts = {_removable_part(path): message for path, message in faults.items()}
        # From the end, so that each index still holds.
        for path in sorted(parts, key=lambda path: [(isinstance(key, str), key) for key in path], reverse=True):
            if not path or (len(path) == 2 and len(document["entities"]) == 1 and path[0] == "entities"):
                raise UsageError(f"No valid entity can be drafted. {parts[path]}", code="bad_contract", place=file)
            yield f"Left out {_remove(document, path)}: {parts[path]}"
            if path[0] == "config":
                config.pop(str(path[1]))


def _faults(document: dict[str, Any]) -> dict[KeyPath, str]:
    content = block_yaml(document).encode()
    checked = Document("Draft_Source.yml", content, EntityFile)
    entities = read_entities(checked)
    names = [entity.get("name") for entity in document["entities"]]
    for entity, path, message in reference_faults(entities) if not checked.faults else ():
        # Only the project that takes the draft can tell about another file.
        if (entity.columns[int(path[1])].references or "").count(".") != 2:
            checked.report(("entities", names.index(entity.name), *path), message)
    lines = YamlText(content).lines if checked.data else {}
    by_line = {line: path for path, line in sorted(lines.items(), key=lambda pair: len(pair[0]))}
    return {by_line.get(fault.line, ()): fault.message for fault in checked.faults}


def _removable_part(path: KeyPath) -> KeyPath:
    """A key of the file, an entity or a column; a whole rule; or all that has a refused name."""
    if path[:1] == ("config",):
        return path[:2] if path[1:2] == ("tags",) else ()
    part = path[: {"columns": 5, "rules": 4, "batch_rules": 4}.get(str(path[2]), 3) if len(path) > 2 else 0]
    return part[:-1] if part[-1:] == ("name",) else part


def _remove(document: dict[str, Any], path: KeyPath) -> str:
    """Returns what it removed, by its names."""
    holder: Any = document
    words = []
    for depth, key in enumerate(path, 1):
        child = holder.pop(key) if depth == len(path) else holder[key]
        words.append(str(child.get("name", key) if isinstance(key, int) and isinstance(child, dict) else key))
        holder = child
    return ".".join(words[1:])


def _line(key: str, value: object) -> Line:
    comments = {"connection": "set this variable to the address", "path": "check that the files are here"}
    return Line(key, value, comments.get(key, ""))


def _draft(entity: dict[str, Any]) -> Draft:
    columns: Sequence[object] = entity.get("columns", ())
    return Draft(
        name=entity["name"],
        summary="",
        settings=[_line(key, value) for key, value in entity.items() if key not in ("name", "columns") and value != []],
        columns=[Line(None, column) for column in columns],
        volume=None,
    )
