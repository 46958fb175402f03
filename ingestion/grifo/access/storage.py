"""Reaches Azure storage and S3. Given no credential their clients would ask a metadata address, so none is refused."""

import hmac
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from http.client import responses
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from msgspec import structs
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import AzureStore, S3Store

from grifo.access.entra import expiring_token
from grifo.access.redaction import redact
from grifo.access.secrets import resolve
from grifo.config.credential import AZURE_TYPES, AZURE_URL, Credential
from grifo.core.errors import GrifoError, UsageError

if TYPE_CHECKING:
    import requests

STORAGE_SCOPE = "https://storage.azure.com/.default"
# S3's answer of 409 when two requests meet at one key. It does not say that either of them wrote the object.
WRITE_CONFLICT = "ConditionalRequestConflict|OperationAborted"

_DELTA_NAMES = {
    "account_name": "azure_storage_account_name",
    "endpoint": "azure_endpoint",
    "access_key": "azure_storage_account_key",
    "sas_token": "azure_storage_sas_key",
    "token": "azure_storage_token",
}
# The clients obey these whatever they are given, and then turn to another store, a role or a lock table.
_OVERRULING = ("AWS_ENDPOINT_URL_S3", "AWS_FORCE_CREDENTIAL_LOAD", "AWS_S3_LOCKING_PROVIDER")
_RETRIES: Any = {"max_retries": 4, "retry_timeout": timedelta(minutes=1)}
_BUSY = (429, 500, 502, 503, 504)
_ARCHIVED = "InvalidObjectState|BlobArchived"
_MEANINGS = (
    (r"ContainerNotFound|FilesystemNotFound|NoSuchBucket|(Workspace|Artifact)NotFound", "storage_missing"),
    (_ARCHIVED, "storage_archived"),
    (r"\b401 Unauthorized|\b403 Forbidden|Unauthenticated|PermissionDenied", "storage_denied"),
)
_MESSAGES = {
    "storage_missing": "The container, bucket or lakehouse does not exist. Create it, or correct the URL.",
    "storage_archived": "The object is in an archive tier, such as Glacier. Restore it, or leave it out of 'path'.",
    "storage_denied": "Storage refused the credential. Check that it is current, and has a role on this data.",
    "storage_failed": "Storage could not be reached, or failed. Check the URL and the network, and run again.",
}


def open_store(url: str, credential: Credential | None) -> AzureStore | S3Store:
    """`url` is a container or a bucket, perhaps with a folder. The store renews its own token."""
    credential = checked_credential(url, credential)
    if url.startswith("s3://"):
        return _s3_store(url, credential)
    container, folder, config = _azure_place(url, credential)
    # Asked once here, because an error inside the store's own call would lose its message.
    _azure_secret(credential)
    return AzureStore(
        container,
        prefix=folder or None,
        config=config,
        client_options=_client_options(credential),
        retry_config=_RETRIES,
        credential_provider=lambda: _azure_secret(credential),
    )


def delta_options(url: str, credential: Credential | None) -> dict[str, str]:
    """The same for delta-rs, which keeps the token that a table was opened with."""
    credential = checked_credential(url, credential)
    if url.startswith("s3://"):
        return _s3_delta_options(_with_endpoint(credential))
    _, _, place = _azure_place(url, credential)
    secret = _azure_secret(credential)
    options = {_DELTA_NAMES[name]: value for name, value in (place | secret).items() if name in _DELTA_NAMES}
    # Only an emulator has the account in its path. Its listings lack an option that delta-rs otherwise relies on,
    # and delta-rs takes an emulator's address from nowhere but this variable.
    host, _, path = place["endpoint"].rstrip("/").rpartition("/")
    if path == place["account_name"] and "://" in host:
        os.environ["AZURITE_BLOB_STORAGE_URL"] = host
        options["azure_storage_use_emulator"] = "true"
    return options | {"max_retries": str(_RETRIES["max_retries"])}


def delete_blob(url: str, credential: Credential | None) -> None:
    """One plain DELETE. obstore and delta-rs send every delete as a Blob Batch request, which OneLake refuses."""
    credential = checked_credential(url, credential)
    container, path, place = _azure_place(url, credential)
    address, secret = f"{place['endpoint'].rstrip('/')}/{quote(container)}/{quote(path)}", _azure_secret(credential)
    headers = {"x-ms-version": "2023-11-03"}
    if "token" in secret:
        headers["Authorization"] = f"Bearer {secret['token']}"
    elif "sas_token" in secret:
        address += f"?{secret['sas_token']}"
    else:
        headers = _signed_delete(place["account_name"], secret["access_key"], address, headers)
    status = plain_request("DELETE", address, headers, place=url).status_code
    if status not in (200, 202, 404):
        raise storage_error(f"{status} {responses.get(status)}", url)


def plain_request(method: str, address: str, headers: dict[str, str], *, place: str) -> "requests.Response":
    import requests

    with requests.Session() as session:
        retries = requests.adapters.Retry(_RETRIES["max_retries"], backoff_factor=0.1, status_forcelist=_BUSY)
        session.mount(address[:8], requests.adapters.HTTPAdapter(max_retries=retries))
        try:
            # `auth` keeps .netrc from replacing the header.
            return session.request(
                method, address, headers=headers, timeout=60, allow_redirects=False, auth=lambda call: call
            )
        except requests.RequestException as error:
            # Its text has the address, which may be signed.
            raise storage_error(type(error).__name__, place) from None


