"""The files that the engine writes for a run. All of them pass through the run's one scrubber."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.engine.library import Library
from chaos_agents.engine.masking import EventMasker
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stored_campaign import StoredCampaign
from chaos_agents.history.events import RunStarted
from chaos_agents.history.file import HISTORY
from chaos_agents.spec.campaign import FaultCampaign


@contextlib.asynccontextmanager
async def open_run_folder(
    folder: Path, campaign: FaultCampaign, start: RunStarted, scrubber: Scrubber
) -> AsyncIterator[tuple[Recorder, Library]]:
    """A value may be written before anything shows it to be a credential, so the end masks all again."""
    masker = EventMasker(scrubber, start.run)
    stored = await asyncio.to_thread(StoredCampaign, campaign, scrubber)
    folder.mkdir(parents=True, exist_ok=True)
    await asyncio.to_thread(stored.save, folder)
    known = scrubber.count

    def mask_again() -> None:
        if scrubber.count > known:
            masker.mask_again(folder / HISTORY, recorder.length_in_doubt())
            library.drop_secrets()
            stored.save(folder)

    with (folder / HISTORY).open("wb") as history:
        recorder, library = Recorder(history, start, masker), Library(campaign.spec, folder, scrubber)
        try:
            yield recorder, library
        finally:
            # In a thread, since a runner must go on answering the operator. No interruption cuts it short.
            masking = asyncio.create_task(asyncio.to_thread(mask_again))
            while not masking.done():
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.shield(masking)
