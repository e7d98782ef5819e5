"""The certificates of a cluster: the operator's CA, what it signs, and the shims' throwaway ones."""

import contextlib
import ipaddress
import os
import ssl
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A pod trusts the CA that it was created with, so a rotation would mean restarting every agent.
_LIFETIME = timedelta(days=3650)
_CLOCK_ERROR = timedelta(days=1)


@dataclass(frozen=True, repr=False)
class Identity:
    """A certificate and its key, both in PEM."""

    certificate: str
    key: str


def new_authority() -> Identity:
    return _issue("chaos-agents CA", issuer=None, purpose=None)


def engine_tls(authority: Identity) -> ssl.SSLContext:
    """Proves to shims and loads that this is the operator.

    It does not verify them: their certificates are throwaways, and their addresses come from the API server.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    _load(context, _issue("chaos-agents engine", authority, ExtendedKeyUsageOID.CLIENT_AUTH))
    return context


def operator_tls(authority: Identity, hosts: Sequence[str]) -> ssl.SSLContext:
    """For the operator's own server, which the API server verifies against the CA."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _load(context, _issue("chaos-agents operator", authority, ExtendedKeyUsageOID.SERVER_AUTH, hosts))
    return context


def proxy_identity(hosts: Sequence[str]) -> tuple[str, Identity]:
    """A new CA's certificate, and what it signed for these hosts. Its key is dropped, so it signs no more."""
    authority = _issue("chaos-agents shim CA", issuer=None, purpose=None)
    return authority.certificate, _issue(
        "chaos-agents shim", authority, ExtendedKeyUsageOID.SERVER_AUTH, hosts
    )


def load_throwaway_identity(context: ssl.SSLContext) -> None:
    """TLS needs a server certificate even where only the client's is checked."""
    _load(context, _issue("chaos-agents control port", None, ExtendedKeyUsageOID.SERVER_AUTH))


def _issue(
    name: str, issuer: Identity | None, purpose: x509.ObjectIdentifier | None, hosts: Sequence[str] = ()
) -> Identity:
    """With no issuer it signs itself, and with no purpose it is a CA.

    Python 3.13 verifies strictly, and wants the key usage and both key identifiers.
    """
    key = signer = ec.generate_private_key(ec.SECP256R1())
    subject = signed_by = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    if issuer:
        loaded = serialization.load_pem_private_key(issuer.key.encode(), password=None)
        if not isinstance(loaded, ec.EllipticCurvePrivateKey):
            raise ValueError("the CA's key is not an elliptic-curve key")
        signer, signed_by = loaded, x509.load_pem_x509_certificate(issuer.certificate.encode()).subject
    is_authority = purpose is None
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(signed_by)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_ERROR)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )
    if purpose:
        builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), critical=False)
    pem = serialization.Encoding.PEM
    return Identity(
        certificate=builder.sign(signer, hashes.SHA256()).public_bytes(pem).decode(),
        key=key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    )


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _load(context: ssl.SSLContext, identity: Identity) -> None:
    with _as_file((identity.certificate + identity.key).encode()) as path:
        context.load_cert_chain(path)


@contextlib.contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """`ssl` reads keys only from files. One in memory needs no writable folder, and leaves no trace."""
    if sys.platform == "linux":
        with os.fdopen(os.memfd_create("identity"), "wb", buffering=0) as memory:
            memory.write(content)
            yield f"/proc/self/fd/{memory.fileno()}"
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(content)
            yield file.name
