"""One FaultCampaign in the API server: its status, and the annotations by which people steer it."""

import logging

from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus, RunAccess
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of, unchanged
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import Manifest

_log = logging.getLogger(__name__)

# The object is gone, or a patch's `test` did not hold.
_OVERTAKEN = (404, 409, 422)


class Resource:
    """A later campaign of the same name is never read or written through this."""

    def __init__(self, api: Api, owner: Owner) -> None:
        self.owner = owner
        self._api = api
        self._path = path_of(PLURAL, owner.namespace, owner.name)
        self._is_same = _test("/metadata/uid", owner.uid)

    async def read(self) -> Manifest | None:
        manifest = await self._api.find(self._path)
        return manifest if manifest and Owner.of(manifest) == self.owner else None

    async def replace(self, manifest: Manifest, status: CampaignStatus) -> bool:
        """In place of the status that was read, so that no run begins twice."""
        read = _test("/status", manifest["status"]) if "status" in manifest else unchanged(manifest)
        return await self._write(read, status)

    async def update(self, status: CampaignStatus) -> bool:
        """A run's status that is final stays."""
        return await self._write(_test("/status/conditions/0/status", "False"), status)

    async def correct_access(self, path: str, stated: RunAccess, true: RunAccess) -> bool:
        """Replaces one `run` in the status, unless that has changed since it was read."""
        change = {"op": "replace", "path": path, "value": true.written()}
        return await self._patch(f"{self._path}/status", _test(path, stated.written()), change)

    async def consume(self, annotation: str, value: str) -> bool:
        """Removes a request, unless someone has made another in its place."""
        path = f"/metadata/annotations/{annotation.replace('/', '~1')}"
        return await self._patch(self._path, _test(path, value), {"op": "remove", "path": path})

    async def _write(self, test: Manifest, status: CampaignStatus) -> bool:
        value = status.model_dump(mode="json", exclude_none=True)
        return await self._patch(
            f"{self._path}/status", test, {"op": "add", "path": "/status", "value": value}
        )

    async def _patch(self, path: str, *operations: Manifest) -> bool:
        try:
            await self._api.patch(path, [self._is_same, *operations])
        except ApiError as error:
            if error.status not in _OVERTAKEN:
                raise
            _log.info("%s: a change was not taken: %s", self.owner, error)
            return False
        return True


def _test(path: str, value: object) -> Manifest:
    return {"op": "test", "path": path, "value": value}
