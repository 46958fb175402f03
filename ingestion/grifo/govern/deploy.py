from pathlib import Path

from grifo.config.project import Project, load_project


def open_project(root: Path, environment: str | None = None) -> Project:
    return load_project(root, environment)
