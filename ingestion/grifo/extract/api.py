"""Asks an API for one page: signs in, retries, and talks to no host but the configured one."""

import base64
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import Any
from urllib.parse import parse_qs, urljoin, urlsplit

import requests

from grifo.access.redaction import redact, remember
from grifo.access.secrets import resolve
from grifo.config.connection import Auth, SourceConnection
from grifo.config.credential import Credential
from grifo.config.schedule import RetryPolicy
from grifo.core.errors import GrifoError
from grifo.core.retry import retry
from grifo.extract.api_request import Request
from grifo.read.limits import past_limit

MAX_PAGE_BYTES = 256 * 2**20
MAX_REDIRECTS = 5

_PASSING = (408, 425, 429, 500, 502, 503, 504)
_REMEDIES = {401: "Check 'auth'.", 403: "Check 'auth' and its permissions.", 404: "Check 'base_url' and 'endpoint'."}


@dataclass(frozen=True)
class Page:
    url: str
    content: bytes
    next_link: str | None
    status: int
    headers: Mapping[str, str]


class ApiError(GrifoError):
    """`retry_after` is the pause in seconds that the API asked for."""

    def __init__(self, message: str, *, status: int = 0, detail: object = "", retry_after: float = 0) -> None:
        code = "sign_in_failed" if status in (401, 403) else "api_failed"
        super().__init__(message, code=code, detail=redact(detail)[:1000], transient=status in (0, *_PASSING))
        self.status, self.retry_after = status, retry_after


