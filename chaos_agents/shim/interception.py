"""The certificate that the forward proxy shows, and the bundles that make the agent trust it."""

import ssl
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from chaos_agents.control.proxying import BUNDLE_VARIABLES, bundle_name
from chaos_agents.shim.outside import Outside, certificates_at

_AUTHORITY = "ca.pem"
_IDENTITY = "proxy.pem"


def prepare_interception(
    folder: Path, hosts: Iterable[str], outside: Outside, python_path: str
) -> ssl.SSLContext:
    """A later start of the shim keeps the CA, since a running agent has read its bundle already."""
    if not (folder / _IDENTITY).exists():
        _issue(folder, sorted(set(hosts)))
    authority = (folder / _AUTHORITY).read_text()
    for variable in BUNDLE_VARIABLES:
        bundle = [*dict.fromkeys(_trusted_before(variable, outside)), authority]
        publish(folder / bundle_name(variable), "\n".join(bundle), 0o644)
    # Only what the agent did not set itself is taken back.
    added = [name for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE") if outside.certificates(name) is None]
    publish(folder / "added-variables", " ".join(added), 0o644)
    publish(folder / "pythonpath", python_path, 0o644)
    hook = files("chaos_agents.shim.trust_hook").joinpath("sitecustomize.py").read_text()
    publish(folder / "sitecustomize.py", hook, 0o644)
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

    bundles = filter(None, (ssl.get_default_verify_paths().cafile, certifi.where()))
    return [each for file in bundles for each in certificates_at(Path(file))]
