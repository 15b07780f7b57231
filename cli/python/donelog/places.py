"""The places where a store can be reached."""

import http.client
import ipaddress
import os
import shutil
import socket
import ssl
import struct
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from .errors import Conflict, Invalid, Unauthenticated, Unavailable, error_in

# An owner inherits no others, since they may hold keys.
_KEPT_VARIABLES = ("DONELOG_IDLE", "HOME", "TMPDIR", "TZ", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "TSAN_OPTIONS",
                   "UBSAN_OPTIONS")


class Place:
    name: str

    def headers(self) -> dict[str, str]:
        """Those that each request has."""
        return {}

    def connect(self, timeout: float) -> http.client.HTTPConnection:
        """Raises OSError if another try may help."""
        raise NotImplementedError

    def stop_mark(self) -> int | None:
        """It changes with each `donelog stop`, where that can be seen."""
        return None


def _over_socket(path: Path, timeout: float) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("localhost", timeout=timeout)
    connection.auto_open = 0  # Else a closed one would go on to port 80.
    # An address holds 107 bytes, so the path goes through its open folder.
    folder = os.open(path.parent, os.O_PATH)
    try:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(timeout)
        connection.sock.connect(f"/proc/self/fd/{folder}/{path.name}")
    except OSError:
        connection.close()
        raise
    finally:
        os.close(folder)
    return connection


class Folder(Place):
    """A store on this machine."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.name = str(self.path)

    def connect(self, timeout: float) -> http.client.HTTPConnection:
        try:
            connection = _over_socket(self.path / "donelog.sock", timeout)
        except (FileNotFoundError, ConnectionRefusedError):
            self._start_owner(timeout)
            connection = _over_socket(self.path / "donelog.sock", timeout)
        except (PermissionError, NotADirectoryError) as error:
            raise Unavailable(f"cannot use the store {self.path}: {error.strerror}") from None
        _, user, _ = struct.unpack("iII", connection.sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user not in (os.geteuid(), self.path.stat().st_uid):
            connection.close()
            raise Unavailable(f"the socket in {self.path} is served by another user, {user}", "Nothing was sent to it.")
        return connection

    def stop_mark(self) -> int | None:
        try:
            return (self.path / "owner.lock").stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def _start_owner(self, timeout: float) -> None:
        command = shutil.which("donelog")
        program = shutil.which("donelogd") or (command and shutil.which("donelogd", path=Path(command).resolve().parent))
        if not program:
            raise Unavailable(f"{self.path} has no owner, and donelogd is not on the PATH", "Install donelog.")
        try:
            # It goes on in a process of its own, and closes stderr once it serves.
            said = subprocess.run(
                [os.path.abspath(program), f"--store={self.path}", "--started-by=python"], stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd="/", start_new_session=True, timeout=timeout,
                env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}).stderr
        except subprocess.TimeoutExpired:
            return
        if said.strip() and not said.endswith(b"ready\n"):
            error = error_in(said.splitlines()[-1], f"donelogd could not start: {said[-400:]!r}")
            if not isinstance(error, Conflict):  # Otherwise another has just become the owner.
                raise error


class Server(Place):
    """A store behind `donelog serve`."""

    def __init__(self, url: str, token_file: str | None, ca_file: str | None) -> None:
        refusal = Invalid("that is not a server's URL", "Write https://HOST:PORT, or unix:/PATH for a socket.")
        try:
            self.url = urlsplit(url.strip())
            self.port = self.url.port
        except ValueError:
            raise refusal from None
        self.socket = None
        if self.url.scheme == "unix" and not self.url.netloc and self.url.path.startswith("/"):
            self.socket = Path(url.strip()[len("unix:"):].replace("///", "/", 1))
        elif (self.url.scheme not in ("http", "https") or not self.url.hostname or "@" in self.url.netloc
              or self.url.query or self.url.fragment or self.url.path not in ("", "/")):
            raise refusal
        self.name = url.strip()
        self._token = _token_in(token_file)
        self._token_file = os.path.abspath(os.path.expanduser(str(token_file)))
        ca_file = ca_file and os.path.expanduser(ca_file)
        try:
            self.tls = ssl.create_default_context(cafile=ca_file) if self.url.scheme == "https" else None
        except OSError as error:
            raise Invalid(f"cannot read certificates from {ca_file}: {error}") from None

    def headers(self) -> dict[str, str]:
        # A token may be replaced under a program that runs on.
        if os.path.isfile(self._token_file):
            with suppress(Unauthenticated):
                self._token = _token_in(self._token_file)
        return {"Authorization": f"Bearer {self._token}"}

    def connect(self, timeout: float) -> http.client.HTTPConnection:
        if self.socket:
            return _over_socket(self.socket, timeout)
        host = str(self.url.hostname)
        if not self.tls:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            if not all(ipaddress.ip_address(each[4][0]).is_loopback for each in found):
                raise Invalid(f"{self.name} is not on this machine, and the token would travel in the clear", "Use https.")
            return http.client.HTTPConnection(host, self.port or 80, timeout)
        connection = http.client.HTTPSConnection(host, self.port or 443, timeout=timeout, context=self.tls)
        try:
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(f"the certificate of {self.name} is not trusted: {error.verify_message}",
                              "To trust one of your own, name its file in DONELOG_CA_FILE.") from None
        return connection


def _token_in(path: str | None) -> str:
    """No message quotes the file, nor a path that is a token."""
    hint = "Put what `donelog token create` printed in a private file, and name that in DONELOG_TOKEN_FILE."
    if not path or "donelog_token_" in path:
        raise Unauthenticated("no token file is named", hint)
    try:
        with Path(path).expanduser().open("rb") as file:
            words = file.read(4096).removeprefix(b"\xef\xbb\xbf").split()
    except OSError as error:
        raise Unauthenticated(f"cannot read the token file {path}: {error.strerror}", hint) from None
    if len(words) != 1 or not all(32 < byte < 127 for byte in words[0]):
        raise Unauthenticated(f"{path} must hold one token as UTF-8 text, and nothing else", hint)
    return words[0].decode()
