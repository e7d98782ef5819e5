"""Decorators that make an agent's calls of models and tools into watched steps."""

import functools
import inspect
import uuid
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar, get_args

from chaos_agents.kit.attempts import Attempts
from chaos_agents.kit.censor import Censor
from chaos_agents.kit.ladder import Action, Effect, Function
from chaos_agents.kit.ledger import current_key
from chaos_agents.kit.parameters import Parameters
from chaos_agents.kit.task import Policy, Task, current_task
from chaos_agents.kit.threads import task_of_thread

P = ParamSpec("P")
T = TypeVar("T")
Check = Callable[[Any, Mapping[str, Any]], object]


class Decorator(Protocol):
    def __call__(self, function: Callable[P, Awaitable[T]], /) -> Callable[P, Coroutine[Any, Any, T]]: ...


def tool(
    *,
    effect: Effect = "write",
    name: str | None = None,
    seconds: float | None = None,
    check: Check | None = None,
    fallback: Callable[..., Any] | None = None,
    polls: bool = False,
    ignore: Collection[str] = (),
) -> Decorator:
    """Marks an async function as a tool. Another agent counts as a tool.

    A `read` may be repeated. So may a `keyed` write, which sends `idempotency_key()` to an upstream that
    honours it. A `write` is repeated only where it surely did not happen.
    `seconds` limits each attempt. `check` gets the result and the arguments by name, and refuses by raising
    or by giving False. `fallback` gets the same arguments as the tool, once nothing else has helped.
    `polls` says that the tool waits for something, so that equal results are no loop.
    `ignore` names the parameters that do not tell one write from another, such as a pool of connections.
    """
    if effect not in get_args(Effect):
        raise ValueError(f"effect is {effect!r}; use one of: {', '.join(get_args(Effect))}")
    return _decorator(
        "tool",
        name,
        seconds=seconds,
        check=check,
        fallback=fallback,
        effect=effect,
        polls=polls,
        ignore=ignore,
    )


def model(
    *,
    name: str | None = None,
    seconds: float | None = None,
    check: Check | None = None,
    fallback: Callable[..., Any] | None = None,
    alternatives: Sequence[Function] = (),
    wants_json: bool = False,
) -> Decorator:
    """Marks an async function with a parameter `messages` as a model.

    Return the provider's whole reply, which says why it ended and what it cost. Where there is a parameter
    `tools`, a call of any other tool is malformed. With `wants_json`, so is text that is not JSON.
    `alternatives` are plain async functions with the same parameters. The rest is as for `tool`.
    """
    settings = {"alternatives": alternatives, "wants_json": wants_json}
    return _decorator("model", name, seconds=seconds, check=check, fallback=fallback, **settings)


def idempotency_key() -> str:
    """The key of the write that this tool makes.

    It is the same in each attempt, and on each replica that gets the task.
    """
    if (key := current_key.get(None)) is None:
        raise RuntimeError('idempotency_key() works only inside a tool whose effect is "keyed" or "write"')
    return str(key)


def _decorator(type: Any, name: str | None, **settings: Any) -> Decorator:
    def decorate(function: Callable[P, Awaitable[T]], /) -> Callable[P, Coroutine[Any, Any, T]]:
        if not inspect.iscoroutinefunction(inspect.unwrap(function)):
            raise TypeError(f"{function!r} is not async; call it from one that is, with asyncio.to_thread")
        if type == "model" and "messages" not in inspect.signature(function).parameters:
            raise TypeError(f"{function!r} has no parameter `messages`; give the conversation that name")
        if unknown := set(settings.get("ignore", ())) - set(inspect.signature(function).parameters):
            raise TypeError(
                f"{function!r} has no parameter {min(unknown)!r}; give `ignore` a list of its parameters"
            )
        action = Action(
            type, name or getattr(function, "__name__", type), function, Parameters(function), **settings
        )

        @functools.wraps(function)
        async def step(*values: P.args, **named: P.kwargs) -> T:
            with task_of_thread():
                # Outside a hardened agent, each call is a task of its own.
                task = current_task.get() or Task(uuid.uuid4().hex, "agent", "", Policy(), Censor())
                result: T = await Attempts(task, action, action.parameters.by_name(values, named)).result()
            return result

        return step

    return decorate
