"""The certificates of a cluster: the operator's CA, one CA for each namespace, and what they sign."""

import contextlib
import functools
import hmac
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
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A pod trusts the CA that it was created with, so a rotation would mean restarting every agent.
_LIFETIME = timedelta(days=3650)
_CLOCK_ERROR = timedelta(days=1)
RUNNER_LIFETIME = timedelta(hours=1)

_Key = ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey


@dataclass(frozen=True, repr=False)
class Identity:
    """A certificate and its key, both in PEM."""

    certificate: str
    key: str


def new_authority() -> Identity:
    return _issue("chaos-agents CA", issuer=None, purpose=None)


@functools.lru_cache(maxsize=1024)
def namespace_authority(authority: Identity, namespace: str) -> Identity:
    """The only CA that the shims and loads of a namespace trust.

    The operator's CA does not sign it, so a shim that trusts that one obeys no runner. It is derived from the
    operator's key and needs no storage: Ed25519 signs without randomness, so its bytes never change.
    """
    seed = hmac.digest(authority.key.strip().encode(), f"namespace CA {namespace}".encode(), "sha256")
    parent = x509.load_pem_x509_certificate(authority.certificate.encode())
    validity = parent.not_valid_before_utc, parent.not_valid_after_utc
    key = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
    return _certify("chaos-agents namespace CA", key, parent.serial_number, validity, None, None)


def runner_identity(authority: Identity, namespace: str, run: str) -> Identity:
    """Commands the shims and loads of one namespace, for a short time."""
    issuer = namespace_authority(authority, namespace)
    return _issue(f"run {run}", issuer, ExtendedKeyUsageOID.CLIENT_AUTH, lifetime=RUNNER_LIFETIME)


def control_client_tls(identity: Identity | None = None) -> ssl.SSLContext:
    """Does not verify control ports: they have throwaway certificates, at addresses from the API server."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if identity:
        load_identity(context, identity)
    return context


def operator_client_tls(authority: Identity) -> ssl.SSLContext:
    """Proves to runners that this is the operator."""
    return control_client_tls(_issue("chaos-agents operator", authority, ExtendedKeyUsageOID.CLIENT_AUTH))


def operator_tls(authority: Identity, hosts: Sequence[str]) -> ssl.SSLContext:
    """For the operator's own server, which the API server verifies against the CA."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_identity(context, _issue("chaos-agents operator", authority, ExtendedKeyUsageOID.SERVER_AUTH, hosts))
    return context


def proxy_identity(hosts: Sequence[str]) -> tuple[str, Identity]:
    """A new CA's certificate, and what it signed for these hosts. Its key is dropped, so it signs no more."""
    authority = _issue("chaos-agents shim CA", issuer=None, purpose=None)
    return authority.certificate, _issue(
        "chaos-agents shim", authority, ExtendedKeyUsageOID.SERVER_AUTH, hosts
    )


def load_throwaway_identity(context: ssl.SSLContext) -> None:
    """TLS needs a server certificate even where only the client's is checked."""
    load_identity(context, _issue("chaos-agents control port", None, ExtendedKeyUsageOID.SERVER_AUTH))


def _issue(
    name: str,
    issuer: Identity | None,
    purpose: x509.ObjectIdentifier | None,
    hosts: Sequence[str] = (),
    lifetime: timedelta = _LIFETIME,
) -> Identity:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    validity = now - _CLOCK_ERROR, now + lifetime
    return _certify(name, key, x509.random_serial_number(), validity, issuer, purpose, hosts)


def _certify(
    name: str,
    key: _Key,
    serial: int,
    validity: tuple[datetime, datetime],
    issuer: Identity | None,
    purpose: x509.ObjectIdentifier | None,
    hosts: Sequence[str] = (),
) -> Identity:
    """With no issuer it signs itself, and with no purpose it is a CA.

    Python 3.13 verifies strictly, and wants the key usage and both key identifiers.
    """
    signer = key
    subject = signed_by = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    if issuer:
        loaded = serialization.load_pem_private_key(issuer.key.encode(), password=None)
        if not isinstance(loaded, _Key):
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
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(signed_by)
        .public_key(key.public_key())
        .serial_number(serial)
        .not_valid_before(validity[0])
        .not_valid_after(validity[1])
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
    digest = hashes.SHA256() if isinstance(signer, ec.EllipticCurvePrivateKey) else None
    return Identity(
        certificate=builder.sign(signer, digest).public_bytes(pem).decode(),
        key=key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    )


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def load_identity(context: ssl.SSLContext, identity: Identity) -> None:
    """It takes the place of an earlier one, for new connections."""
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
