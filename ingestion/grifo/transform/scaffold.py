"""Makes a new project."""

import os
from pathlib import Path

from grifo.config.json_schema import write_json_schema
from grifo.core.errors import UsageError
from grifo.transform.package import install_package, shipped

_TEMPLATE = Path(__file__).parent / "template"


def create_project(folder: str | os.PathLike[str]) -> None:
    """The folder may hold other files. None is overwritten, and a .gitignore is added to."""
    root = Path(folder)
    files = {path.relative_to(_TEMPLATE).as_posix(): path for path in sorted(_TEMPLATE.rglob("*")) if path.is_file()}
    files |= {name: shipped(name) for name in ("grifo.yml", "profiles.yml")}
    ignored = files.pop("gitignore").read_bytes()
    if taken := [name for name in files if (root / name).exists()]:
        raise UsageError(
            f"It already has {', '.join(taken)}, so nothing was written. Choose another folder, or run "
            "`grifo generate` there to bring a project up to date.",
            place=str(root),
        )
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(source.read_bytes())
    with (root / ".gitignore").open("ab") as file:
        file.write((b"\n" if file.tell() else b"") + ignored)
    write_json_schema(root)
    install_package(root)
