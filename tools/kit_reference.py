"""docs/kit-reference.md: the signature and docstring of each public name of the kit, read from its source."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, get_args

from chaos_agents import kit
from chaos_agents.kit.failures import Kind
from chaos_agents.kit.ladder import Effect
from chaos_agents.kit.lifecycle import Stage, State
from chaos_agents.kit.table import Status
from chaos_agents.kit.task import Ruling

_INTRODUCTION = """\
<!-- Generated from the source of chaos_agents.kit by `make generate`. Do not edit. -->
# The kit's reference

Every name in `chaos_agents.kit`. [The manual](kit.md) shows how they fit together.
`Eventually[T]` is a `T` or an awaitable of one. A callback that returns `object` may be plain or async,
but for sinks and those of `Tracker`, which must be plain.
"""
# Hardened calls these, and users have no need to.
_INTERNAL = {f"TaskTable.{name}" for name in ("claim", "note_repair", "finish", "stored")}
_CHOICES = {
    "Effect": Effect,
    "Kind": Kind,
    "Ruling": Ruling,
    "Stage": Stage,
    "State": State,
    "Status": Status,
}
_WIDTH = 100

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def kit_reference() -> str:
    names = sorted(kit.__all__, key=str.lower)
    parts = [_INTRODUCTION.strip(), ", ".join(f"[{name}](#{name.lower()})" for name in names)]
    rows = [
        f"| `{name}` | {', '.join(f'`{each}`' for each in get_args(kind))} |"
        for name, kind in _CHOICES.items()
    ]
    parts.append("\n".join(["| Type | Is one of these strings |", "|---|---|", *rows]))
    for name in names:
        parts += [f"## {name}", *_entry(name, getattr(kit, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(name: str, value: Any) -> Iterator[str]:
    if inspect.isclass(value):
        yield from _class(value)
    elif inspect.isfunction(value):
        node = _parsed(value)
        yield from (_code(_signature(name, node)), _docstring(node))
    elif isinstance(value, tuple):
        yield _code(f"{name} = ({', '.join(f'{type(each).__name__}()' for each in value)})")
    else:
        yield _code(f"{name} = {value!r}")


def _class(kind: type) -> Iterator[str]:
    node, name = _parsed(kind), kind.__name__
    methods = {each.name: each for each in node.body if isinstance(each, _Function)}
    fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
    is_store = hasattr(kind, "__enter__")
    if "__init__" in methods:
        yield _code(_signature(name, methods["__init__"]).removesuffix(" -> None"))
    elif is_store:
        yield _code(f"{name}(path: str | Path)")
    elif fields and (node.decorator_list or issubclass(kind, tuple)):
        yield _code(_wrapped(name, list(map(ast.unparse, fields))))
    else:
        yield _code(f"class {name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()"))
    yield _docstring(node)
    if is_store:
        yield "Open it in the process that uses it, after any fork. `close()` or a `with` block closes it."
    attributes = [*node.body, *(methods["__init__"].body if "__init__" in methods else ())]
    yield "\n".join(_described(attributes))
    for method, each in methods.items():
        is_callable = method == "__call__" and ast.get_docstring(each)
        if is_callable or not (method.startswith("_") or f"{name}.{method}" in _INTERNAL):
            yield from (_code(_signature(f"{name}.{method}", each)), _docstring(each))


def _described(statements: list[ast.stmt]) -> Iterator[str]:
    """The attributes that a docstring follows."""
    for first, second in pairwise(statements):
        match first, second:
            case (
                ast.AnnAssign(target=target) | ast.Assign(targets=[target]),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                yield f"- `{ast.unparse(target).removeprefix('self.')}`: {' '.join(text.split())}"


def _signature(name: str, node: _Function) -> str:
    marks = {ast.unparse(each).rpartition(".")[2] for each in node.decorator_list}
    returns = node.returns
    if "property" in marks and returns:
        return f"{name}: {ast.unparse(returns)}"
    given = node.args
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults]
    parameters = [
        _parameter(*pair) for pair in zip(given.args, defaults, strict=True) if pair[0].arg != "self"
    ]
    parameters += [f"*{ast.unparse(given.vararg)}"] if given.vararg else ["*"] * bool(given.kwonlyargs)
    parameters += [_parameter(*pair) for pair in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    if marks & {"contextmanager", "asynccontextmanager"}:
        assert isinstance(returns, ast.Subscript)
        keyword = "with" if "contextmanager" in marks else "async with"
        return f"{_wrapped(f'{keyword} {name}', parameters)} as {ast.unparse(returns.slice)}".removesuffix(
            " as None"
        )
    head = f"await {name}" if isinstance(node, ast.AsyncFunctionDef) else name
    return _wrapped(head, parameters) + (f" -> {ast.unparse(returns)}" if returns else "")


def _parameter(name: ast.arg, default: ast.expr | None) -> str:
    return ast.unparse(name) + (f" = {ast.unparse(default)}" if default else "")


def _wrapped(head: str, parameters: list[str]) -> str:
    line = f"{head}({', '.join(parameters)})"
    return (
        line
        if len(line) <= _WIDTH
        else "\n".join([f"{head}(", *(f"    {each}," for each in parameters), ")"])
    )


def _parsed(value: Any) -> Any:
    return ast.parse(inspect.getsource(value)).body[0]


def _docstring(node: ast.ClassDef | _Function) -> str:
    return ast.get_docstring(node) or ""


def _code(text: str) -> str:
    return f"```text\n{text}\n```"
