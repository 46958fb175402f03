"""Azurite and moto, which stand in for Azure storage and S3."""

import base64
import json
import os
import shutil
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import yaml

from support import need
from support.onelake import refusing_blob_batch
from support.servers import free_port, is_listening, running, server_folder

ACCOUNT = "grifotest"
ACCOUNT_KEY = base64.b64encode(b"a key that only these tests know").decode()


@dataclass(frozen=True)
class Azurite:
    endpoint: str
    proxy: object

    @property
    def credential(self):
        """The YAML block. AZURITE_KEY is set for as long as the server runs."""
        return {"type": "account_key", "account_key": "${AZURITE_KEY}", "endpoint": self.endpoint}

    def container(self):
        """A new container's URL, and a client for it."""
        from azure.storage.blob import BlobServiceClient

        service = BlobServiceClient(self.endpoint, {"account_name": ACCOUNT, "account_key": ACCOUNT_KEY})
        name = f"c{uuid.uuid4().hex[:12]}"
        return f"abfss://{name}@{ACCOUNT}.dfs.core.windows.net", service.create_container(name)

    def host(self, project, **environment):
        """Moves a Workspace's two lakehouses to a new container, and returns its client."""
        url, client = self.container()
        lake = {"bronze": f"{url}/bronze", "metadata": f"{url}/metadata", "credential": self.credential}
        project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": lake | environment}}))
        return client


@contextmanager
def azurite_server(*options, certificate=None):
    """Behind a proxy that refuses as OneLake does. `options` are Azurite's own; with a certificate it speaks https."""
    program, port = need(shutil.which("azurite-blob"), "azurite"), free_port()
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--silent", *options]
    command += ["--cert", certificate[0], "--key", certificate[1]] if certificate else []
    with (
        patch.dict(os.environ, AZURITE_ACCOUNTS=f"{ACCOUNT}:{ACCOUNT_KEY}", AZURITE_KEY=ACCOUNT_KEY),
        server_folder() as folder,
        running([*command, "--skipApiVersionCheck", "--disableTelemetry"], lambda: is_listening(port), folder),
        refusing_blob_batch(f"127.0.0.1:{port}", certificate) as proxy,
    ):
        yield Azurite(f"{proxy.url}/{ACCOUNT}", proxy)


def entra_like_token(seconds=3600, **claims):
    """Azurite's `--oauth basic` checks these claims, and no signature."""
    now = int(time.time())
    claims |= {"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/tenant/"}
    claims |= {"iat": now - 60, "nbf": now - 60, "exp": now + seconds}
    parts = (json.dumps(part).encode() for part in ({"alg": "RS256", "typ": "JWT"}, claims, "unsigned"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


@dataclass(frozen=True)
class Moto:
    endpoint: str

    @property
    def credential(self):
        keys = {"access_key_id": "testing", "secret_access_key": "${MOTO_KEY}"}
        return {"type": "access_key", **keys, "region": "us-east-1", "endpoint": self.endpoint}

    def bucket(self):
        """A new bucket's URL, and the bucket."""
        import boto3

        keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "moto-secret", "region_name": "us-east-1"}
        bucket = boto3.resource("s3", endpoint_url=self.endpoint, **keys).create_bucket(Bucket=uuid.uuid4().hex)
        return f"s3://{bucket.name}", bucket


@contextmanager
def moto_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        with patch.dict(os.environ, MOTO_KEY="moto-secret", AWS_EC2_METADATA_DISABLED="true"):
            yield Moto(f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    finally:
        server.stop()
