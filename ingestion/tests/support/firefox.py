"""Debian's Firefox, offline, through its own Marionette protocol. Playwright drives only a patched build."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from support import need

START_SECONDS = 120


@contextmanager
def firefox(profile):
    """Gives a function that sends one WebDriver command, and returns its value."""
    program = need(shutil.which("firefox-esr"), "firefox-esr")
    # With port 0 it takes a free one, and writes that to a file.
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--offline", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with socket.create_connection(("127.0.0.1", _port(profile)), START_SECONDS) as link:
                stream = link.makefile("rb")

                def send(name, **parameters):
                    message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                    link.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, result = _received(stream)
                    assert error is None, error
                    return result.get("value")

                _received(stream)
                send("NewSession")
                yield send
        finally:
            process.terminate()


def _port(profile):
    file, deadline = profile / "MarionetteActivePort", time.monotonic() + START_SECONDS
    while not (file.exists() and file.read_text()):
        assert time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return int(file.read_text())


def _received(stream):
    length = b""
    while (byte := stream.read(1)) != b":":
        assert byte, "Firefox ended"
        length += byte
    return json.loads(stream.read(int(length)))
