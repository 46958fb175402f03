"""Stores the notebook's dependencies in the lake, so that a tick needs no package index, and no version moves."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from grifo.access.redaction import redact
from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.fabric.notebook import PYTHON
from grifo.lake.lakehouse import Lakehouse

# pip would judge a requirement's marker by the machine that deploys.
_KERNEL = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "python_version": PYTHON,
    "python_full_version": f"{PYTHON}.0",
}
_PLATFORMS = ["manylinux2014_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in range(17, 36))]
# dbt runs this large program only when it is asked to, and its newer releases have no wheel.
_LEFT_OUT = {"dbt-core-experimental-parser"}


def store_wheels(config: Project, bronze: Lakehouse) -> str:
    """Returns the archive's name. It is fetched only when a version has changed."""
    folder, wanted = f"Files/notebook/{config.environment.name}-wheels", requirements(config)
    name, stored = f"{stable_id(PYTHON, *wanted)}.zip", bronze.listing(folder)
    if name not in stored:
        bronze.check_writable()
        with tempfile.TemporaryDirectory() as scratch:
            _download(wanted, wheels := Path(scratch, "wheels"))
            bronze.write(f"{folder}/{name}", Path(shutil.make_archive(str(wheels), "zip", wheels)).read_bytes())
        # The bundle that stands, and a tick that has just started, need one of the newest.
        for old in sorted(stored, key=lambda one: stored[one].modified)[:-2]:
            bronze.delete(f"{folder}/{old}")
    return name


def requirements(config: Project) -> list[str]:
    """All that Grifo needs on the kernel, directly or not, at the versions that are installed here."""
    environment = config.environment
    extras = {
        "fabric": True,
        "eventhouse": environment.fabric and environment.fabric.kql_database,
        "lineage": environment.lineage,
        "kafka": any(entity.topic for entity in config.entities),
    }
    pins, seen = {}, set()
    waiting = [need for extra, is_used in extras.items() if is_used for need in _needs("grifo", extra)]
    while waiting:
        need = waiting.pop()
        if (name := canonicalize_name(need.name)) in _LEFT_OUT:
            continue
        try:
            pins[name] = f"{name}=={metadata.version(name)}"
        except metadata.PackageNotFoundError:
            message = f"The notebook needs '{need}', and gets the version that is installed here. Install it."
            raise GrifoError(message, code="no_wheels") from None
        for extra in {"", *need.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += _needs(name, extra)
    return sorted(pins.values())


def _needs(package: str, extra: str) -> Iterator[Requirement]:
    for need in map(Requirement, metadata.requires(package) or ()):
        if not need.marker or need.marker.evaluate(_KERNEL | {"extra": extra}):
            yield need


def _download(wanted: list[str], folder: Path) -> None:
    target = ["--python-version", PYTHON, "--only-binary", ":all:", *(f"--platform={name}" for name in _PLATFORMS)]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(folder), *target, *wanted]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        cause = redact(done.stderr.strip().rpartition("\n")[2])
        message = f"Nothing was deployed: pip could not fetch the notebook's wheels for Python {PYTHON}. {cause}"
        raise GrifoError(f"{message} Check that pip is installed and reaches your package index.", code="no_wheels")
