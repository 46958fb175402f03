"""PostgreSQL and MariaDB, each with one database and one user who needs a password."""

import shutil
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import need
from support.servers import free_port, is_listening, own_user, running, server_folder

PASSWORD = "Tr0ub4dor-planted"


def odbc_driver(name, package):
    try:
        import pyodbc
    except ImportError:
        need(False, "unixodbc")
    need(name in pyodbc.drivers(), package)
    return f"Driver={{{name}}}"


@dataclass(frozen=True)
class Postgres:
    port: int
    database: str = "postgres"

    @property
    def url(self):
        return f"postgresql://grifo:{PASSWORD}@127.0.0.1:{self.port}/{self.database}"

    @property
    def odbc(self):
        driver = odbc_driver("PostgreSQL Unicode", "odbc-postgresql")
        return f"{driver};Server=127.0.0.1;Port={self.port};Database={self.database};Uid=grifo;Pwd={PASSWORD}"

    def connect(self):
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(f"{self.url}?client_encoding=UTF8", autocommit=True)

    def run(self, *statements):
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.executescript(statement)


@dataclass(frozen=True)
class MariaDb:
    port: int

    @property
    def odbc(self):
        driver = odbc_driver("MariaDB Unicode", "odbc-mariadb")
        return f"{driver};Server=127.0.0.1;Port={self.port};Database=shop;Uid=grifo;Pwd={PASSWORD}"

    def run(self, *statements):
        import pyodbc

        with closing(pyodbc.connect(self.odbc, autocommit=True)) as connection:
            for statement in statements:
                # Without the terminator, the driver now and then reads past the end of a very long statement.
                connection.execute(statement + "\0")


@contextmanager
def postgres_server():
    """Its time zone is not UTC, so that a reader which relies on that is caught."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    programs = Path(need(initdb, "postgresql")).parent
    user, port = own_user("postgres"), free_port()
    with server_folder(user) as folder:
        (folder / "password").write_text(PASSWORD)
        setup = [initdb, "-D", "data", "-U", "grifo", "-A", "password", "--pwfile=password", "-E", "UTF8"]
        subprocess.run([*setup, "--no-sync", "--no-locale"], cwd=folder, user=user, check=True, capture_output=True)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running([*command, "--timezone=Asia/Tokyo"], lambda: not subprocess.call(ready), folder, user):
            yield Postgres(port)


@contextmanager
def mariadb_server():
    program = need(shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin"), "mariadb-server")
    user, port = own_user("mysql"), free_port()
    with server_folder(user) as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        subprocess.run(["mariadb-install-db", *options], cwd=folder, user=user, check=True, capture_output=True)
        (folder / "start.sql").write_text(
            "create database shop character set utf8mb4;\n"
            f"grant all on *.* to grifo@'127.0.0.1' identified by '{PASSWORD}';\n"
        )
        options += [f"--socket={folder}/socket", f"--init-file={folder}/start.sql", "--default-time-zone=+09:00"]
        command = [program, *options, "--bind-address=127.0.0.1", f"--port={port}", "--skip-name-resolve"]
        with running(command, lambda: is_listening(port), folder, user):
            yield MariaDb(port)
