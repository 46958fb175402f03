"""Microsoft Entra tokens, from the one credential that the user chose and never from a fallback."""

import base64
import json
import logging
import os
import re
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from msgspec import structs

from grifo.access.redaction import redact, remember
from grifo.access.variables import expand_variables
from grifo.config.credential import ENTRA_TYPES, Credential
from grifo.core.errors import GrifoError, UsageError

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

RENEW_BEFORE_SECONDS = 300
_CHOICES = ", ".join(ENTRA_TYPES)
_NOTEBOOK_AUDIENCES = {
    "storage.azure": "storage",
    "vault.": "keyvault",
    "api.fabric": "pbi",
    "powerbi": "pbi",
    "kusto": "kusto",
}

_tokens: dict[tuple[Credential, str], tuple[str, float]] = {}
# Tokens that the Spark driver got for an executor, which cannot sign in itself.
lent_tokens: dict[tuple[Credential, str], tuple[str, float]] = {}
_signing_in = threading.RLock()


def entra_token(credential: Credential | None, scope: str) -> str:
    """A token for a scope such as https://api.fabric.microsoft.com/.default. Ask before each request: it is cached."""
    return expiring_token(credential, scope)[0]


def expiring_token(credential: Credential | None, scope: str, lasting: int = RENEW_BEFORE_SECONDS) -> tuple[str, float]:
    """The token, and the Unix time at which it ends. One with fewer than `lasting` seconds left is asked for anew."""
    if not credential or credential.type not in ENTRA_TYPES:
        message = f"This needs a Microsoft Entra sign-in. Give the environment a 'credential' of type {_CHOICES}."
        raise UsageError(message, code="no_credential", place="grifo.yml")
    if lent := lent_tokens.get((credential, scope)):
        if lent[1] < time.time():
            message = "The load outlasted the token that it was sent with. Run again; it goes on where it stopped."
            raise GrifoError(message, code="sign_in_failed")
        return lent
    with _signing_in:
        key = credential, scope
        if key not in _tokens or _tokens[key][1] - time.time() < lasting:
            sign_in = _from_notebook if credential.type == "notebook" else _from_azure_identity
            _tokens[key] = sign_in(credential, scope)
            remember(_tokens[key][0])
        return _tokens[key]


def _from_notebook(_: Credential, scope: str) -> tuple[str, float]:
    audiences = (audience for part, audience in _NOTEBOOK_AUDIENCES.items() if part in scope)
    try:
        token = _notebook_token(next(audiences, scope.removesuffix("/.default")))
    except ImportError:
        message = "A credential of type notebook works only in a Fabric notebook. Choose another type here."
        raise UsageError(message, code="no_credential", place="grifo.yml") from None
    except Exception as error:
        raise _refused("notebook", error) from None
    return token, json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"]


def _notebook_token(audience: str) -> str:
    """notebookutils belongs to the kernel, so a process that Grifo's notebook started asks it: see fabric/kernel.py."""
    if address := os.environ.get("GRIFO_NOTEBOOK_SOCKET"):
        from multiprocessing.connection import Client

        with Client(address) as kernel:
            kernel.send_bytes(audience.encode())
            return kernel.recv_bytes().decode()
    import notebookutils

    return str(notebookutils.credentials.getToken(audience))


def _from_azure_identity(credential: Credential, scope: str) -> tuple[str, float]:
    given = {key: expand_variables(value) for key, value in structs.asdict(credential).items() if value}
    given.pop("endpoint", None)
    try:
        return _client(**given).get_token(scope)
    except ImportError:
        raise UsageError("Signing in to Azure needs an extra: pip install 'grifo[fabric]'.") from None
    except Exception as error:  # azure-identity lets through what its HTTP and MSAL libraries raise.
        raise _refused(credential.type, error) from None


@cache
def _client(type: str, **given: str) -> "TokenCredential":
    from azure import identity

    # It would print each failure to standard error, unredacted.
    logging.getLogger("azure.identity").addHandler(logging.NullHandler())
    clients: dict[str, Callable[..., TokenCredential]] = {
        "service_principal": partial(identity.ClientSecretCredential, disable_instance_discovery=True),
        "azure_cli": partial(identity.AzureCliCredential, process_timeout=60),
        "managed_identity": identity.ManagedIdentityCredential,
    }
    return clients[type](**given)


def _refused(kind: str, error: Exception) -> GrifoError:
    refusal = re.search(r"AADSTS\d+", str(error))
    remedy = "Run `az login`." if kind == "azure_cli" else "Check the 'credential' in grifo.yml."
    message = f"Signing in to Microsoft Entra as {kind} failed{f' with {refusal[0]}' if refusal else ''}. {remedy}"
    return GrifoError(message, code="sign_in_failed", detail=redact(error), transient=not refusal)
