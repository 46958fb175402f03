"""A proxy that makes Azurite refuse what OneLake refuses: the Blob Batch request, and a block over a file."""

import http.client
import ssl
from contextlib import closing, contextmanager

from support.http import Reply, http_server

_OF_THE_HOP = ("connection", "keep-alive", "transfer-encoding", "content-length", "content-type")


@contextmanager
def refusing_blob_batch(address, certificate=None):
    """The server's `fault` may answer a request in Azurite's place. It also gets a function that sends it on."""
    files = set()

    def forward(request):
        if certificate:
            connection = http.client.HTTPSConnection(address, context=ssl.create_default_context(cafile=certificate[0]))
        else:
            connection = http.client.HTTPConnection(address)
        with closing(connection):
            connection.putrequest(request.method, request.target, skip_host=True, skip_accept_encoding=True)
            for name, value in request.headers.items():
                connection.putheader(name, value)
            connection.endheaders(request.body)
            reply = connection.getresponse()
            headers = {name: value for name, value in reply.getheaders() if name.lower() not in _OF_THE_HOP}
            headers["Content-Type"] = reply.getheader("Content-Type", "application/octet-stream")
            if request.method == "HEAD":
                headers["Content-Length"] = reply.getheader("Content-Length", "0")
            if request.method == "PUT" and reply.status == 201 and request.query.get("comp") != "block":
                files.add(request.path)
            elif request.method == "DELETE":
                files.discard(request.path)
            return Reply(reply.read(), reply.status, headers)

    def answer(request):
        if request.query.get("comp") == "batch":
            return Reply(b"Blob Batch is not supported.", 400)
        if request.query.get("comp") == "block" and request.path in files:
            return Reply(b"<Error><Code>BlobOperationNotSupported</Code></Error>", 409)
        return (server.fault and server.fault(request, forward)) or forward(request)

    with http_server(answer, certificate) as server:
        server.fault = None
        yield server
