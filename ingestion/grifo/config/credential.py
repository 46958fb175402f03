"""How to sign in to cloud storage. The keys are checked by schemas/credential.yml."""

from msgspec import Struct


class Credential(Struct, frozen=True, omit_defaults=True):
    type: str
    tenant_id: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
