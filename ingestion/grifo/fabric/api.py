"""The REST API of one Fabric workspace.

Addresses are built from ids and never taken from a reply, so a token goes only to the host that was configured.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from grifo.access.entra import entra_token
from grifo.access.redaction import redact
from grifo.config.environment import PROJECT_FILE, Environment
from grifo.core.errors import GrifoError, UsageError, did_you_mean
from grifo.core.retry import retry

Json = dict[str, Any]

FABRIC_SCOPE = "https://api.fabric.microsoft.com/.default"
POWER_BI_SCOPE = "https://analysis.windows.net/powerbi/api/.default"

ATTEMPTS = 4
SHORTEST_PAUSE, USUAL_PAUSE, LONGEST_PAUSE = 1.0, 5.0, 300.0
OPERATION_SECONDS = 20 * 60

_KINDS = {
    "lakehouses": "lakehouse",
    "warehouses": "Warehouse",
    "semanticModels": "semantic model",
    "kqlDatabases": "KQL database",
    "dataPipelines": "pipeline",
    "notebooks": "notebook",
}
_REMEDIES = {
    401: "Check the 'credential', and that the tenant lets service principals call Fabric's APIs.",
    403: "Give this identity the Contributor role in the workspace.",
    404: "Check 'workspace_id' in grifo.yml, and that the item still exists.",
    429: "The capacity or the API is throttled. Run again later.",
}


class NoAnswerError(GrifoError):
    """The request may or may not have been carried out."""

    def __init__(self, cause: str, detail: str = "") -> None:
        message = f"{cause} Check the network and Fabric's status page, and run again."
        super().__init__(message, code="fabric_unreachable", detail=detail, transient=True)


class Api:
    def __init__(self, environment: Environment) -> None:
        if not environment.fabric:
            message = f"This needs a 'fabric' block with a 'workspace_id' in the environment '{environment.name}'."
            raise UsageError(message, code="no_fabric", place=PROJECT_FILE)
        self.settings = environment.fabric
        self.workspace = f"/v1/workspaces/{self.settings.workspace_id}"
        self._credential = environment.credential
        self._listed: dict[str, list[Json]] = {}

    def get(self, path: str, **query: str) -> requests.Response:
        return self._send("GET", path, params=query)

    def post(self, path: str, body: Json | None = None, *, seconds: float = 120) -> requests.Response:
        """Sent again only after a 429, which says that nothing was done."""
        return self._send("POST", path, seconds, json=body)

    def listing(self, path: str) -> Iterator[Json]:
        page = body_of(self.get(path))
        yield from page.get("value", [])
        while token := page.get("continuationToken"):
            page = body_of(self.get(f"{path}?continuationToken={quote(token, safe='%')}"))
            yield from page.get("value", [])

    def item(self, kind: str, name_or_id: str) -> Json:
        """`kind` is a collection of the API, such as `warehouses`."""
        if kind not in self._listed:
            self._listed[kind] = list(self.listing(f"{self.workspace}/{kind}"))
        for item in self._listed[kind]:
            if name_or_id == item["displayName"] or name_or_id.lower() == item["id"].lower():
                return item
        hint = did_you_mean(name_or_id, (item["displayName"] for item in self._listed[kind]))
        message = f"The workspace has no {_KINDS[kind]} '{name_or_id}'. Create it, or correct the name.{hint}"
        raise GrifoError(message, code="fabric_item_missing")

    def result_of(self, reply: requests.Response, what: str) -> Json:
        """The result of a call that answers at once, or with a long-running operation."""
        if reply.status_code != 202:
            return body_of(reply)
        operation = f"/v1/operations/{reply.headers.get('x-ms-operation-id') or created_id(reply)}"
        for state in self.poll(operation, reply, time.monotonic() + OPERATION_SECONDS):
            if state.get("status") == "Succeeded":
                return body_of(self.get(f"{operation}/result"))
            if state.get("status") == "Failed":
                message = f"{what} failed{with_code(state.get('error'))}. Run again; `grifo doctor` checks the setup."
                raise GrifoError(message, code="fabric_operation_failed", detail=redact(state), transient=True)
        raise GrifoError(f"{what} did not end in {OPERATION_SECONDS // 60} minutes. Run again later.", code="timeout")

    def poll(self, path: str, started: requests.Response, deadline: float) -> Iterator[Json]:
        """Yields the operation's state until the deadline. The operation outlasts an outage, so polling goes on."""
        reply = started
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(pause_after(reply), left))
            try:
                reply = self.get(path)
                state = body_of(reply)
            except GrifoError as error:
                if not error.transient:
                    raise
            else:
                yield state

    def _send(self, method: str, path: str, seconds: float = 120, **content: Any) -> requests.Response:
        is_power_bi = path.startswith("/v1.0/")
        host = self.settings.endpoint or f"https://api.{'powerbi' if is_power_bi else 'fabric.microsoft'}.com"
        replies: list[requests.Response] = []

        def send(_: int) -> requests.Response:
            token = entra_token(self._credential, POWER_BI_SCOPE if is_power_bi else FABRIC_SCOPE)
            try:
                reply = requests.request(
                    method,
                    host.rstrip("/") + path,
                    headers={"Authorization": f"Bearer {token}"},
                    timeout=(30, seconds),
                    allow_redirects=False,
                    **content,
                )
            except requests.RequestException as error:
                raise NoAnswerError("Fabric could not be reached.", redact(error)) from None
            if reply.status_code < 300:
                return reply
            if reply.status_code == 429 or (method == "GET" and reply.status_code >= 500):
                replies.append(reply)
            raise _refusal(reply)

        # Only a call that Fabric turned away, or that changes nothing, is safe to send again.
        return retry(send, attempts=ATTEMPTS, pause=lambda *_: pause_after(replies.pop()) if replies else None)


def body_of(reply: requests.Response) -> Json:
    with suppress(ValueError):
        if isinstance(body := reply.json(), dict):
            return body
    raise NoAnswerError("The answer was not Fabric's: a proxy may be in the way.")


def created_id(reply: requests.Response) -> str:
    """The id at the end of a 202's Location."""
    if found := re.search(r"/([\w-]+)$", urlsplit(reply.headers.get("Location", "")).path):
        return found[1]
    raise NoAnswerError("Fabric accepted a request, and did not say where to follow it.")


def pause_after(reply: requests.Response) -> float:
    asked = reply.headers.get("Retry-After", "")
    return min(max(float(asked) if asked.isdecimal() else USUAL_PAUSE, SHORTEST_PAUSE), LONGEST_PAUSE)


def with_code(error: object) -> str:
    """Only the code of Fabric's error goes in a message, because its text can quote a row."""
    code = error.get("errorCode") or error.get("code") if isinstance(error, dict) else None
    return f" ({code})" if re.fullmatch(r"[\w.]{1,80}", str(code or "")) else ""


def _refusal(reply: requests.Response) -> GrifoError:
    status, error = reply.status_code, {}
    with suppress(NoAnswerError):
        error = body_of(reply)
    cause = f"Fabric answered {status}{with_code(error) or with_code(error.get('error'))}."
    if status >= 500:
        return NoAnswerError(cause, redact(reply.text))
    remedy = _REMEDIES.get(status, "`grifo doctor` checks the setup.")
    return GrifoError(f"{cause} {remedy}", code="fabric_refused", detail=redact(reply.text), transient=status == 429)
