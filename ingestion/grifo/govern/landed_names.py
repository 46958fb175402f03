"""Writes into the YAML the names of columns that landed before declared names kept the marks of their letters."""

from pathlib import Path, PurePosixPath

from grifo.config.project import Project, read_config_files
from grifo.config.yaml_edit import put
from grifo.config.yaml_text import YamlText
from grifo.core.names import snake_case, snake_case_with_marks
from grifo.journal.log import Journal
from grifo.journal.migrations import landed_without_marks
from grifo.lake.lakehouse import Lake


def keep_landed_names(project: Project) -> list[Path]:
    """Returns the files that it edited. The lake is asked only about an entity that has such a name."""
    edited = []
    for entity in (one for one in project.entities if any(snake_case(c.name) != c.name for c in one.columns)):
        landed = landed_without_marks(
            entity, Journal.of(Lake.of(project.root, project.environment).bronze, entity).state
        )
        file = Path(
            next(name for name in read_config_files(project.root) if PurePosixPath(name).stem == entity.source.name)
        )
        text = before = (project.root / file).read_bytes().decode()
        entities = YamlText(text.encode()).data["entities"]
        place = [one["name"] for one in entities].index(entity.name)
        for number, column in enumerate(entities[place].get("columns", ())):
            if name := landed.get(snake_case_with_marks(column["name"])):
                at = ("entities", place, "columns", number)
                text = put(text, (*at, "source_names", len(column.get("source_names", ()))), column["name"])
                text = put(text, (*at, "name"), name)
        if text != before:
            (project.root / file).write_bytes(text.encode())
            edited.append(file)
    return edited
