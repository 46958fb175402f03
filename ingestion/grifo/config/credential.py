"""How to sign in to a cloud."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from msgspec import Struct

from grifo.config.schema import Address, Secret, choice
from grifo.config.yaml_text import KeyPath

Faults = Iterator[tuple[KeyPath, str]]
Keys = Mapping[str, tuple[str, str]]

ENTRA_TYPES = ("service_principal", "azure_cli", "notebook", "managed_identity")
AZURE_TYPES = (*ENTRA_TYPES, "account_key", "sas")
AZURE_URL = re.compile(
    r"abfss://(?P<container>[^@/]+)@(?P<account>[\w-]+)\.(?:dfs|blob)\.(?P<cloud>[\w.-]+)(?P<path>/.*)?"
)
S3_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/[\w./=-]*)?", re.ASCII)

_KEYS: Keys = {
    "service_principal": ("tenant_id client_id client_secret", "endpoint"),
    "azure_cli": ("", "tenant_id endpoint"),
    "notebook": ("", "endpoint"),
    "managed_identity": ("", "client_id endpoint"),
    "account_key": ("account_key", "endpoint"),
    "sas": ("token", "endpoint"),
    "access_key": ("access_key_id secret_access_key", "token region endpoint"),
}


class Credential(Struct, frozen=True, omit_defaults=True):
    """Any value may be a reference. `endpoint` replaces the storage address that a URL implies."""

    type: Annotated[str, choice(_KEYS)]
    tenant_id: str | None = None
    client_id: str | None = None
    client_secret: Secret | None = None
    account_key: Secret | None = None
    token: Secret | None = None
    access_key_id: str | None = None
    secret_access_key: Secret | None = None
    region: str | None = None
    endpoint: Address | None = None


def credential_faults(credential: Credential | None) -> Faults:
    return typed_block_faults("credential", credential, _KEYS)


def typed_block_faults(name: str, block: Struct | None, keys: Keys) -> Faults:
    """`keys` has, for each `type` of the block, the keys that it needs and those that it may have."""
    if block is None:
        return
    given = {key: value for key in block.__struct_fields__ if (value := getattr(block, key)) is not None}
    kind = given.pop("type")
    needed, optional = map(str.split, keys[kind])
    for key in needed:
        if key not in given:
            yield (name, key), f"'type: {kind}' needs '{key}'. Add it."
    for key in given.keys() - {*needed, *optional}:
        yield (name, key), f"'{key}' means nothing with 'type: {kind}'. Remove it."
