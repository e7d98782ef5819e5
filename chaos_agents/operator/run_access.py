"""Keeps what a finished campaign's status says about its runs' folders true."""

from collections.abc import Iterator
from typing import NamedTuple

from chaos_agents.operator.store import RunStore, run_key
from chaos_agents.spec.status import CampaignStatus, EarlierRun, RunAccess


class Correction(NamedTuple):
    path: str
    """Of the `run` in the campaign, as a JSON patch writes it."""
    number: int
    stated: RunAccess
    true: RunAccess


def corrections(uid: str, status: CampaignStatus, store: RunStore, proxy: str) -> Iterator[Correction]:
    """Marks each run that is gone, and renews the tokens of an earlier installation."""
    runs: dict[str, CampaignStatus | EarlierRun] = {"/status/run": status}
    runs |= {f"/status/history/{at}/run": earlier for at, earlier in enumerate(status.history)}
    for path, each in runs.items():
        key = run_key(uid, each.number)
        if (stated := each.run) and key not in store.open_runs:
            cause = store.why_gone(key)
            true = RunAccess(proxy=proxy, token=store.token(key), removed=cause and (stated.removed or cause))
            if true.written() != stated.written():
                yield Correction(path, each.number, stated, true)
