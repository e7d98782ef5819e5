"""The port of a route to a database or a queue. It connects to the server, with TLS where the URL says so."""

import asyncio
import contextlib
import ssl
from collections.abc import Callable

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.store_tls import POSTGRES_CA, Tls
from chaos_agents.history.events import Call
from chaos_agents.protocols.stores.catalog import STORES, UNPARSED
from chaos_agents.shim.outside import Outside
from chaos_agents.shim.store_call import Channel
from chaos_agents.shim.store_link import StoreLink
from chaos_agents.shim.streams import CHUNK, Connection, Port, reset, splice
from chaos_agents.shim.tcp import Bursts
from chaos_agents.shim.traffic import Traffic

_TLS_HANDSHAKE = b"\x16"
_OWN_TLS = (
    "the agent's own TLS hides it; ask for TLS only in the route's URL, with just its password in a Secret"
)


class StoreRoute(Port):
    def __init__(
        self,
        name: str,
        protocol: str,
        address: tuple[str, int],
        tls: Tls | None,
        outside: Outside,
        traffic: Callable[[], Traffic | None],
    ) -> None:
        super().__init__()
        self._name, self._protocol, self._address, self._traffic = name, protocol, address, traffic
        self._new_session = load() if (load := STORES[protocol].load) else None
        self._tls = tls
        meanings = {tls, tls.strictest} if tls and self._new_session else ()
        own_cas = outside.certificates(POSTGRES_CA) if protocol == "postgres" else None
        self._contexts = {each: _context(name, each, outside, "\n".join(own_cas or ())) for each in meanings}

    def listening(self, port: int) -> contextlib.AbstractAsyncContextManager[None]:
        return self.accepting(port, self._relay)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            if self._new_session is None:
                await self._relay_unparsed((reader, writer), b"", "")
                return
            session = self._new_session()
            # The client speaks first, and shows whether it brings a TLS of its own.
            first = await reader.readexactly(len(session.tls_request) or 1)
            if first.startswith(_TLS_HANDSHAKE):
                await self._relay_unparsed((reader, writer), first, _OWN_TLS)
                return
            first += await reader.readexactly(session.greeting_size(first) - len(first))
            tls = None if first == session.tls_request else self._tls
            if tls and session.is_strict_client(first):
                tls = tls.strictest
            if server := await self._connect(writer, tls, session.tls_request):
                channel = Channel(self._name, self._protocol, session)
                await StoreLink(channel, self._traffic, (reader, writer), server).run(first)

    async def _relay_unparsed(self, client: Connection, first: bytes, unread: str) -> None:
        if server := await self._connect(client[1]):
            server[1].write(first)
            bursts = Bursts(self._name, self._traffic, unread)
            await splice(client, server, bursts.up, bursts.down)

    async def _connect(
        self, client: asyncio.StreamWriter, tls: Tls | None = None, tls_request: bytes = b""
    ) -> Connection | None:
        server = None
        try:
            server = await asyncio.open_connection(*self._address, limit=CHUNK)
            if tls and await _agrees_to_tls(server, tls, tls_request):
                await server[1].start_tls(self._contexts[tls], server_hostname=self._address[0])
        except (OSError, UnicodeError, asyncio.IncompleteReadError) as error:
            reset(client.transport)
            if server:
                server[1].transport.abort()
            self._record_failure(f"cannot connect to {self._address[0]}:{self._address[1]}: {error}")
            return None
        return server

    def _record_failure(self, cause: str) -> None:
        if traffic := self._traffic():
            method = "TCP" if self._protocol == UNPARSED else "CONNECT"
            call = Call(route=self._name, method=method, path="", seconds=0.0, protocol=self._protocol)
            call.detail = cause
            traffic.journal.add(call)


async def _agrees_to_tls(server: Connection, tls: Tls, request: bytes) -> bool:
    if not request:
        return True
    server[1].write(request)
    # Bytes that came with the answer would pass for encrypted ones.
    if (answer := await server[0].read(CHUNK)) != b"S" and (answer != b"N" or tls.is_required):
        raise ConnectionError("the server does not agree to TLS")
    return answer == b"S"


def _context(route: str, tls: Tls, outside: Outside, own_cas: str) -> ssl.SSLContext:
    """`own_cas` are those of PGSSLROOTCERT, which libpq uses in every mode where the URL names none."""
    try:
        if tls.ca_file:
            context = ssl.create_default_context(cafile=tls.ca_file)
        else:
            context = ssl.create_default_context(cadata=own_cas) if own_cas else outside.new_tls()
        if tls.certificate_file:
            context.load_cert_chain(tls.certificate_file, tls.key_file, password="")
    except OSError as error:
        raise CannotRun(f"the route {route} cannot use the TLS files that its URL names: {error}") from None
    context.check_hostname = tls.checks == "name"
    context.verify_mode = ssl.CERT_NONE if tls.checks == "nothing" and not own_cas else ssl.CERT_REQUIRED
    # Python 3.13 refuses certificates that libpq and older clients accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
