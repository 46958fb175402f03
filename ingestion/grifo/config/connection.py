"""How to reach a database or an API. The keys are checked by schemas/connection.yml."""

from datetime import timedelta

from msgspec import Struct

from grifo.config.credential import Credential, Keys

AUTH_KEYS: Keys = {
    "bearer": ("token", ""),
    "api_key": ("key", "header parameter"),
    "basic": ("username", "password"),
    "oauth2": ("token_url client_id client_secret", "scope audience"),
}
PAGINATION_KEYS: Keys = {
    "page": ("", "parameter start size size_parameter max_pages ignore"),
    "offset": ("", "parameter start size size_parameter max_pages ignore"),
    "cursor": ("", "parameter path size size_parameter max_pages ignore"),
    "next_url": ("", "path size size_parameter max_pages ignore"),
    "link_header": ("", "size size_parameter max_pages ignore"),
    "last_record": ("parameter path", "size size_parameter max_pages ignore"),
    "none": ("", "max_pages ignore"),
}


class Auth(Struct, frozen=True, omit_defaults=True):
    type: str
    token: str | None = None
    key: str | None = None
    header: str | None = None
    parameter: str | None = None
    username: str | None = None
    password: str | None = None
    token_url: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None
    audience: str | None = None


class Pagination(Struct, frozen=True, omit_defaults=True):
    """`parameter` carries the page's number, offset or token. `path` is where a page names the next one.

    `ignore` are fields of the answer that only look like an error, a total or a sign of more pages.
    """

    type: str
    parameter: str | None = None
    path: str | None = None
    start: int | None = None
    size: int | None = None
    size_parameter: str | None = None
    max_pages: int = 10_000
    ignore: tuple[str, ...] | None = None


class SourceConnection(Struct, frozen=True, omit_defaults=True):
    url: str | None = None
    odbc: str | None = None
    base_url: str | None = None
    auth: Auth | None = None
    headers: dict[str, str] = {}
    timeout: timedelta = timedelta(seconds=60)
    credential: Credential | None = None
