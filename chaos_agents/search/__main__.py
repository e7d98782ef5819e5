"""`python -m chaos_agents.search FOLDER` decides what a run tries next.

It judges every step, and so runs users' regexes and paths. That must not happen in the engine, which holds
the leases.
"""

import resource
import sys
from pathlib import Path

from chaos_agents.search.explorer import Explorer
from chaos_agents.search.findings import Findings
from chaos_agents.search.trial_runner import TrialRunner
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import documents_in

_MOST_BYTES = 1536 * 2**20


def main(explorer: type[Explorer] = Explorer) -> None:
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    folder = Path(sys.argv[1])
    # It is started early, and told when the baseline is over.
    if sys.stdin.readline():
        campaign = FaultCampaign.model_validate(documents_in(folder / "campaign.yaml")[0].data)
        runner = TrialRunner(campaign.spec, folder, sys.stdout, sys.stdin)
        explorer(runner, Findings(campaign, folder, runner)).run()


if __name__ == "__main__":
    main()
