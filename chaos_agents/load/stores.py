"""Connects to the Postgres or Redis server of a `reconcile` rule. No cause names any part of its URL."""

import contextlib
import os
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import certifi

from chaos_agents.base.store_tls import Tls
from chaos_agents.base.store_url import StoreUrl
from chaos_agents.checks.state_sources import Store

MOST_ENTRIES = 100_000
TOO_MANY = f"it has more than {MOST_ENTRIES:,} entries; narrow it to this run's tasks"
TOO_LARGE = "it is larger than 8 MiB; narrow it to the ids of this run's tasks"


class Unread(Exception):
    """Why the state could not be read whole."""


@dataclass(frozen=True, repr=False)
class Server:
    url: StoreUrl
    socket: socket.socket
    """Connected, and not yet under TLS."""
    tls: ssl.SSLContext | None


@contextlib.contextmanager
def reach(store: Store, service_url: str) -> Iterator[Server]:
    """With a `service_url`, it connects there alone, and the URL's host only names the certificate."""
    values = {name: os.environ.get(source.variable, "").strip() for name, source in store.sources.items()}
    try:
        url = StoreUrl.parse(store.kind, store.url or values["urlFrom"])
    except ValueError as error:
        raise Unread(f"urlFrom: {error}") from None
    url = replace(url, password=values.get("passwordFrom") or url.password)
    tls, service = _context(url.tls, values.get("caFrom")) if url.tls else None, urlsplit(service_url)
    address = (service.hostname or "", service.port or 0) if service_url else (url.host, url.port)
    try:
        with socket.create_connection(address) as connected:
            yield Server(url, connected, tls)
    except (OSError, UnicodeError) as error:
        raise Unread(connection_failure(error)) from None


def connection_failure(error: BaseException) -> str:
    """Clients wrap the socket's error in one of their own, which names the host."""
    while not isinstance(error, OSError) and (inner := error.__cause__ or error.__context__):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return "the server's certificate is not for the URL's host, or its CA is not known; see `caFrom`"
    told = getattr(error, "reason", None) or getattr(error, "strerror", None) or "it was closed"
    return f"the connection failed: {told}; check the URL's host, port and TLS"


def _context(tls: Tls, authority: str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = tls.checks == "name"
    # As with libpq, a CA that is given is used in every mode.
    if tls.checks == "nothing" and not authority:
        context.verify_mode = ssl.CERT_NONE
        return context
    try:
        if authority:
            context.load_verify_locations(cadata=authority)
        elif tls.ca_file:
            context.load_verify_locations(tls.ca_file)
        else:
            context.load_default_certs()
            context.load_verify_locations(certifi.where())
    except (OSError, ValueError, TypeError):
        if authority:
            raise Unread("caFrom holds no certificate; give it one in PEM") from None
        raise Unread("the load cannot read the CA file that the URL names; add `caFrom`") from None
    return context
