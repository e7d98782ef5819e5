"""The short form against the A2A SDK's own server."""

import socket
import threading
import time

import pytest
import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard
from starlette.applications import Starlette


class Clerk(AgentExecutor):
    def __init__(self):
        self.heard = {}

    async def execute(self, context, event_queue):
        text, heard = context.get_user_input(), self.heard.setdefault(context.context_id, [])
        heard.append(text)
        if text == "recall":
            await event_queue.enqueue_event(new_text_message(heard[0], context_id=context.context_id))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work(task.new_agent_message([new_text_part("Step 41")]))
        if text == "fail":
            await task.failed(task.new_agent_message([new_text_part("42")]))
        elif text == "book":
            await task.requires_input(task.new_agent_message([new_text_part("Approve?")]))
        elif text == "yes":
            await task.complete(
                task.new_agent_message([new_text_part(f"Resumed: {bool(context.current_task)}")])
            )
        else:
            await task.add_artifact([new_text_part("It is 4")], artifact_id="a")
            await task.add_artifact([new_text_part("2.")], artifact_id="a", append=True, last_chunk=True)
            await task.complete()

    async def cancel(self, context, event_queue):
        pass


@pytest.fixture(scope="module")
def clerk():
    card = AgentCard(name="clerk", capabilities=AgentCapabilities(streaming=True))
    handler = DefaultRequestHandler(Clerk(), InMemoryTaskStore(), card)
    app = Starlette(routes=create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.01)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("version", ["0.3", "1.0"])
@pytest.mark.parametrize(
    ("says", "expected", "outcome", "reason"),
    [
        (["Twice 21?"], {"equals": "It is 42."}, "correct", ""),
        (["Twice 21?"], {"number": 41}, "wrong", "states another number"),
        (["fail"], {"number": 42}, "error", "ended as failed"),
        (["book"], {"contains": "Approve?"}, "correct", ""),
        (["book"], {"contains": "Booked"}, "error", "waits for input"),
        (["book", "yes"], {"equals": "Resumed: True"}, "correct", ""),
        (["I am Ada", "recall"], {"equals": "I am Ada"}, "correct", ""),
    ],
)
def test_a_conversation(load, clerk, version, stream, says, expected, outcome, reason):
    task = {"a2a": {"version": version, "stream": stream}, "turns": [{"say": text} for text in says]}
    done = load.send(clerk, task | {"expect": [expected]})
    assert done.grade.outcome == outcome and reason in done.grade.reason, done.history
