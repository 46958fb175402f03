"""Sends a run's loads to where `lineage` says, within a fixed time. Nothing that goes wrong here fails the run."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import closing
from itertools import takewhile
from typing import TYPE_CHECKING

import requests

from grifo.access.secrets import resolve
from grifo.config.environment import Lineage
from grifo.core.errors import GrifoError
from grifo.core.wording import counted
from grifo.run.run import Run

# The client is an extra.
if TYPE_CHECKING:
    from openlineage.client.event_v2 import RunEvent
    from openlineage.client.transport import Transport

ANSWER_SECONDS = 5.0
ALL_SECONDS = 15.0

_ENDPOINT = "api/v1/lineage"
# An event that arrives twice does no harm: it names its run.
_RETRIES = {
    "total": 3,
    "backoff_factor": 0.25,
    "status_forcelist": [408, 429, 500, 502, 503, 504],
    "allowed_methods": ["POST"],
    "raise_on_status": False,
}
# These answers are about one event, so the others are still sent.
_BAD_EVENT = (400, 413, 422)


def send_lineage(run: Run, settings: Lineage) -> list[str]:
    """Returns what went wrong, for a person."""
    try:
        from grifo.standards.lineage_events import run_events

        events = run_events(run, settings.namespace)
    except ModuleNotFoundError:
        return ["No lineage was sent, since its client is not installed. Run `pip install 'grifo[lineage]'`."]
    except Exception as error:
        return [f"No lineage was sent. {_cause(error)}"]
    sender = _Sender(run, settings, events)
    # A timeout bounds each read of a socket, and not a collector that answers byte by byte.
    sender.start()
    sender.join(ALL_SECONDS)
    sender.is_given_up = True
    unsent = len(events) - sender.sent
    return (
        [f"Lineage: {counted(unsent, 'event')} of {len(events):,} could not be sent. {sender.cause}"] if unsent else []
    )


class _Sender(threading.Thread):
    def __init__(self, run: Run, settings: Lineage, events: Sequence[RunEvent]) -> None:
        super().__init__(daemon=True)
        self._project, self._settings, self._events = run.project, settings, events
        self.sent, self.is_given_up = 0, False
        self.cause = f"The collector took more than {ALL_SECONDS:.0f} seconds."

    def run(self) -> None:
        try:
            with closing(self._transport()) as transport:
                for event in takewhile(lambda _: not self.is_given_up, self._events):
                    self._emit(transport, event)
        except Exception as error:
            self.cause = _cause(error)

    def _emit(self, transport: Transport, event: RunEvent) -> None:
        try:
            transport.emit(event)
            self.sent += 1
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code not in _BAD_EVENT:
                raise
            self.cause = _cause(error)

    def _transport(self) -> Transport:
        """Not OpenLineageClient, which would add the transports and facets of openlineage.yml and of variables."""
        from openlineage.client.transport.file import FileConfig, FileTransport
        from openlineage.client.transport.http import HttpConfig, HttpTransport

        settings, credential = self._settings, self._project.environment.credential
        if settings.file:
            file = self._project.root / settings.file
            file.parent.mkdir(parents=True, exist_ok=True)
            return FileTransport(FileConfig(log_file_path=str(file), append=True))
        session = requests.Session()
        # `auth` keeps .netrc from adding a header.
        session.max_redirects, session.auth = 0, lambda request: request
        config = HttpConfig(
            url=resolve(settings.url or "", credential).rstrip("/").removesuffix(f"/{_ENDPOINT}") + "/",
            endpoint=_ENDPOINT,
            timeout=ANSWER_SECONDS,
            session=session,
            retry=_RETRIES,
            custom_headers={"Authorization": f"Bearer {resolve(settings.token, credential)}"} if settings.token else {},
        )
        return HttpTransport(config)


def _cause(error: Exception) -> str:
    """A library's own text has the address, which may be a secret."""
    if isinstance(error, GrifoError):
        return error.message
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"The collector answered {error.response.status_code}. Check 'lineage' in grifo.yml."
    return f"The cause is a {type(error.__cause__ or error).__name__}. Check 'lineage' in grifo.yml."
