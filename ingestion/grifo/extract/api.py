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
from urllib.parse import parse_qs, quote_plus, urljoin, urlsplit

import requests

from grifo.access.redaction import redact, remember
from grifo.access.secrets import resolve
from grifo.config.connection import Auth, SourceConnection
from grifo.config.credential import Credential
from grifo.config.schedule import RetryPolicy
from grifo.core.errors import GrifoError
from grifo.core.retry import retry
from grifo.extract.api_request import Request
from grifo.extract.echoes import Echoes
from grifo.read.limits import past_limit

MAX_PAGE_BYTES = 256 * 2**20
MAX_REDIRECTS = 5

_PASSING = (408, 425, 429, 500, 502, 503, 504)
_REMEDIES = {401: "Check 'auth'.", 403: "Check 'auth' and its permissions.", 404: "Check 'base_url' and 'endpoint'."}
_OAUTH_REMEDIES = {
    "invalid_scope": "It does not grant this client that scope (invalid_scope). Correct 'scope' in 'auth'.",
    "invalid_target": "It does not know that audience (invalid_target). Correct 'audience' in 'auth'.",
    "unsupported_grant_type": "It does not take client credentials (unsupported_grant_type). Check 'token_url'.",
}


@dataclass(frozen=True)
class Page:
    url: str
    content: bytes
    next_link: str | None
    status: int
    headers: Mapping[str, str]


class ApiError(GrifoError):
    """`retry_after` is the pause in seconds that the API asked for, if it did."""

    def __init__(self, message: str, *, status: int = 0, detail: object = "", retry_after: float | None = None) -> None:
        can_pass = status in (0, *_PASSING) or retry_after is not None
        code = "sign_in_failed" if status in (401, 403) and not can_pass else "api_failed"
        super().__init__(message, code=code, detail=redact(detail)[:1000], transient=can_pass)
        self.status, self.retry_after = status, retry_after


class Api:
    def __init__(self, connection: SourceConnection, credential: Credential | None, policy: RetryPolicy) -> None:
        self._credential, self._retry = credential, policy
        self._auth = connection.auth or Auth("none")
        self._timeout = connection.timeout.total_seconds()
        self._headers = {name: self.resolve(value) for name, value in connection.headers.items()}
        self._token, self._token_ends = "", 0.0
        self.echoes = Echoes()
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
            asked = (error.retry_after or 0) if isinstance(error, ApiError) else 0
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
            if reply.status_code in (401, 403) and had_token and _asked_pause(reply) is None:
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
        name, secret = "Authorization", ""
        if auth.parameter:
            name, secret = auth.parameter, self.resolve(auth.key)
            if name not in parse_qs(urlsplit(url).query):
                params = {**params, name: secret}
        elif auth.type == "api_key":
            name = auth.header or "X-API-Key"
            headers[name] = secret = self.resolve(auth.key)
        elif auth.type == "basic":
            secret = _basic(self.resolve(auth.username), password := self.resolve(auth.password))
            headers[name] = f"Basic {secret}"
            self.echoes.add("password", password)
        elif auth.type != "none":
            secret = self.resolve(auth.token) or self._oauth_token()
            headers[name] = f"Bearer {secret}"
        self.echoes.add(name, secret)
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
        # In the header it is form-encoded (RFC 6749, 2.3.1), which not every server undoes.
        for basic in dict.fromkeys((_basic(*map(quote_plus, client.values())), _basic(*client.values()))):
            if reply.status_code in (400, 401) and not _oauth_remedy(content):
                reply, content = self._send("POST", url, data=form, headers={"Authorization": f"Basic {basic}"})
        remedy = _oauth_remedy(content) or "Check 'token_url', 'client_id' and 'client_secret' in 'auth'."
        _check(reply, content, "The 'token_url'", remedy)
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


def _check(reply: requests.Response, content: bytes, who: str, remedy: str = "") -> None:
    status = reply.status_code
    if 200 <= status < 300:
        return
    pause = _asked_pause(reply)
    remedy = remedy or _REMEDIES.get(status, "Check 'params' and 'pagination'.")
    if status in _PASSING or pause is not None:
        remedy = "Try again later."
    if pause:
        remedy = f"It asked for a pause of {pause:,.0f} s; to wait it out, raise the 'retry_policy'."
    message = f"{who} answered {status} {responses.get(status, 'Error')}. Nothing landed. {remedy}"
    raise ApiError(message, status=status, detail=content[: 2**16].decode(errors="replace"), retry_after=pause)


def _oauth_remedy(content: bytes) -> str | None:
    return next((remedy for code, remedy in _OAUTH_REMEDIES.items() if code.encode() in content), None)


def _asked_pause(reply: requests.Response) -> float | None:
    """Some APIs answer 403 at their rate limit. They tell when it resets in every answer, a true refusal included."""
    if reply.status_code not in (403, *_PASSING):
        return None
    headers = {re.sub("^x-|-", "", name.lower()): value for name, value in reply.headers.items()}
    is_spent = reply.status_code in (403, 429) and not headers.get("ratelimitremaining", "").strip("0.")
    text = headers.get("retryafter") or (headers.get("ratelimitreset", "") if is_spent else "")
    try:
        number = float(text) if text.replace(".", "", 1).isdigit() else parsedate_to_datetime(text).timestamp()
    except ValueError:
        return None
    # A length in seconds, or a time in seconds or milliseconds since 1970.
    return number if number < 1e9 else max((number if number < 1e12 else number / 1000) - time.time(), 0)


def _basic(username: str, password: str) -> str:
    return remember(base64.b64encode(f"{username}:{password}".encode()).decode())


def _origin(url: str) -> tuple[str, str]:
    """Read off the text, because parsers disagree about the host of an address with a backslash or an @."""
    scheme, _, rest = url.lower().partition("://")
    return scheme, re.split("[/?#]", rest)[0].removesuffix(":443" if scheme == "https" else ":80")
