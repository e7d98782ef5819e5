"""The certificate that the forward proxy shows, and the bundles that make the agent trust it."""

import ssl
from collections.abc import Iterable
from pathlib import Path

from chaos_agents.control.proxying import BUNDLE_VARIABLES, bundle_name
from chaos_agents.shim.outside import Outside, certificates_at

_AUTHORITY = "ca.pem"
_IDENTITY = "proxy.pem"


def prepare_interception(folder: Path, hosts: Iterable[str], outside: Outside) -> ssl.SSLContext:
    """A later start of the shim keeps the CA, since a running agent has read its bundle already."""
    if not (folder / _IDENTITY).exists():
        _issue(folder, sorted(set(hosts)))
    authority = (folder / _AUTHORITY).read_text()
    for variable in BUNDLE_VARIABLES:
        bundle = [*dict.fromkeys(_trusted_before(variable, outside)), authority]
        publish(folder / bundle_name(variable), "\n".join(bundle), 0o644)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    context.load_cert_chain(folder / _IDENTITY)
    return context


def publish(path: Path, text: str, mode: int) -> None:
    """Nobody reads half a file."""
    draft = path.with_name(f".{path.name}")
    draft.touch(0o600)
    draft.write_text(text)
    draft.chmod(mode)
    draft.replace(path)


def _issue(folder: Path, hosts: list[str]) -> None:
    # It costs memory that other shims need not spend.
    from chaos_agents.control.certificates import proxy_identity

    authority, identity = proxy_identity(hosts)
    publish(folder / _AUTHORITY, authority, 0o644)
    publish(folder / _IDENTITY, identity.certificate + identity.key, 0o600)


def _trusted_before(variable: str, outside: Outside) -> list[str]:
    """What the clients that read this variable would have trusted."""
    if (own := outside.certificates(variable)) is not None:
        return own
    if variable == "NODE_EXTRA_CA_CERTS":
        return []  # It adds to Node's own roots.
    if variable == "REQUESTS_CA_BUNDLE":
        inherited = outside.certificates("CURL_CA_BUNDLE")
    else:
        inherited = outside.certificates("SSL_CERT_FILE")
    return inherited or [*_public_roots(), *(outside.certificates("SSL_CERT_DIR") or ())]


def _public_roots() -> list[str]:
    """Some clients default to the system's roots, and others to certifi's."""
    import certifi

    files = filter(None, (ssl.get_default_verify_paths().cafile, certifi.where()))
    return [each for file in files for each in certificates_at(Path(file))]
