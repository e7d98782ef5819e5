"""How the agent reached the world before it had a shim: its proxy, and the CAs that it trusted."""

import base64
import contextlib
import ipaddress
import os
import re
import ssl
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from yarl import URL

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.store_tls import POSTGRES_CA
from chaos_agents.control.proxying import ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, NO_PROXY, is_exempt
from chaos_agents.control.setup import ORIGINAL_PREFIX
from chaos_agents.spec.wiring import is_http_url

# Only certificates are copied, since such a file may hold a key as well.
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Outside:
    def __init__(self, trust: Mapping[str, str]) -> None:
        self._trust = trust
        self._no_proxy = _original(*NO_PROXY)
        self._proxies = {
            "http": _with_scheme(_original(*HTTP_PROXY, *ALL_PROXY)),
            "https": _with_scheme(_original(*HTTPS_PROXY, *ALL_PROXY)),
        }

    def check_proxies(self) -> None:
        """With host routes all of the agent's calls come to the shim, which must be able to pass them on."""
        for scheme, url in self._proxies.items():
            if url and not is_http_url(url):
                raise CannotRun(
                    f"the agent's proxy for {scheme} is not an HTTP proxy, so a route by host would cut it "
                    f"off; set {scheme.upper()}_PROXY to an http:// URL, or remove that route"
                )

    def proxy_for(self, url: URL) -> URL | None:
        proxy, host = self._proxies[url.scheme], url.raw_host or ""
        if not is_http_url(proxy) or is_loopback(host) or is_exempt(host, url.port, self._no_proxy):
            return None
        return URL(proxy)

    def certificates(self, variable: str) -> list[str] | None:
        """Those that the agent's variable led to, or None where it was unset."""
        return certificates_at(Path(self._trust[variable])) if variable in self._trust else None

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return self.new_tls()

    def new_tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        variables = (each for each in self._trust if each != POSTGRES_CA)
        own = dict.fromkeys(each for variable in variables for each in self.certificates(variable) or ())
        for certificate in own:
            # One damaged entry must not cost the trust in the rest.
            with contextlib.suppress(ssl.SSLError):
                context.load_verify_locations(cadata=certificate)
        return context


def certificates_at(path: Path) -> list[str]:
    try:
        files = [each for each in path.iterdir() if each.is_file()] if path.is_dir() else [path]
        found = (each for file in files for each in _CERTIFICATE.findall(file.read_bytes()))
        return [each.decode("ascii", errors="ignore") for each in found]
    except OSError as error:
        print(f"The shim cannot read the agent's CA bundle: {error}", file=sys.stderr)
        return []


def basic_login(user: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


def _original(*names: str) -> str:
    return next(filter(None, (os.environ.get(ORIGINAL_PREFIX + name) for name in names)), "")


def _with_scheme(proxy: str) -> str:
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
