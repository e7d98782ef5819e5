"""Reads YAML as kubectl does, and remembers the line of every value."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import yaml

from chaos_agents.base.errors import BadInput

LARGEST_FILE = 1024 * 1024
_DEEPEST = 40
_MOST_VALUES = 200_000

Location = tuple[str | int, ...]

# kubectl follows YAML 1.1, except that it has no base-60 numbers and leaves dates as text.
_TRUE = {"true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"}
_FALSE = {"false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"}
_NULL = {"", "~", "null", "Null", "NULL"}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?")
_PASTED = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break spaces with plain ones",
    "```": "remove the Markdown fence",
}


@dataclass(frozen=True)
class Mistake:
    location: Location
    fix: str
    line: int | None = None


@dataclass
class Document:
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    unquoted: dict[Location, str] = field(default_factory=dict)
    """The text of each value that was read as a number or a boolean."""
    mistakes: list[Mistake] = field(default_factory=list)

    def line_of(self, location: Location) -> int | None:
        """For a missing field, that of the nearest value around it."""
        prefixes = (location[:size] for size in range(len(location), -1, -1))
        return next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)


def read_documents(source: str, content: bytes | str) -> list[Document]:
    if len(content) > LARGEST_FILE:
        raise BadInput(f"{source}: it is larger than 1 MiB; make it smaller")
    try:
        _refuse_deep_nesting(source, content)
        builder = _Builder(source)
        documents = [builder.document(node) for node in yaml.compose_all(content, _Loader)]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        line = mark.line + 1 if mark else 1
        raise BadInput(
            f"{source}:{line}: this is not valid YAML ({cause}); {_syntax_fix(content, line)}"
        ) from None
    except yaml.YAMLError as error:
        raise BadInput(f"{source}: {str(error).splitlines()[0]}; save the file as UTF-8 text") from None
    return [document for document in documents if document.data is not None]


def _syntax_fix(content: bytes | str, line: int) -> str:
    text = content if isinstance(content, str) else content.decode(errors="replace")
    nearby = "\n".join(text.splitlines()[max(0, line - 2) : line])
    general = "check the indentation, and quote text that holds a colon, a bracket or a brace"
    return next((fix for sign, fix in _PASTED.items() if sign in nearby), general)


def write_document(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=LARGEST_FILE)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if text.endswith("\n") and text.isascii() else None if _scalar(text) == text else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


class _Loader(yaml.CBaseLoader):
    """Gives every unquoted value one tag, so that `_scalar` alone decides what it is."""

    def resolve(self, kind: type, value: str, implicit: tuple[bool, bool] | bool) -> str:
        return "unquoted" if isinstance(implicit, tuple) and implicit[0] else "tag:yaml.org,2002:str"


def _refuse_deep_nesting(source: str, content: bytes | str) -> None:
    """The composer recurses in C, where too deep a file would crash the process."""
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise BadInput(f"{source}: it nests over {_DEEPEST} deep; flatten it")


def _scalar(text: str) -> Any:
    if text in _NULL:
        return None
    if text in _TRUE or text in _FALSE:
        return text in _TRUE
    digits = text if text[0] in "._" else text.replace("_", "")
    if len(digits) < 300 and _INTEGER.fullmatch(digits):
        number = int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)
        return number if -(2**63) <= number < 2**64 else float(number)
    if _FLOAT.fullmatch(digits) and abs(fraction := float(digits)) != float("inf"):
        # On its way to the API server as JSON, 2.0 becomes 2.
        return int(fraction) if fraction.is_integer() and abs(fraction) < 2**63 else fraction
    return text


def surprise(text: str) -> str | None:
    """Why an unquoted value probably does not mean what its author thinks."""
    value = _scalar(text)
    if isinstance(value, bool) and text.lower() not in ("true", "false"):
        word = str(value).lower()
        return f'kubectl reads an unquoted {text} as {word}; write "{text}" for the text, or {word}'
    if re.match(r"[-+]?0[0-9]", text) or (isinstance(value, float) and text.isdigit()):
        return f'kubectl reads an unquoted {text} as {value}; write "{text}" for the text, or {value}'
    return None


def _is_rest_of_number(pair: tuple[yaml.Node, yaml.Node]) -> bool:
    key, value = pair
    return key.tag == "unquoted" and key.value[:1].isdigit() and value.tag == "unquoted" and not value.value


def _comma_fix(written: str, read: str) -> str:
    number = (
        written.replace(",", "")
        if _GROUPED.fullmatch(written)
        else written.replace(".", "").replace(",", ".")
    )
    plain = f"{number} for the number, or " if _FLOAT.fullmatch(number) else ""
    return f'the comma ends this value, so {written} is read as {read}; write {plain}"{written}" for the text'


class _Builder:
    def __init__(self, source: str) -> None:
        self._source = source
        self._values = 0
        self._characters = 0
        self._document = Document()

    def document(self, node: yaml.Node) -> Document:
        self._document = Document(lines={(): node.start_mark.line + 1})
        self._document.data = self._build(node, ())
        return self._document

    def _build(self, node: yaml.Node, location: Location) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES or len(location) > _DEEPEST:
            raise self._too_large()
        if node.tag not in ("unquoted", *(f"tag:yaml.org,2002:{tag}" for tag in ("str", "map", "seq"))):
            self._complain(location, node, "it has a YAML tag; remove it, or quote text that starts with !")
        if isinstance(node, yaml.MappingNode) and node.flow_style:
            self._check_commas(node, location)
        if isinstance(node, yaml.MappingNode):
            pairs = self._pairs(node, location, depth=0)
            self._document.lines |= {(*location, key): line for key, (line, _) in pairs.items()}
            return {key: self._build(value, (*location, key)) for key, (_, value) in pairs.items()}
        if isinstance(node, yaml.SequenceNode):
            items = list(enumerate(node.value))
            self._document.lines |= {(*location, index): item.start_mark.line + 1 for index, item in items}
            return [self._build(item, (*location, index)) for index, item in items]
        self._count(node.value)
        if node.tag != "unquoted":
            return node.value
        if _NOT_FINITE.fullmatch(node.value):
            self._complain(location, node, "JSON has no such number; quote it, or write a finite one")
        value = _scalar(node.value)
        if isinstance(value, int | float):
            self._document.unquoted[location] = node.value
        return value

    def _pairs(self, node: yaml.Node, location: Location, depth: int) -> dict[str, tuple[int, yaml.Node]]:
        self._values += len(node.value)
        if self._values > _MOST_VALUES or depth > _DEEPEST:
            raise self._too_large()
        pairs: dict[str, tuple[int, yaml.Node]] = {}
        own: set[str] = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._complain(location, key, "a key must be text; quote values that start with { or [")
            elif key.value == "<<" and key.tag == "unquoted":
                for merged in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(merged, yaml.MappingNode):
                        self._complain(location, key, "<< merges only mappings; give it an alias of one")
                        continue
                    inherited = self._pairs(merged, location, depth + 1)
                    if own & inherited.keys():
                        self._complain(location, key, "kubectl lets << override earlier keys; put it first")
                    pairs |= inherited
            else:
                self._count(key.value)
                if not _is_rest_of_number((key, value)):
                    self._check_key(key, location, pairs[key.value][0] if key.value in own else None)
                own.add(key.value)
                pairs[key.value] = (key.start_mark.line + 1, value)
        return pairs

    def _count(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > LARGEST_FILE:
            raise BadInput(
                f"{self._source}: with its aliases expanded it is larger than 1 MiB; make it smaller"
            )

    def _check_commas(self, node: yaml.MappingNode, location: Location) -> None:
        """Between braces, the comma in 1,250 ends the value, and 250 becomes a key with none."""
        for place, (key, value) in enumerate(node.value):
            if value.tag != "unquoted" or not value.value[-1:].isdigit():
                continue
            following = (node.value[index] for index in range(place + 1, len(node.value)))
            rest = [each.value for each, _ in takewhile(_is_rest_of_number, following)]
            if rest:
                self._complain(
                    (*location, str(key.value)),
                    value,
                    _comma_fix(",".join([value.value, *rest]), value.value),
                )

    def _check_key(self, key: yaml.ScalarNode, location: Location, earlier_line: int | None) -> None:
        location = (*location, key.value)
        if earlier_line:
            self._complain(location, key, f"this key is also on line {earlier_line}; keep one")
        elif key.tag == "unquoted" and (read := _scalar(key.value)) != key.value:
            spelled = "null" if read is None else str(read).lower()
            if spelled != key.value or read is None:
                self._complain(location, key, f'kubectl reads this key as {spelled}; write "{key.value}"')

    def _complain(self, location: Location, node: yaml.Node, fix: str) -> None:
        self._document.mistakes.append(Mistake(location, fix, node.start_mark.line + 1))

    def _too_large(self) -> BadInput:
        return BadInput(
            f"{self._source}: with its aliases expanded it has over {_MOST_VALUES:,} values or nests over"
            f" {_DEEPEST} deep; make it smaller"
        )
