"""Grifo lands YAML-declared sources in Bronze and audits each batch before anyone can read it.

`open_project` is the way in. The names below are public; each is imported on first use, so `import grifo` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grifo.adopt.adoption import adopt_project as adopt_project
    from grifo.api.project import Project as Project
    from grifo.api.project import open_project as open_project
    from grifo.api.runs import RunResult as RunResult
    from grifo.api.setup import draft_entities as draft_entities
    from grifo.core.errors import GrifoError as GrifoError
    from grifo.core.errors import UsageError as UsageError
    from grifo.core.observer import Observer as Observer
    from grifo.run.outcome import Outcome as Outcome
    from grifo.transform.scaffold import create_project as create_project

__version__ = "0.3.0"

_MODULES = {
    "open_project": "api.project",
    "Project": "api.project",
    "RunResult": "api.runs",
    "Outcome": "load.outcome",
    "Observer": "core.observer",
    "GrifoError": "core.errors",
    "UsageError": "core.errors",
    "create_project": "transform.scaffold",
    "adopt_project": "adopt.adoption",
    "draft_entities": "api.setup",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'grifo' has no attribute '{name}'")
    return getattr(import_module(f"grifo.{_MODULES[name]}"), name)
