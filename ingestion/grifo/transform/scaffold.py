"""Makes a new project."""

import json
import os
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from grifo.config.json_schema import write_json_schema
from grifo.core.errors import UsageError
from grifo.transform.package import install_package, shipped

TEMPLATE = Path(__file__).parent / "template"
EXAMPLE = "entities/Sales_Shop.yml.example"

# These are shipped without their leading dots, or they would apply to Grifo's own repository.
_HIDDEN = ("gitignore", "github", "sqlfluff")
_LINTERS = ("sqlfluff>=4.4,<4.5", "sqlfluff-templater-dbt>=4.4,<4.5")


def create_project(folder: str | os.PathLike[str]) -> None:
    """The folder may hold other files. None is overwritten, and a .gitignore is added to."""
    root = Path(folder)
    templates = {path.relative_to(TEMPLATE).as_posix(): path for path in sorted(TEMPLATE.rglob("*")) if path.is_file()}
    files = {f".{name}" if name.startswith(_HIDDEN) else name: path.read_bytes() for name, path in templates.items()}
    files |= {name: shipped(name).read_bytes() for name in ("grifo.yml", "profiles.yml")}
    files["requirements.txt"] = "".join(f"{line}\n" for line in (*_this_grifo(), *_LINTERS)).encode()
    ignored = files.pop(".gitignore")
    # A repository that has its own checks and requirements keeps them.
    for name in (".github/workflows/pull-request.yml", ".sqlfluff", ".sqlfluffignore", "requirements.txt"):
        if (root / name).exists():
            del files[name]
    if taken := [name for name in files if (root / name).exists()]:
        raise UsageError(
            f"It already has {', '.join(taken)}, so nothing was written. Choose another folder. Or run "
            "`grifo init --existing` there for a dbt project, or `grifo generate` for a Grifo project.",
            place=str(root),
        )
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    with (root / ".gitignore").open("ab") as file:
        file.write((b"\n" if file.tell() else b"") + ignored)
    write_json_schema(root)
    install_package(root)


def _this_grifo() -> Iterator[str]:
    """For requirements.txt: from where pip installed it, which pip records without any password."""
    origin = json.loads(metadata.distribution("grifo").read_text("direct_url.json") or "{}")
    if not origin:
        yield f"grifo=={metadata.version('grifo')}"
        return
    if origin["url"].startswith("file:"):
        yield "# Only this machine has this path. For the workflow, write: grifo @ git+URL_OF_GRIFOS_REPOSITORY@COMMIT"
    vcs = origin.get("vcs_info")
    yield f"grifo @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else f"grifo @ {origin['url']}"
