"""SeaweedFS, a real S3 server that checks signatures, behind a proxy at which a test can plant faults."""

import json
import os
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import yaml

from support import REPOSITORY, need
from support.onelake import refusing_blob_batch
from support.servers import free_port, is_listening, running, server_folder

KEY_ID, SECRET = "grifo-test", "a-secret-that-only-these-tests-know"
BUCKET = "lake"


@dataclass(frozen=True)
class S3:
    proxy: object

    @property
    def credential(self):
        """The YAML block. S3_SECRET is set for as long as the server runs."""
        keys = {"access_key_id": KEY_ID, "secret_access_key": "${S3_SECRET}"}
        return {"type": "access_key", **keys, "endpoint": self.proxy.url}

    def host(self, project, **environment):
        """Moves a Workspace's two lakehouses to a new folder of the bucket."""
        url = f"s3://{BUCKET}/{uuid.uuid4().hex}"
        lake = {"bronze": f"{url}/bronze", "metadata": f"{url}/metadata", "credential": self.credential}
        project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": lake | environment}}))


@contextmanager
def s3_server():
    import boto3

    program = REPOSITORY / ".venv-s3/bin/weed"
    need(program.exists(), "SeaweedFS, which `make test-scale` gets with micromamba,")
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    address = f"127.0.0.1:{ports['s3.port']}"
    with server_folder() as folder:
        user = {"name": "test", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "dir": folder,
            "s3": "true",
            "s3.config": folder / "users.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
            "filer.localSocket": folder / "filer.sock",
        }
        command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
        with (
            running(command, lambda: is_listening(ports["s3.port"]), folder),
            refusing_blob_batch(address) as proxy,
            patch.dict(os.environ, S3_SECRET=SECRET, AWS_EC2_METADATA_DISABLED="true"),
        ):
            keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
            boto3.client("s3", endpoint_url=f"http://{address}", **keys).create_bucket(Bucket=BUCKET)
            yield S3(proxy)
