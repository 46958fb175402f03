"""Reads databases. Each driver is imported only when a source uses it."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from grifo.access.secrets import resolve
from grifo.config.connection import SourceConnection
from grifo.config.credential import Credential
from grifo.core.errors import GrifoError
from grifo.extract.databases.database import Database

_URL_PASSWORD = re.compile(r"(?<=:)(\$\{[^{}]+\})(?=@)")
_ODBC_PASSWORD = re.compile(r"(?:(?<=pwd=)|(?<=password=))\{?(\$\{[^{}]+\})\}?(?=;|$)", re.IGNORECASE)


@contextmanager
def open_database(
    root: Path, connection: SourceConnection, credential: Credential | None = None, timezone: str = "UTC"
) -> Iterator[Database]:
    """`credential` opens Key Vault. A driver's errors come out as GrifoErrors that hold no secret."""
    with closing(_connect(root, connection, credential)) as database:
        database.timezone, database.accepts_row_security = timezone, connection.accept_row_security
        yield database


def _connect(root: Path, connection: SourceConnection, credential: Credential | None) -> Database:
    seconds = max(int(connection.timeout.total_seconds()), 1)
    if connection.odbc:
        try:
            from grifo.extract.databases.odbc_dialects import connect_odbc
        except ImportError:
            raise GrifoError("ODBC needs the system's unixODBC. Install it, and the database's driver.") from None
        return connect_odbc(_resolved(connection.odbc, _ODBC_PASSWORD, _in_braces, credential), seconds)
    url = _resolved(connection.url or "", _URL_PASSWORD, partial(quote, safe=""), credential)
    if url.startswith("sqlite:///"):
        from grifo.extract.databases.sqlite import Sqlite

        return Sqlite(root / Path(url.removeprefix("sqlite:///")).expanduser(), seconds)
    if scheme := re.match(r"postgres(ql)?(\+\w+)?://", url):
        from grifo.extract.databases.postgres import Postgres

        return Postgres("postgresql://" + url[scheme.end() :], seconds)
    message = "The connection's 'url' must start with postgresql:// or sqlite:///. For any other database, use 'odbc'."
    raise GrifoError(message, code="bad_connection")


def _resolved(
    address: str, password: re.Pattern[str], escape: Callable[[str], str], credential: Credential | None
) -> str:
    """A password that is a reference of its own may hold any character, the address's punctuation included."""
    parts = enumerate(password.split(address))
    return "".join(resolve(part, credential, escape if index % 2 else str) for index, part in parts)


def _in_braces(password: str) -> str:
    return "{" + password.replace("}", "}}") + "}"
