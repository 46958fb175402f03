"""Resolves ${NAME} and ${keyvault:VAULT/SECRET}."""

import os
import re
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from msgspec import structs

from grifo.access.entra import entra_token
from grifo.access.redaction import redact, remember
from grifo.access.variables import variable
from grifo.config.credential import Credential
from grifo.config.scalars import REFERENCE
from grifo.core.errors import GrifoError

VAULT_CACHE_SECONDS = 300

_from_vault: dict[str, tuple[float, str]] = {}


def resolve(text: str, credential: Credential | None = None, escape: Callable[[str], str] = str) -> str:
    """`text` with each reference replaced. `credential` is the environment's, which opens Key Vault."""
    return REFERENCE.sub(lambda found: remember(escape(remember(_look_up(found[1].strip(), credential)))), text)


def resolve_credential(credential: Credential, vault_credential: Credential | None = None) -> Credential:
    given = structs.asdict(credential).items()
    return Credential(**{key: resolve(value, vault_credential) for key, value in given if value})


def _look_up(name: str, credential: Credential | None) -> str:
    # An executor has in its variables what the driver read from Key Vault.
    if name.startswith("keyvault:") and name not in os.environ:
        if name not in _from_vault or time.monotonic() - _from_vault[name][0] > VAULT_CACHE_SECONDS:
            _from_vault[name] = time.monotonic(), _read_vault(name.removeprefix("keyvault:"), credential)
        return _from_vault[name][1]
    return variable(name)


def _read_vault(name: str, credential: Credential | None) -> str:
    """`name` is VAULT/SECRET, or the secret's whole URL."""
    import requests

    url = re.sub(r"^([A-Za-z0-9-]+)/([A-Za-z0-9-]+)$", r"https://\1.vault.azure.net/secrets/\2", name)
    if not url.startswith("https://"):
        raise GrifoError("Write a Key Vault reference as ${keyvault:VAULT/SECRET}.", code="missing_secret")
    cloud = re.search(r"\.(vault\.[a-z.]+)$", urlsplit(url).hostname or "")
    token = entra_token(credential, f"https://{cloud[1] if cloud else 'vault.azure.net'}/.default")
    try:
        headers = {"Authorization": f"Bearer {token}"}
        reply = requests.get(url, {"api-version": "7.4"}, headers=headers, timeout=30, allow_redirects=False)
        if reply.status_code == 200:
            return str(reply.json()["value"])
    except requests.RequestException as error:
        message = f"Key Vault could not be reached for {name}. Check the vault's name and its firewall."
        raise GrifoError(message, code="missing_secret", detail=redact(error), transient=True) from None
    raise GrifoError(
        f"Key Vault answered {reply.status_code} for {name}. "
        "Check the secret's name, and that the credential has the role Key Vault Secrets User.",
        code="missing_secret",
        transient=reply.status_code == 429 or reply.status_code >= 500,
    )
