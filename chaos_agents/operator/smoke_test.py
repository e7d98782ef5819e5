"""`python -m chaos_agents.operator.smoke_test HOST CA_FILE`, for `helm test`: the webhook must wire a pod."""

import base64
import ssl
import sys

import httpx

from chaos_agents.spec.wiring import ANNOTATION
from chaos_agents.stages.kubernetes.names import SHIM

_POD = {
    "metadata": {"annotations": {ANNOTATION: "routes: {llm: MODEL_URL}"}},
    "spec": {"containers": [{"name": "agent", "env": [{"name": "MODEL_URL", "value": "http://model"}]}]},
}


def is_wired(host: str, ca_file: str) -> bool:
    tls = ssl.create_default_context(cafile=ca_file)
    with httpx.Client(base_url=f"https://{host}", verify=tls, timeout=30, trust_env=False) as client:
        client.get("/ready").raise_for_status()
        reply = client.post(
            "/inject", json={"request": {"uid": "test", "namespace": "test", "object": _POD}}
        ).raise_for_status()
    return SHIM.encode() in base64.b64decode(reply.json()["response"].get("patch", ""))


if __name__ == "__main__":
    try:
        if not is_wired(*sys.argv[1:]):
            sys.exit("The webhook answers, but it added no shim.")
    except httpx.HTTPError as error:
        sys.exit(f"The operator does not answer: {error!r}")
    print("The operator is ready, its certificate is trusted, and its webhook adds shims.")
