"""Imports a project's own Python."""

import importlib
import sys
import threading
from operator import attrgetter
from pathlib import Path
from typing import Any

_importing = threading.RLock()
# The project that is on sys.path, and the state of its files when they were imported.
_current: dict[Path, dict[str, int | None]] = {}


def import_from_project(root: Path, reference: str) -> Any:
    """`reference` is `module:name`. A long-lived process, such as a notebook, may meet edits or another project."""
    module, _, name = reference.partition(":")
    with _importing:
        for earlier, stamps in list(_current.items()):
            if earlier != root or not stamps.items() <= _stamps(earlier).items():
                for stale in _stamps(earlier):
                    del sys.modules[stale]
                if str(earlier) in sys.path:
                    sys.path.remove(str(earlier))
                del _current[earlier]
        if root not in _current:
            sys.path.insert(0, str(root))
        importlib.invalidate_caches()
        # Cached bytecode is trusted to the second, and would hide an edit made within one.
        writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            return attrgetter(name)(importlib.import_module(module))
        finally:
            sys.dont_write_bytecode = writes_no_bytecode
            _current[root] = _stamps(root)


def _stamps(root: Path) -> dict[str, int | None]:
    """The modules that were found by their name below `root`, which leaves out a virtual environment kept there."""
    stamps: dict[str, int | None] = {}
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if hasattr(module, "__dict__") else None
        if spec and spec.origin and spec.origin.startswith(str(root)):
            file, expected = Path(spec.origin), root.joinpath(*name.split("."))
            if expected in (file.with_suffix(""), file.parent):
                stamps[name] = file.stat().st_mtime_ns if file.exists() else None
    # A folder with no __init__.py is a package too, and it remembers the modules that were in it.
    return {name.partition(".")[0]: None for name in stamps if name.partition(".")[0] in sys.modules} | stamps
