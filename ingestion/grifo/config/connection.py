"""How to reach a database or an API. The keys are checked by schemas/connection.yml."""

from msgspec import Struct

from grifo.config.credential import Credential


class Auth(Struct, frozen=True, omit_defaults=True):
    type: str
    token: str | None = None
    username: str | None = None
    password: str | None = None


class Pagination(Struct, frozen=True, omit_defaults=True):
    type: str


class SourceConnection(Struct, frozen=True, omit_defaults=True):
    url: str | None = None
    odbc: str | None = None
    base_url: str | None = None
    auth: Auth | None = None
    credential: Credential | None = None
