"""Loads a campaign, and runs it on the stage that the options choose."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple, Self

from chaos_agents.base.errors import BadInput
from chaos_agents.base.scrubber import is_masked
from chaos_agents.checks.judge import Result
from chaos_agents.cli.folders import own_folder
from chaos_agents.cli.local import check_go_aheads, run_locally
from chaos_agents.engine.stored_campaign import CAMPAIGN
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_one, load_together
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.stages.local.attached import shared_secret


class Venue(NamedTuple):
    local: Path | None
    agents: LocalAgents | None
    namespace: str | None

    @classmethod
    def load(cls, file: Path, local: Path | None, namespace: str | None) -> tuple[Self, FaultCampaign]:
        if local and namespace:
            raise BadInput("--namespace is for a cluster and --local is for this machine; keep one")
        campaign, agents = load_together(file, local) if local else (load_one(file, FaultCampaign), None)
        if agents and agents.running:
            shared_secret(os.environ)  # A mistake should come before a run's folder.
        return cls(local, agents, namespace), campaign

    @classmethod
    def of_run(
        cls, folder: Path, stage: str, local: Path | None, namespace: str | None
    ) -> tuple[Self, FaultCampaign]:
        """For running the campaign of a stored run again."""
        if stage == "local" and not local and not namespace:
            raise BadInput(
                f"{folder} is a local run; name its agents with --local, or a cluster's --namespace"
            )
        venue, campaign = cls.load(stored := folder / CAMPAIGN, local, namespace)
        if is_masked(str(campaign.spec.load.written())):
            fix = "write them back in, or use load.headersFrom in their place"
            raise BadInput(f"{stored}: its credentials are stored masked; {fix}")
        return venue, campaign

    @property
    def options(self) -> str:
        """As they are written on the command line."""
        if self.local:
            return f"--local {shlex.quote(str(self.local))}"
        return f"-n {self.namespace}" if self.namespace else ""

    def run(self, campaign: FaultCampaign, out: Path | None) -> tuple[Result, Path]:
        if self.local:
            check_go_aheads(campaign)
        with own_folder(out, campaign.metadata.name) as folder:
            if self.local and self.agents:
                return run_locally(campaign, self.agents, self.local.parent, folder), folder
            from chaos_agents.cli.cluster import run_in_cluster  # The Kubernetes client is slow to import.

            return run_in_cluster(campaign, self.namespace, folder), folder