class Api:
    def __init__(self, connection: SourceConnection, credential: Credential | None, policy: RetryPolicy) -> None:
        self._credential, self._retry = credential, policy
        self._auth = connection.auth or Auth("none")
        self._timeout = connection.timeout.total_seconds()
        self._headers = {name: self.resolve(value) for name, value in connection.headers.items()}
        self._token, self._token_ends = "", 0.0
        self._session = requests.Session()
        # With no auth of its own, requests would add whatever ~/.netrc holds.
        self._session.auth = lambda request: request
        self.base_url = self.resolve(connection.base_url)

    def resolve(self, text: str | None) -> str:
        return resolve(text or "", self._credential)

    def close(self) -> None:
        self._session.close()

    def fetch(self, request: Request) -> Page:
        """Each page has all of the policy's attempts, so a long walk survives many brief failures."""

        def pause(attempt: int, error: GrifoError) -> float | None:
            asked = error.retry_after if isinstance(error, ApiError) else 0
            is_too_long = asked > self._retry.max_backoff.total_seconds()
            return None if is_too_long else max(self._retry.pause_after(attempt), asked)

        try:
            return retry(lambda _: self._follow(request), attempts=self._retry.max_attempts, pause=pause)
        except ApiError as error:
            error.transient = False
            raise

    def _follow(self, request: Request) -> Page:
        for _ in range(MAX_REDIRECTS + 1):
            if _origin(request.url) != _origin(self.base_url):
                message = (
                    "The API pointed to another host, which Grifo does not follow. If it has moved, set 'base_url'."
                )
                raise GrifoError(message, code="api_failed", detail=redact(request.url.partition("?")[0]))
            had_token = bool(self._token)
            reply, content = self._signed(request)
            if reply.status_code == 401 and had_token:
                self._token_ends = 0
                reply, content = self._signed(request)
            if not reply.is_redirect:
                _check(reply, content, "The API")
                return Page(
                    reply.url, content, reply.links.get("next", {}).get("url"), reply.status_code, reply.headers
                )
            url = urljoin(reply.url, reply.headers["Location"])
            # 303 says that the result is to be fetched from there, where the others ask for the same request again.
            request = Request(url, {}) if reply.status_code == 303 else request.to(url)
        raise GrifoError("The API redirects without end. Check 'base_url' and 'endpoint'.", code="api_failed")

    def _signed(self, request: Request) -> tuple[requests.Response, bytes]:
        url, params = request.url, request.params
        auth, headers = self._auth, {"Accept": "application/json", **self._headers}
        if auth.parameter:
            if auth.parameter not in parse_qs(urlsplit(url).query):
                params = {**params, auth.parameter: self.resolve(auth.key)}
        elif auth.type == "api_key":
            headers[auth.header or "X-API-Key"] = self.resolve(auth.key)
        elif auth.type == "basic":
            headers |= _basic(self.resolve(auth.username), self.resolve(auth.password))
        elif auth.type != "none":
            headers["Authorization"] = f"Bearer {self.resolve(auth.token) or self._oauth_token()}"
        return self._send(request.method, url, params=params, headers=headers, json=request.body)

    def _oauth_token(self) -> str:
        if time.monotonic() < self._token_ends:
            return self._token
        auth, url = self._auth, self.resolve(self._auth.token_url)
        client = {"client_id": self.resolve(auth.client_id), "client_secret": self.resolve(auth.client_secret)}
        form = {"grant_type": "client_credentials", "scope": self.resolve(auth.scope) or None}
        form["audience"] = self.resolve(auth.audience) or None
        reply, content = self._send("POST", url, data=form | client)
        # The standard allows the client's secret in the form or in a header, and some servers take only one.
        if reply.status_code in (400, 401):
            reply, content = self._send("POST", url, data=form, headers=_basic(*client.values()))
        _check(reply, content, "The 'token_url'")
        try:
            grant = json.loads(content)
            self._token = remember(grant["access_token"])
            self._token_ends = time.monotonic() + 0.9 * float(grant.get("expires_in") or 3600)
        except (ValueError, LookupError, TypeError):
            raise GrifoError("The 'token_url' gave no access token. Check it.", code="sign_in_failed") from None
        return self._token

    def _send(self, method: str, url: str, **request: Any) -> tuple[requests.Response, bytes]:
        content = bytearray()
        try:
            options = {"timeout": self._timeout, "allow_redirects": False, "stream": True, **request}
            with self._session.request(method, url, **options) as reply:
                for chunk in reply.iter_content(2**20):
                    content += chunk
                    if len(content) > MAX_PAGE_BYTES:
                        raise past_limit(f"A page is over {MAX_PAGE_BYTES >> 20} MB", "Set 'pagination'.", "")
        except requests.exceptions.SSLError as error:
            message = "The API's certificate is not trusted. For a private authority, set REQUESTS_CA_BUNDLE."
            raise GrifoError(message, code="api_failed", detail=redact(error)) from None
        except ValueError as error:
            message = "The API's address, or a header, is malformed. Check 'base_url', 'auth' and 'headers'."
            raise GrifoError(message, code="bad_connection", detail=redact(error)) from None
        except requests.RequestException as error:
            cause = "did not answer within the 'timeout'" if "timed out" in str(error) else "could not be reached"
            raise ApiError(
                f"The API {cause}. Nothing landed; check 'base_url' and the network.", detail=error
            ) from None
        return reply, bytes(content)


def _check(reply: requests.Response, content: bytes, who: str) -> None:
    status = reply.status_code
    if 200 <= status < 300:
        return
    pause = _retry_after(reply.headers.get("Retry-After", ""))
    remedy = _REMEDIES.get(status, "Try again later." if status in _PASSING else "Check 'params' and 'pagination'.")
    if pause:
        remedy = f"It asked for a pause of {pause:,.0f} s; to wait it out, raise the 'retry_policy'."
    message = f"{who} answered {status} {responses.get(status, 'Error')}. Nothing landed. {remedy}"
    raise ApiError(message, status=status, detail=content[: 2**16].decode(errors="replace"), retry_after=pause)


def _retry_after(text: str) -> float:
    """Seconds, or the time at which to come back."""
    try:
        return (
            float(text)
            if text.replace(".", "", 1).isdigit()
            else max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
        )
    except ValueError:
        return 0


def _basic(username: str, password: str) -> dict[str, str]:
    return {"Authorization": f"Basic {remember(base64.b64encode(f'{username}:{password}'.encode()).decode())}"}


def _origin(url: str) -> tuple[str, str]:
    """Read off the text, because parsers disagree about the host of an address with a backslash or an @."""
    scheme, _, rest = url.lower().partition("://")
    return scheme, re.split("[/?#]", rest)[0].removesuffix(":443" if scheme == "https" else ":80")
