"""Streams the activity log to a KQL database as it happens. The control table stays the record: this is a copy."""

import io
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec

from grifo.access.entra import entra_token
from grifo.access.redaction import redact
from grifo.config.environment import Environment
from grifo.core.errors import GrifoError, UsageError
from grifo.core.observer import Observer
from grifo.core.wording import counted
from grifo.fabric.api import Api
from grifo.lake.control import Row
from grifo.lake.tables import METADATA_TABLES

TABLE = "activity_log"
KUSTO_SCOPE = "https://kusto.kusto.windows.net/.default"

SEND_EVERY_SECONDS = 2.0
LAST_SEND_SECONDS = 15.0
# A row is well under 2 kB, and a streaming request may have 4 MB.
ROWS_PER_REQUEST = 1000

_KQL_TYPES = {"integer": "long", "float": "real", "timestamp": "datetime", "date": "datetime"}


@contextmanager
def streaming(environment: Environment, observer: Observer, warn: Callable[[str], None]) -> Iterator[Observer]:
    """Whatever the Eventhouse does, the run neither fails nor waits more than LAST_SEND_SECONDS."""
    sink = _Sink(environment, observer)
    sender = threading.Thread(target=sink.send_until_ended, daemon=True)
    sender.start()
    try:
        yield sink
    finally:
        sink.ended.set()
        sender.join(LAST_SEND_SECONDS)
        if sink.unsent:
            lost = counted(len(sink.unsent), "row")
            warn(f"{lost} did not reach the Eventhouse; control.activity_log has them all. {sink.cause}")


def create_table(environment: Environment) -> None:
    """Safe to repeat, and adds the columns of a later release."""
    columns = METADATA_TABLES["control.activity_log"]
    declared = ", ".join(f"['{name}']: {_KQL_TYPES.get(kind, kind)}" for name, kind in columns.items())
    mapping = json.dumps([{"column": name, "Properties": {"Path": f"$.{name}"}} for name in columns])
    with _kusto_errors():
        from azure.kusto.data import KustoClient

        address, database = _connection(environment)
        with KustoClient(address) as client:
            client.execute_mgmt(database, f".create-merge table {TABLE} ({declared})")
            client.execute_mgmt(database, f".create-or-alter table {TABLE} ingestion json mapping 'grifo' '{mapping}'")
            client.execute_mgmt(database, f".alter table {TABLE} policy streamingingestion enable")


class _Sink(Observer):
    def __init__(self, environment: Environment, observer: Observer) -> None:
        self._environment, self._observer = environment, observer
        self._client: Any = None
        self.unsent: list[Row] = []
        self.ended = threading.Event()
        self.cause = "It did not answer in time."

    def step(self, text: str) -> None:
        self._observer.step(text)

    def attempt(self, row: Row) -> None:
        self._observer.attempt(row)
        self.unsent.append(row)

    def send_until_ended(self) -> None:
        pause, is_last = SEND_EVERY_SECONDS, False
        while not is_last:
            is_last = self.ended.wait(pause)
            try:
                while rows := list(islice(self.unsent, ROWS_PER_REQUEST)):
                    self._send(rows)
                    del self.unsent[: len(rows)]
                pause = SEND_EVERY_SECONDS
            except GrifoError as error:
                self.cause, pause = error.message, pause * 2

    def _send(self, rows: list[Row]) -> None:
        with _kusto_errors():
            from azure.kusto.data.data_format import DataFormat
            from azure.kusto.ingest import IngestionProperties, KustoStreamingIngestClient

            if not self._client:
                address, database = _connection(self._environment)
                self._target = IngestionProperties(
                    database, TABLE, DataFormat.MULTIJSON, ingestion_mapping_reference="grifo"
                )
                self._client = KustoStreamingIngestClient(address, auto_correct_endpoint=False)
            self._client.ingest_from_stream(io.BytesIO(msgspec.json.Encoder().encode_lines(rows)), self._target)


def _connection(environment: Environment) -> tuple[Any, str]:
    from azure.kusto.data import KustoConnectionStringBuilder

    api = Api(environment)
    database = api.item("kqlDatabases", api.settings.kql_database or "")
    address = KustoConnectionStringBuilder.with_token_provider(
        database["properties"]["queryServiceUri"], lambda: entra_token(environment.credential, KUSTO_SCOPE)
    )
    return address, database["displayName"]


@contextmanager
def _kusto_errors() -> Iterator[None]:
    try:
        yield
    except GrifoError:
        raise
    except ImportError:
        raise UsageError("An Eventhouse needs an extra: pip install 'grifo[eventhouse]'.") from None
    except Exception as error:  # Kusto's client lets through what its HTTP library raises.
        message = (
            f"The Eventhouse failed with {type(error).__name__}. "
            "Check that this identity may write to it; `grifo doctor` creates the table."
        )
        raise GrifoError(message, code="eventhouse_failed", detail=redact(error)) from None
