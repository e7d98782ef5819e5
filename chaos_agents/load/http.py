"""A task's own connection: a custom client for Locust, on the reply parser of Locust's own.

Locust's own client silently sends a request again when its reply is lost, and has no setting against that.
It would hide the fault, and forge the duplicates that we look for.
"""

import re
import socket
import time
from email.message import Message
from functools import lru_cache
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request

from geventhttpclient.response import HTTPParseError, HTTPSocketResponse
from locust import User

from chaos_agents.load.messages import Fetched, Outgoing
from chaos_agents.load.sockets import Socket
from chaos_agents.protocols.messages import Response, Unreadable

_BLOCK = 65536
_HEAD = re.compile(r"[A-Z]+ [!-~]+ HTTP/1\.1\r\n(?:[\w!#$%&'*+.^`|~-]+: [^\r\n\0]*\r\n)*", re.ASCII)
_NOT_HTTP = "the request cannot be sent: its path or a header is not valid in HTTP"
_split = lru_cache(maxsize=64)(urlsplit)


class Cookies:
    """A task's cookies. They stay valid at any other address of the agent."""

    def __init__(self) -> None:
        self._jar: CookieJar | None = None
        self._origin = ""

    def take(self, origin: str, target: str, lines: list[str]) -> None:
        if self._jar is None:
            self._jar, self._origin = CookieJar(), origin
        headers = Message()
        for line in lines:
            headers["Set-Cookie"] = line
        reply: Any = SimpleNamespace(info=lambda: headers)
        self._jar.extract_cookies(reply, Request(self._origin + target))

    def __str__(self) -> str:
        return "; ".join(f"{cookie.name}={cookie.value}" for cookie in self._jar or ())

    def header_for(self, target: str) -> str | None:
        if self._jar is None:
            return None
        self._jar.add_cookie_header(request := Request(self._origin + target))
        return request.get_header("Cookie")


class _Reply(HTTPSocketResponse):
    def release(self) -> None:
        """The parser would let go of the socket after an interim reply, and lose the real one's body."""
        if not 100 <= self.status_code < 200:
            super().release()


class Connection:
    """A new one for each task lets the Service spread the tasks, and keeps a task's requests on one
    instance. It sends each request once, follows no redirect, and has no timeout: the clock ends a task."""

    def __init__(self, user: User, base_url: str, limit: int, cookies: Cookies | None = None) -> None:
        self._user = user
        self._url = url = _split(base_url)
        self._base = f"{url.path}?{url.query}" if url.query else url.path
        self._address = _address_of(base_url)
        self._limit = limit
        self._socket: Any = None
        self.cookies = cookies or Cookies()
        self.is_connecting = False
        """The current request has not yet reached the agent's port."""

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def fetch(self, request: Outgoing) -> Fetched:
        """Of a reply that breaks off, it gives the part that came."""
        began, target = time.perf_counter(), self._base + request.path or "/"
        body = request.body.encode(errors="replace")
        if not _HEAD.fullmatch(head := self._head(request, target, len(body))):
            return Fetched(broke=_NOT_HTTP)
        try:
            self._connect()
            self._socket.sendall(head.encode(errors="replace") + b"\r\n" + body)
            fetched = self._read(_Reply(self._socket, _BLOCK, request.method), target)
        except (OSError, HTTPParseError, UnicodeError) as error:
            self.close()
            fetched = _broken(error, Fetched())
        self._user.environment.events.request.fire(
            request_type=request.method,
            name="task",
            response_time=(time.perf_counter() - began) * 1000,
            response_length=len(fetched.body),
            exception=ConnectionError(fetched.broke) if fetched.broke else None,
            context={},
        )
        return fetched

    def _head(self, request: Outgoing, target: str, length: int) -> str:
        headers = {"Host": self._url.netloc} | request.headers
        if cookie := self.cookies.header_for(target):
            headers.setdefault("Cookie", cookie)
        headers.pop("Transfer-Encoding", None)
        if length or request.method in ("POST", "PUT", "PATCH"):
            headers["Content-Length"] = str(length)
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        return f"{request.method} {target} HTTP/1.1\r\n{lines}"

    def _connect(self) -> None:
        if self._socket is not None and self._socket.is_idle():
            return
        self.close()
        self.is_connecting = True
        try:
            self._socket = Socket(*self._address)
        finally:
            self.is_connecting = False

    def _read(self, reply: Any, target: str) -> Fetched:
        pairs = [(name.lower(), value) for name, value in reply.items()]
        fetched, content = Fetched(reply.status_code, headers=dict(pairs)), bytearray()
        if "link" in fetched.headers:
            fetched.headers["link"] = ", ".join(value for name, value in pairs if name == "link")
        if "set-cookie" in fetched.headers:
            lines = [value for name, value in pairs if name == "set-cookie"]
            self.cookies.take(f"{self._url.scheme}://{self._url.netloc}", target, lines)
        try:
            while len(content) <= self._limit and (chunk := reply.read(_BLOCK)):
                content += chunk
        except (OSError, HTTPParseError) as error:
            content += reply.read()
            _broken(error, fetched)
        if reply.should_close():
            self.close()
        if len(content) > self._limit:
            return Fetched(fetched.status, too_large=True)
        try:
            if "content-encoding" in fetched.headers:
                content[:] = Response(status=fetched.status, headers=pairs, body=bytes(content)).content()
            fetched.body = content.decode(errors="replace")
        except Unreadable as error:
            return fetched if fetched.broke else _broken(error, fetched)
        return fetched


@lru_cache(maxsize=64)
def _address_of(base_url: str) -> tuple[str, int]:
    url = urlsplit(base_url)
    return url.hostname or "", url.port or 80


def _broken(error: Exception, fetched: Fetched) -> Fetched:
    if isinstance(error, socket.gaierror) and error.errno == socket.EAI_AGAIN:
        fetched.broke, fetched.is_unresolved = "the name server did not answer the load; check DNS", True
    else:
        fetched.broke = f"the connection failed: {getattr(error, 'strerror', None) or type(error).__name__}"
    return fetched
