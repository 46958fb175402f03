"""Lists a bucket in which obstore cannot: it fails a whole listing for one key that is no path, such as `a//b`."""

import hashlib
import hmac
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import reduce
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from obstore.store import S3Store

from grifo.access.storage import plain_request, s3_keys, storage_error
from grifo.config.credential import Credential

if TYPE_CHECKING:
    from obstore import ObjectMeta


def list_keys(store: S3Store, folder: str, credential: Credential) -> "Iterator[ObjectMeta]":
    bucket, region = store.config["bucket"], store.config.get("region") or "us-east-1"
    address = f"{store.config.get('endpoint') or f'https://s3.{region}.amazonaws.com'}/{bucket}"
    query = {"list-type": "2", "prefix": folder}
    while True:
        url = f"{address}?{urlencode(sorted(query.items()), quote_via=quote)}"
        reply = plain_request("GET", url, _signed(url, region, s3_keys(credential)), place=f"s3://{bucket}")
        if reply.status_code != 200:
            raise storage_error(f"{reply.status_code} {reply.reason}: {reply.text}", f"s3://{bucket}")
        page = ElementTree.fromstring(reply.content)
        for found in page.iterfind("{*}Contents"):
            yield {
                "path": found.findtext("{*}Key", ""),
                "size": int(found.findtext("{*}Size", "0")),
                "e_tag": found.findtext("{*}ETag"),
                "last_modified": datetime.fromisoformat(found.findtext("{*}LastModified", "")),
                "version": None,
            }
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        query["continuation-token"] = token


def _signed(url: str, region: str, keys: dict[str, str]) -> dict[str, str]:
    """The headers of AWS's Signature Version 4, for a GET whose query is sorted."""
    parts, now, no_body = urlsplit(url), f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}", hashlib.sha256().hexdigest()
    headers = {"host": parts.netloc, "x-amz-content-sha256": no_body, "x-amz-date": now}
    headers |= {"x-amz-security-token": keys["token"]} if "token" in keys else {}
    names, scope = ";".join(headers), f"{now[:8]}/{region}/s3/aws4_request"
    lines = [
        "GET",
        parts.path,
        parts.query,
        *(f"{name}:{value}" for name, value in headers.items()),
        "",
        names,
        no_body,
    ]
    claim = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(chr(10).join(lines).encode()).hexdigest()}"
    secret = f"AWS4{keys['secret_access_key']}".encode()
    signature = reduce(lambda key, text: hmac.digest(key, text.encode(), "sha256"), [*scope.split("/"), claim], secret)
    signed = f"Credential={keys['access_key_id']}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
    return headers | {"Authorization": f"AWS4-HMAC-SHA256 {signed}"}
