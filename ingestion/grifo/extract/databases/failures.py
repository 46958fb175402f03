"""Says what a driver's error means, in words that hold no secret and no row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from grifo.access.redaction import redact
from grifo.core.errors import GrifoError

_OWN_WORDS = "With --show-pii, explaining the finding shows the database's own words."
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
        r"affected by row-level security",
        "row_security",
        "Row-level security can hide rows from this user. Give BYPASSRLS to the user, or to a view's owner; or set "
        "'accept_row_security: true' under 'connection' to load only the rows that it shows.",
    ),
    (
        r"42501|permission (was )?denied|command denied",
        "permission_denied",
        "The database user may not read this. Grant it SELECT.",
    ),
    (
        r"statement timeout|max_statement_time|maximum statement execution time|(transaction|session) timeout",
        "query_timeout",
        "The query ran into the database's timeout. Raise it for this user (PostgreSQL's statement_timeout, "
        "transaction_timeout or idle_in_transaction_session_timeout; MariaDB's max_statement_time), or read less.",
    ),
    (
        r"55P03|lock timeout|Lock wait timeout|Lock request time out|database is locked",
        "database_busy",
        "Another session holds a lock that the query needs. Load again when it has finished.",
    ),
    (
        r"57014|canceling statement due to user|Query execution was interrupted",
        "database_busy",
        "The query was cancelled on the server. Load again, and ask the database's administrator if it recurs.",
    ),
    (
        r"has not been populated",
        "view_unusable",
        "A materialized view is not populated. Run REFRESH MATERIALIZED VIEW on it.",
    ),
    (
        r"references invalid table|specified as a definer|binding errors",
        "view_unusable",
        "A view refers to a table, a column or a user that is gone or out of its reach. Define the view again.",
    ),
    (
        r"temp_file_limit|MAX_JOIN_SIZE|[Oo]ut of (sort |shared )?memory|No space left|table \S+ is full",
        "database_limit",
        "The query needs more memory or disk than the database allows, or exceeds its temp_file_limit or "
        f"max_join_size. Raise the limit, or read less. {_OWN_WORDS}",
    ),
    (
        r"invalid byte sequence for encoding|has no equivalent in encoding",
        "unreadable_column",
        "A text is not valid in the database's encoding, as can happen with SQL_ASCII. Name its real one in a 'query': "
        "convert_from(convert(convert_to(name, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'UTF8').",
    ),
    (
        r"42703|42S22|no such column",
        "query_failed",
        f"The database refused the query, which names a column that it does not have. {_OWN_WORDS}",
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
        r"|Failed to connect|SQLDriverConnect|conflict with recovery|SSL SYSCALL|gone away"
        r"|(?i:connection (unexpectedly|to server|reset|was killed)|(terminating|lost|no) connection)",
        "unreachable",
        "The database could not be reached, or broke off. Nothing landed; check the server and the network.",
    ),
    (
        r"42601|42S21|syntax error|(SQL|Incorrect) syntax|invalid in views|returns no rows|one statement at a time",
        "query_failed",
        f"The database refused the query, which must be one select that also works as a subquery. {_OWN_WORDS}",
    ),
)
_QUERY_FAILED = ("query_failed", f"The database refused the query, or failed on one of its rows. {_OWN_WORDS}")
_TRANSIENT = ("unreachable", "database_busy")


@contextmanager
def explained(driver_errors: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except driver_errors as error:
        # Arrow reports a broken stream as an OSError with no number. One with a number is this machine's own.
        if getattr(error, "errno", None):
            raise
        code, message = next((found[1:] for found in _MEANINGS if re.search(found[0], str(error))), _QUERY_FAILED)
        raise GrifoError(message, code=code, detail=redact(error), transient=code in _TRANSIENT) from None
