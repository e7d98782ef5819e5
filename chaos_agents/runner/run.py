"""Executes the campaign that the operator assigns, judges it, and sends its folder and its verdict."""

import asyncio
import gc
import json
import logging
from pathlib import Path

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import BadInput
from chaos_agents.base.waiting import cancel, wait_for_event
from chaos_agents.control.client import Credentials
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.steering import Steering
from chaos_agents.history.events import Event
from chaos_agents.history.recording import RECORDING
from chaos_agents.report.folder import close_run
from chaos_agents.runner import messages
from chaos_agents.runner.connection import Connection
from chaos_agents.runner.remote import RemoteRadius, RemoteStage
from chaos_agents.runner.summary import summary_of
from chaos_agents.runner.upload import Upload
from chaos_agents.search.run import run_or_explore
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import parse_campaign

_log = logging.getLogger(__name__)

_UPLOAD_SECONDS = 0.25
_JUDGE_SECONDS = 900


class AssignedRun:
    def __init__(
        self, operator: Connection, steering: Steering, credentials: Credentials, folder: Path
    ) -> None:
        self._operator = operator
        self._steering = steering
        self._stage = RemoteStage(operator, credentials)
        self._folder = folder
        self._upload = Upload(folder, operator.send)
        self._progress: Progress | None = None

    async def execute(self, assignment: messages.Assignment) -> None:
        beating = asyncio.create_task(self._keep_beating())
        try:
            await self._operator.send(await self._outcome(assignment))
        finally:
            await cancel(beating)

    async def _outcome(self, assignment: messages.Assignment) -> messages.Ended:
        try:
            campaign = await asyncio.to_thread(_campaign_of, assignment)
        except BadInput as error:
            return messages.Ended(mistakes=error.args)
        self._steering.prometheus, self._steering.on_event = assignment.prometheus, self._announce
        self._steering.radius = RemoteRadius(self._operator, assignment.most_instances)
        is_over = asyncio.Event()
        uploading = asyncio.create_task(self._keep_uploading(is_over))
        try:
            await run_or_explore(campaign, self._stage, self._folder, self._note, steering=self._steering)
        finally:
            is_over.set()
            await uploading
        # A stop that comes from here on has cut nothing short.
        stop_cause = self._steering.stop_cause
        if self._operator.is_lost:
            return messages.Ended(stop_cause)
        # Judging takes the most memory, and the history must outlast a runner that is killed for it.
        await self._upload.send_changed_files()
        summary, why_unjudged = await self._judge()
        return messages.Ended(stop_cause, summary, why_unjudged)

    async def _judge(self) -> tuple[messages.Summary | None, str]:
        gc.collect()  # The engine's record is full of cycles, and as large as the one that is read now.
        try:
            result = await asyncio.wait_for(asyncio.to_thread(close_run, self._folder), _JUDGE_SECONDS)
        except TimeoutError:
            return None, f"it took over {format_duration(_JUDGE_SECONDS)}"
        except (BadInput, OSError) as error:
            return None, str(error)
        except Exception as error:
            _log.exception("Judging crashed")
            return None, f"judging crashed with {type(error).__name__}, which is a bug"
        await self._upload.send_changed_files()
        return summary_of(result), ""

    def _note(self, progress: Progress) -> None:
        self._progress = progress

    def _announce(self, event: Event) -> None:
        if isinstance(event, messages.Announced):
            self._operator.post(messages.Happened(event))

    async def _keep_beating(self) -> None:
        while True:
            hosts = sorted(host for host in self._steering.upstreams if len(host) <= messages.LONGEST_NAME)
            await self._operator.send(messages.Heartbeat(self._progress, hosts[: messages.MOST_UPSTREAMS]))
            await asyncio.sleep(messages.HEARTBEAT_SECONDS)

    async def _keep_uploading(self, is_over: asyncio.Event) -> None:
        while not await wait_for_event(is_over, _UPLOAD_SECONDS):
            await self._upload.send_growth()
        await self._upload.send_growth()


def _campaign_of(assignment: messages.Assignment) -> FaultCampaign:
    """Compiles its regexes, which the operator never does."""
    written = json.loads(assignment.campaign)
    campaign = parse_campaign(written["metadata"]["name"], written)
    if campaign.spec.recording_from and assignment.recording:
        campaign.spec.recording_from.read(RECORDING, assignment.recording)
    return campaign
