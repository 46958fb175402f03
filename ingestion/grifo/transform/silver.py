"""Keeps a project's generated Silver models in step with its YAML."""

from contextlib import suppress
from pathlib import Path

from grifo.config.project import Project
from grifo.core.errors import UsageError
from grifo.transform.dbt_project import is_adopted, read_dbt_project
from grifo.transform.silver_files import ADOPTED_SILVER, GENERATED, silver_files


def silver_folder(root: Path) -> Path:
    """From the project's root."""
    return Path(read_dbt_project(root).models_folder, ADOPTED_SILVER) if is_adopted(root) else Path("models/silver")


def stale_silver(project: Project) -> list[Path]:
    """The files that `write_silver` would write or delete, from the project's root."""
    return list(_changes(project))


def write_silver(project: Project) -> list[Path]:
    """Returns the files that it wrote or deleted. A file that a person wrote is never touched."""
    changes = _changes(project)
    for name, text in changes.items():
        path = project.root / name
        if text is None:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    return list(changes)


def _changes(project: Project) -> dict[Path, str | None]:
    folder, custom_schema = silver_folder(project.root), ADOPTED_SILVER if is_adopted(project.root) else None
    wanted = {folder / name: text for name, text in silver_files(project.entities, custom_schema).items()}
    # Reading as text makes the line ends that git may have changed compare equal.
    found = {
        path.relative_to(project.root): path.read_text(encoding="utf-8-sig", errors="replace")
        for path in (project.root / folder).rglob("*")
        if path.suffix in (".sql", ".yml") and path.is_file()
    }
    ours = {name for name, text in found.items() if GENERATED in text.partition("\n")[0]}
    if in_the_way := sorted(wanted.keys() & found.keys() - ours):
        message = "Grifo needs this name for a file of its own, and did not write this one. Rename or delete it."
        raise UsageError(message, place=str(in_the_way[0]))
    return {name: wanted.get(name) for name in sorted(wanted.keys() | ours) if wanted.get(name) != found.get(name)}
