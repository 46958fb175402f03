"""A read-only SFTP server on loopback, for the files of one folder."""

import socket
import threading
from contextlib import contextmanager, suppress

import paramiko


class _SignIn(paramiko.ServerInterface):
    def __init__(self, password):
        self._password = password

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == self._password else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, server, folder):
        self._folder = folder

    def list_folder(self, path):
        files = (self._folder / path.lstrip("/")).iterdir()
        return [paramiko.SFTPAttributes.from_stat(file.stat(), file.name) for file in files]

    def stat(self, path):
        return paramiko.SFTPAttributes.from_stat((self._folder / path.lstrip("/")).stat())

    def open(self, path, flags, attr):
        handle = paramiko.SFTPHandle()
        handle.readfile = (self._folder / path.lstrip("/")).open("rb")
        return handle


@contextmanager
def sftp_server(folder, password):
    """Gives its port, and its line for a known_hosts file."""
    key = paramiko.ECDSAKey.generate()

    def serve():
        with suppress(OSError):
            while True:
                transport = paramiko.Transport(listener.accept()[0])
                transport.add_server_key(key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _Files, folder)
                transport.start_server(threading.Event(), _SignIn(password))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield port, f"[127.0.0.1]:{port} {key.get_name()} {key.get_base64()}\n"
        finally:
            listener.shutdown(socket.SHUT_RDWR)