def _signed_delete(account: str, key: str, address: str, headers: dict[str, str]) -> dict[str, str]:
    """Azure's Shared Key scheme. The eleven standard headers that it covers are all absent."""
    dated = {"x-ms-date": formatdate(usegmt=True), **headers}
    lines = ["DELETE", *[""] * 11, *(f"{name}:{value}" for name, value in sorted(dated.items()))]
    request = "\n".join([*lines, f"/{account}{urlsplit(address).path}"])
    signature = b64encode(hmac.digest(b64decode(key), request.encode(), "sha256")).decode()
    return dated | {"Authorization": f"SharedKey {account}:{signature}"}


@contextmanager
def storage_errors(place: str) -> Iterator[None]:
    """Turns storage errors into GrifoErrors, except "not found" and "already exists", which callers handle."""
    try:
        yield
    except AlreadyExistsError as error:
        # The client gives every answer of 409 this type.
        if re.search(f"{WRITE_CONFLICT}|{_ARCHIVED}", str(error)):
            raise storage_error(error, place) from None
        raise
    except FileNotFoundError as error:
        if re.search(_MEANINGS[0][0], str(error)):
            raise storage_error(error, place) from None
        raise
    except BaseError as error:
        raise storage_error(error, place) from None


def storage_error(error: BaseException | str, place: str = "") -> GrifoError:
    code = next((code for pattern, code in _MEANINGS if re.search(pattern, str(error))), "storage_failed")
    # A token that has just ended is refused with 401, and the next attempt has a new one.
    can_pass = code == "storage_failed" or "401 Unauthorized" in str(error)
    detail = redact(error).partition("\n\nDebug source")[0]
    return GrifoError(_MESSAGES[code], code=code, place=place, detail=detail, transient=can_pass)


def checked_credential(url: str, credential: Credential | None) -> Credential:
    types = ("access_key",) if url.startswith("s3://") else AZURE_TYPES
    if credential and credential.type in types:
        return credential
    message = (
        f"This place needs a 'credential' of type {', '.join(types)}. Add one; Grifo never guesses how to sign in."
    )
    raise UsageError(message, code="no_credential", place=url)


def lake_credential(url: str, credential: Credential | None) -> Credential:
    credential = checked_credential(url, credential)
    overruling = (*_OVERRULING, *(() if credential.token else ("AWS_SESSION_TOKEN",)))
    if url.startswith("s3://") and (name := next(filter(os.environ.get, overruling), None)):
        message = f"The variable {name} would overrule the lake's 'credential'. Unset it."
        raise UsageError(message, code="no_credential", place=url)
    return _with_endpoint(credential) if url.startswith("s3://") else credential


def _azure_place(url: str, credential: Credential) -> tuple[str, str, Any]:
    parts = AZURE_URL.fullmatch(url)
    if not parts:
        raise UsageError("Write the URL as abfss://container@account.dfs.core.windows.net/folder.", place=url)
    endpoint = resolve(credential.endpoint or "") or f"https://{parts['account']}.blob.{parts['cloud']}"
    return (
        parts["container"],
        (parts["path"] or "").strip("/"),
        {"account_name": parts["account"], "endpoint": endpoint},
    )


def _azure_secret(credential: Credential) -> Any:
    if credential.type == "account_key":
        return {"access_key": resolve(credential.account_key or ""), "expires_at": None}
    if credential.type == "sas":
        return {"sas_token": resolve(credential.token or "").removeprefix("?"), "expires_at": None}
    token, ends = expiring_token(credential, STORAGE_SCOPE)
    return {"token": token, "expires_at": datetime.fromtimestamp(ends, UTC)}


def _s3_store(url: str, credential: Credential) -> S3Store:
    keys: Any = {"token": None, "expires_at": None, **s3_keys(credential)}
    config: Any = _s3_place(credential)
    options = _client_options(credential)
    return S3Store.from_url(
        url, config=config, client_options=options, retry_config=_RETRIES, credential_provider=lambda: keys
    )


def _s3_delta_options(credential: Credential) -> dict[str, str]:
    options = {f"aws_{name}": value for name, value in (_s3_place(credential) | s3_keys(credential)).items()}
    allow_http = str(_client_options(credential)["allow_http"]).lower()
    return options | {"aws_allow_http": allow_http, "max_retries": str(_RETRIES["max_retries"])}


def s3_keys(credential: Credential) -> dict[str, str]:
    names = ("access_key_id", "secret_access_key", "token")
    return {name: resolve(value) for name in names if (value := getattr(credential, name))}


def _s3_place(credential: Credential) -> dict[str, str]:
    """What a source's credential leaves out, the client takes from AWS_REGION and AWS_ENDPOINT_URL."""
    place = {
        name: resolve(value).rstrip("/") for name in ("region", "endpoint") if (value := getattr(credential, name))
    }
    # `etag` is the clients' name for If-None-Match.
    return place | {"conditional_put": "etag"}


def _with_endpoint(credential: Credential) -> Credential:
    """For a lake: without an endpoint, delta-rs turns to the AWS SDK, which may ask a metadata address."""
    region = credential.region or "us-east-1"
    endpoint = credential.endpoint or f"https://s3.{region}.amazonaws.com"
    return structs.replace(credential, region=region, endpoint=endpoint)


def _client_options(credential: Credential) -> Any:
    # The default limit of 30 seconds counts a whole download, however well it is going.
    return {"allow_http": resolve(credential.endpoint or "").startswith("http://"), "timeout": timedelta(hours=1)}
