"""Resolves ${NAME} and ${keyvault:VAULT/SECRET}, and keeps what they stand for out of other people's messages."""

import os
import re
import time
from collections.abc import Callable
from urllib.parse import quote, quote_plus, unquote, urlsplit

from msgspec import structs

from grifo.config.credential import Credential
from grifo.config.scalars import REFERENCE
from grifo.core.errors import GrifoError

VAULT_CACHE_SECONDS = 300
# Hiding a shorter text, such as a port, would hide the message around it too.
_SHORTEST_SECRET = 4
_PASSWORDS = re.compile(r"://[^/:]*:(.+)@|(?:pwd|password|sig)\s*=\s*(\{.*\}|[^;&]+)", re.IGNORECASE)

_known: set[str] = set()
_from_vault: dict[str, tuple[float, str]] = {}


def resolve(text: str, credential: Credential | None = None, escape: Callable[[str], str] = str) -> str:
    """`text` with each reference replaced. `credential` is the environment's, which opens Key Vault."""
    return REFERENCE.sub(lambda found: remember(escape(remember(_look_up(found[1].strip(), credential)))), text)


def resolve_credential(credential: Credential, vault_credential: Credential | None = None) -> Credential:
    given = structs.asdict(credential).items()
    return Credential(**{key: resolve(value, vault_credential) for key, value in given if value})


def remember(secret: str) -> str:
    """Has `redact` hide this text from now on, and the password inside it, if it is an address."""
    passwords = [in_url or in_pairs for in_url, in_pairs in _PASSWORDS.findall(secret)]
    # A driver that misreads an address quotes the pieces into which it cut the password.
    pieces = [piece for password in passwords for piece in re.split("[@/:?#%;{} ]", password)]
    for text in (secret, *passwords, *pieces):
        spellings = (text, quote(text, safe=""), quote_plus(text), unquote(text), repr(text)[1:-1])
        _known.update(spelling for spelling in spellings if len(spelling) >= _SHORTEST_SECRET)
    return secret


def redact(text: object) -> str:
    """For any text that came from a driver, a server or a library."""
    redacted = str(text)
    for secret in sorted(_known.copy(), key=len, reverse=True):
        redacted = redacted.replace(secret, "***")
    return redacted


def _look_up(name: str, credential: Credential | None) -> str:
    if name.startswith("keyvault:"):
        if name not in _from_vault or time.monotonic() - _from_vault[name][0] > VAULT_CACHE_SECONDS:
            _from_vault[name] = time.monotonic(), _read_vault(name.removeprefix("keyvault:"), credential)
        return _from_vault[name][1]
    # A secret that was read from a file often ends with that file's line end.
    if value := os.environ.get(name, "").rstrip("\r\n"):
        return value
    raise GrifoError(f"The environment variable {name} is not set. Set it, and run again.", code="missing_secret")


def _read_vault(name: str, credential: Credential | None) -> str:
    """`name` is VAULT/SECRET, or the secret's whole URL."""
    import requests

    from grifo.access.entra import entra_token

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
