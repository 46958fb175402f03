"""Working files that end with the process."""

import atexit
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path


def process_folder() -> Path:
    """A notebook or an orchestrator's worker can outlive a clean-up of the temporary folder."""
    if not _made_once().is_dir():
        _made_once.cache_clear()
    return _made_once()


@cache
def _made_once() -> Path:
    folder = tempfile.mkdtemp(prefix="grifo-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def scratch_file(scratch: Path) -> Path:
    scratch.mkdir(parents=True, exist_ok=True)
    return scratch / uuid.uuid4().hex
