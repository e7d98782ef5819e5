"""`python -m chaos_agents.operator.smoke_test HOST CA_FILE`, for `helm test`: the webhook must wire a pod."""

import asyncio
import base64
import ssl
import sys

import aiohttp

from chaos_agents.spec.wiring import ANNOTATION
from chaos_agents.stages.kubernetes.names import SHIM

_POD = {
    "metadata": {"annotations": {ANNOTATION: "routes: {llm: MODEL_URL}"}},
    "spec": {"containers": [{"name": "agent", "env": [{"name": "MODEL_URL", "value": "http://model"}]}]},
}


async def is_wired(host: str, ca_file: str) -> bool:
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ca_file))
    async with aiohttp.ClientSession(
        f"https://{host}", connector=connector, raise_for_status=True, timeout=aiohttp.ClientTimeout(total=30)
    ) as session:
        await session.get("/ready")
        reply = await session.post("/inject", json={"request": {"uid": "trial", "object": _POD}})
        return SHIM.encode() in base64.b64decode((await reply.json())["response"].get("patch", ""))


if __name__ == "__main__":
    try:
        if not asyncio.run(is_wired(*sys.argv[1:])):
            sys.exit("The webhook answers, but it added no shim.")
    except (aiohttp.ClientError, TimeoutError) as error:
        sys.exit(f"The operator does not answer: {error!r}")
    print("The operator is ready, its certificate is trusted, and its webhook adds shims.")
