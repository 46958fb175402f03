"""Who is acting, for the audit trail."""

import getpass
import os


def current_actor() -> str:
    try:
        return os.environ.get("GRIFO_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
