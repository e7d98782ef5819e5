"""Reaches an agent on loopback, whether it listens on IPv4 or only on IPv6."""

import asyncio
import socket

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

_ADDRESSES = {"127.0.0.1": socket.AF_INET, "::1": socket.AF_INET6}


async def connect(port: int | None) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        return await asyncio.open_connection("127.0.0.1", port)
    except ConnectionRefusedError as refusal:
        try:
            return await asyncio.open_connection("::1", port)
        except OSError:
            raise refusal from None


async def accepts_connections(port: int) -> bool:
    try:
        _, writer = await connect(port)
    except OSError:
        return False
    writer.close()
    return True


class _Resolver(AbstractResolver):
    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(hostname=host, host=address, port=port, family=its_family, proto=0, flags=0)
            for address, its_family in _ADDRESSES.items()
        ]

    async def close(self) -> None:
        pass


def client(port: int | None) -> aiohttp.ClientSession:
    """Takes a path with `url`. It keeps no connection, which would count among the agent's descriptors."""
    connector = aiohttp.TCPConnector(force_close=True, resolver=_Resolver(), use_dns_cache=False)
    return aiohttp.ClientSession(connector=connector, headers={"Host": f"127.0.0.1:{port}"})


def url(port: int, path: str) -> str:
    return f"http://localhost:{port}{path}"
