"""A socket that yields to gevent. Each task opens one, and gevent's own costs more to open and close."""

import errno
import ipaddress
import os
import socket
from functools import lru_cache
from typing import Any

from gevent import monkey
from gevent.socket import getaddrinfo, wait_read, wait_write

_PlainSocket = monkey.get_original("socket", "socket")


class Socket:
    def __init__(self, host: str, port: int) -> None:
        """Tries each of the host's addresses in turn. Raises the OSError of the last."""
        *others, last = _literal(host, port) or [
            (family, address) for family, *_, address in getaddrinfo(host, port, 0, socket.SOCK_STREAM)
        ]
        for family, address in others:
            try:
                self._socket = _connected(family, address)
            except OSError:
                continue
            return
        self._socket = _connected(*last)

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                wait_write(self._socket.fileno())

    def recv(self, most: int) -> bytes:
        """It always lets other tasks have their turn, or a fast stream would hold them up."""
        while True:
            wait_read(self._socket.fileno())
            try:
                return self._socket.recv(most)
            except BlockingIOError:
                continue

    def is_idle(self) -> bool:
        """False once the other side has closed it, or sent what nobody asked for."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def close(self) -> None:
        self._socket.close()


@lru_cache(maxsize=256)
def _literal(host: str, port: int) -> list[tuple[int, Any]]:
    """Empty for a name."""
    try:
        return [
            (socket.AF_INET if ipaddress.ip_address(host).version == 4 else socket.AF_INET6, (host, port))
        ]
    except ValueError:
        return []


def _connected(family: int, address: Any) -> socket.socket:
    opened: socket.socket = _PlainSocket(family, socket.SOCK_STREAM)
    try:
        opened.setblocking(False)
        if (code := opened.connect_ex(address)) == errno.EINPROGRESS:
            wait_write(opened.fileno())
            code = opened.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if code:
            raise OSError(code, os.strerror(code))
    except BaseException:
        opened.close()
        raise
    return opened
