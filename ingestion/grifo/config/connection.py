"""How to reach a database, an API or a broker."""

from datetime import timedelta
from typing import Annotated, Literal

from msgspec import Struct

from grifo.config.credential import Credential, Keys
from grifo.config.schema import Address, Positive, Secret, choice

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
    type: Annotated[str, choice(AUTH_KEYS)]
    token: Secret | None = None
    key: Secret | None = None
    header: str | None = None
    parameter: str | None = None
    username: str | None = None
    password: Secret | None = None
    token_url: Address | None = None
    client_id: str | None = None
    client_secret: Secret | None = None
    scope: str | None = None
    audience: str | None = None


class Pagination(Struct, frozen=True, omit_defaults=True):
    """`parameter` carries the page's number, offset or token. `path` is where a page names the next one.

    `ignore` are fields of the answer that only look like an error, a total or a sign of more pages.
    """

    type: Annotated[str, choice(PAGINATION_KEYS)]
    parameter: str | None = None
    path: str | None = None
    start: int | None = None
    size: Positive | None = None
    size_parameter: str | None = None
    max_pages: Positive = 10_000
    ignore: tuple[str, ...] | None = None


class SourceConnection(Struct, frozen=True, omit_defaults=True):
    url: Address | None = None
    odbc: Address | None = None
    accept_row_security: bool = False
    base_url: Address | None = None
    auth: Auth | None = None
    headers: dict[str, str] = {}
    timeout: timedelta = timedelta(seconds=60)
    credential: Credential | None = None
    max_loads: Positive | None = None
    bootstrap_servers: Address | None = None
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    sasl_username: str | None = None
    sasl_password: Secret | None = None
    ssl_ca_pem: str | None = None
    consumer_group: str | None = None
