"""Working files that end with the process."""

import atexit
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path


@cache
def process_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="grifo-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def scratch_file(scratch: Path) -> Path:
    scratch.mkdir(parents=True, exist_ok=True)
    return scratch / uuid.uuid4().hex
