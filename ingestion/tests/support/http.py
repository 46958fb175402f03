"""An HTTP server on loopback, whose answers a test writes as one function."""

import json
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support import need


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    target: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Reply:
    """`body` is bytes, or anything that JSON can hold."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body, self.path)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | reply.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = answer

    def log_message(self, *_):
        pass


def loopback_certificate(folder):
    """The paths of a self-signed certificate for 127.0.0.1 and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=loopback"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
    openssl = need(shutil.which("openssl"), "openssl")
    arguments = [*command.split(), *extensions.split(), "-out", certificate, "-keyout", key]
    subprocess.run([openssl, *arguments], check=True, capture_output=True)
    return certificate, key


@contextmanager
def http_server(answer=None, certificate=None):
    """`answer` turns a Request into a Reply or just a body. The server has `url`, `requests` and `answer`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answer, server.requests = answer, []
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
