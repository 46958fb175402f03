"""Says what a driver's error means, in words that hold no secret and no row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from grifo.access.redaction import redact
from grifo.core.errors import GrifoError

# The first that matches wins. Five characters in brackets or after a colon are a SQLSTATE.
_MEANINGS = (
    (
        r"IM00[23]|Can't open lib",
        "bad_connection",
        "The ODBC driver or data source is not installed. `odbcinst -q -d` lists the drivers.",
    ),
    (
        r"(?<!\w)28(000|P01)|authentication failed|no password supplied|pg_hba|role \S+ does not exist",
        "sign_in_failed",
        "The database refused the sign-in. Check the user, the password and the database's name.",
    ),
    (
        r"database \S+ does not exist|Unknown database|unable to open database|file is not a database",
        "bad_connection",
        "There is no such database. Check the connection's address; a relative path starts at the project's root.",
    ),
    (
        r"42P01|42S02|no such table",
        "missing_table",
        "The database has no such table. Names are matched as written, with their schema: sales.Orders.",
    ),
    (
        r"42501|permission (was )?denied|command denied",
        "permission_denied",
        "The database user may not read this. Grant it SELECT.",
    ),
    (
        r"ODBC SQL type -?\d+ is not yet supported|codec can't decode|not decode to UTF-8",
        "unreadable_column",
        "The driver cannot read a column. Cast that column to Unicode text in a 'query'.",
    ),
    (
        r"invalid (percent|URI|connection option|integer value|port)|in URI",
        "bad_connection",
        "The connection's address is malformed. In a URL, a password's punctuation is percent-encoded.",
    ),
    (
        r"'(08\w{3}|HYT0[01]|40001|40P01|57P0\d|53300)'|SQLSTATE: (08|40|53|57P)|\(40(197|501|613)\)"
        r"|Failed to connect|SQLDriverConnect|conflict with recovery|SSL SYSCALL|database is locked|gone away"
        r"|(?i:connection (unexpectedly|to server|reset|was killed)|(terminating|lost|no) connection)",
        "unreachable",
        "The database could not be reached, or broke off. Nothing landed; check the server and the network.",
    ),
)
_QUERY_FAILED = (
    "query_failed",
    "The database refused the query, which must be one select that also works as a subquery. "
    "`grifo explain FINDING --show-pii` has the database's own words.",
)


@contextmanager
def explained(driver_errors: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except driver_errors as error:
        # Arrow reports a broken stream as an OSError with no number. One with a number is this machine's own.
        if getattr(error, "errno", None):
            raise
        code, message = next((found[1:] for found in _MEANINGS if re.search(found[0], str(error))), _QUERY_FAILED)
        raise GrifoError(message, code=code, detail=redact(error), transient=code == "unreachable") from None
