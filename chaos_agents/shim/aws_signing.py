"""AWS's Signature Version 4, which covers a request's body: an edited request must be signed again."""

import hashlib
import hmac
import os
import re
from dataclasses import replace
from urllib.parse import quote, unquote

from chaos_agents.control.setup import ORIGINAL_PREFIX
from chaos_agents.protocols.messages import Request

_ALGORITHM = "AWS4-HMAC-SHA256"
_AUTHORIZATION = re.compile(rf"{_ALGORITHM} Credential=([^/]+)/([^,]+), ?SignedHeaders=([^,]+),")
_BODY_DIGEST = "x-amz-content-sha256"
_SEAL = (
    "the request is signed (AWS SigV4), and an edit would only break the signature; give the agent's key in"
    " AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY and set signAws in its wiring, or edit the reply"
)


def is_signed(request: Request) -> bool:
    return request.header("authorization").startswith("AWS4-")


def seal_of(request: Request) -> str:
    """Why a signed request must not be edited; empty where the shim has the key that signed it."""
    found = _AUTHORIZATION.match(request.header("authorization"))
    has_key = found and found[1] == _variable("AWS_ACCESS_KEY_ID") and _variable("AWS_SECRET_ACCESS_KEY")
    # Each chunk of such an upload has a signature or a checksum of its own.
    return "" if has_key and not request.header(_BODY_DIGEST).startswith("STREAMING") else _SEAL


def signed_again(request: Request) -> Request:
    """For the same time, scope and headers as before."""
    if not (found := _AUTHORIZATION.match(request.header("authorization"))):
        return request
    key_id, scope = found[1], found[2]
    digest = request.header(_BODY_DIGEST)
    if digest != "UNSIGNED-PAYLOAD":
        digest = hashlib.sha256(request.body).hexdigest()
    headers = [(name, digest if name.lower() == _BODY_DIGEST else value) for name, value in request.headers]
    values: dict[str, list[str]] = {}
    for name, value in headers:
        values.setdefault(name.lower(), []).append(" ".join(value.split()))
    names = [name for name in found[3].split(";") if name in values]
    path, _, query = request.target.partition("?")
    canonical = [
        request.method,
        # Every service but S3 encodes the path a second time.
        path if "/s3/" in scope else quote(path, safe="/~"),
        _canonical_query(query),
        "".join(f"{name}:{','.join(values[name])}\n" for name in names),
        ";".join(names),
        digest,
    ]
    summary = hashlib.sha256("\n".join(canonical).encode("latin-1", errors="replace")).hexdigest()
    signature = f"AWS4{_variable('AWS_SECRET_ACCESS_KEY')}".encode()
    for text in (*scope.split("/"), "\n".join([_ALGORITHM, request.header("x-amz-date"), scope, summary])):
        signature = hmac.digest(signature, text.encode(), "sha256")
    said = f"{_ALGORITHM} Credential={key_id}/{scope}, SignedHeaders={';'.join(names)}"
    said += f", Signature={signature.hex()}"
    return replace(request, headers=[(n, said if n.lower() == "authorization" else v) for n, v in headers])


def _canonical_query(query: str) -> str:
    pairs = (pair.partition("=")[::2] for pair in query.split("&") if pair)
    encoded = sorted(tuple(quote(unquote(text), safe="~") for text in pair) for pair in pairs)
    return "&".join(map("=".join, encoded))


def _variable(name: str) -> str:
    """The stage passes it on only under `signAws`."""
    return os.environ.get(ORIGINAL_PREFIX + name, "")
