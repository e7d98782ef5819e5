"""The variables by which programs find their proxy and their CAs, and what the agent gets in them."""

import contextlib
import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from chaos_agents.base.store_tls import POSTGRES_CA
from chaos_agents.spec.wiring import host_and_port, is_http_url

# In each pair, most clients prefer the first.
HTTP_PROXY = ("http_proxy", "HTTP_PROXY")
HTTPS_PROXY = ("https_proxy", "HTTPS_PROXY")
ALL_PROXY = ("all_proxy", "ALL_PROXY")
NO_PROXY = ("no_proxy", "NO_PROXY")
PROXY_VARIABLES = (*HTTP_PROXY, *HTTPS_PROXY, *ALL_PROXY, *NO_PROXY)

# Each gets a bundle of its own: what it held, and the shim's CA.
BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
TRUST_VARIABLES = (*BUNDLE_VARIABLES, "SSL_CERT_DIR", "AWS_CA_BUNDLE", POSTGRES_CA)


def bundle_name(variable: str) -> str:
    return f"{variable.lower()}.pem"


def through_the_shim(
    port: int, folder: str, hosts: Iterable[str], no_proxy: str, urls: Iterable[str] = ()
) -> dict[str, str]:
    """The agent's variables. An exemption that covers a route's host is left to the shim to apply."""
    listed = [host_and_port(host) for host in hosts]
    listed += [(urlsplit(url).hostname or "", None) for url in urls if is_http_url(url)]
    entries = dict.fromkeys(["127.0.0.1", "localhost", *_entries(no_proxy)])
    kept = [entry for entry in entries if not any(is_exempt(*host, entry) for host in listed)]
    return {
        **dict.fromkeys((*HTTP_PROXY, *HTTPS_PROXY), f"http://127.0.0.1:{port}"),
        **dict.fromkeys(NO_PROXY, ",".join(kept)),
        **{name: f"{folder}/{bundle_name(name)}" for name in BUNDLE_VARIABLES},
        "NODE_USE_ENV_PROXY": "1",
    }


def is_exempt(host: str, port: int | None, no_proxy: str) -> bool:
    """An entry is *, a network, or a domain with its subdomains and perhaps a port. None is any port."""
    for entry in _entries(no_proxy.lower()):
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
        domain, _, only_port = entry.lstrip("*.").partition(":")
        is_on_port = port is None or only_port in ("", str(port))
        if entry == "*" or (is_on_port and f".{host}".endswith(f".{domain}")):
            return True
    return False


def _entries(no_proxy: str) -> list[str]:
    return no_proxy.replace(",", " ").split()
