"""Where a Service's traffic goes, and whether it crosses the shims on the way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.service import Service
from chaos_agents.stages.kubernetes.names import INBOUND, INBOUND_PORT, Manifest
from chaos_agents.stages.kubernetes.pods import labels_of


@dataclass(frozen=True)
class Entry:
    """One port of a Service."""

    name: str
    port: int
    target_port: int | str
    selector: dict[str, str]
    headless: bool = False

    @classmethod
    def of(cls, manifest: Manifest, wanted: Service) -> Self:
        spec = manifest["spec"]
        if spec.get("type") == "ExternalName" or not spec.get("selector"):
            raise CannotRun(
                f"The Service {wanted.name} selects no pods of its namespace. Name one that does."
            )
        ports = {each["port"]: each for each in spec.get("ports", []) if each.get("protocol", "TCP") == "TCP"}
        number = wanted.port or (next(iter(ports)) if len(ports) == 1 else None)
        if number is None or number not in ports:
            raise CannotRun(
                f"The Service {wanted.name} has these TCP ports: {', '.join(map(str, ports)) or 'none'}. "
                "Name one of them as the service's `port`."
            )
        target_port = ports[number].get("targetPort", number)
        return cls(wanted.name, number, target_port, spec["selector"], spec.get("clusterIP") == "None")

    def port_on(self, pod: Manifest) -> int | None:
        """Where tasks enter this pod, through its shim if it has one there. None if it is not behind us."""
        if not self.selector.items() <= labels_of(pod).items():
            return None
        if isinstance(self.target_port, int):
            return INBOUND_PORT if self._skips_shim(pod) else self.target_port
        containers = (*pod["spec"]["containers"], *pod["spec"].get("initContainers", []))
        ports = (port for container in containers for port in container.get("ports", []))
        return next((port["containerPort"] for port in ports if port.get("name") == self.target_port), None)

    def twin(self, name: str, pods: Iterable[Manifest]) -> "Entry | None":
        """The Service that the load needs in place of this one, if any.

        A port's name moves to the shim, but its number cannot. And a headless Service maps no ports.
        """
        if any(self._skips_shim(pod) and self.port_on(pod) for pod in pods):
            return Entry(name, self.port, INBOUND_PORT, self.selector | {INBOUND: str(self.target_port)})
        return Entry(name, self.port, self.target_port, self.selector) if self.headless else None

    def _skips_shim(self, pod: Manifest) -> bool:
        return labels_of(pod).get(INBOUND) == str(self.target_port)

    @property
    def url(self) -> str:
        """The load runs in the same namespace."""
        return f"http://{self.name}:{self.port}"
