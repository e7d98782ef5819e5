"""Learns credentials, and replaces each with a placeholder of its own wherever it turns up."""

import hashlib
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import Any
from urllib.parse import unquote

from chaos_agents.base.credential_search import Found, find_credentials, find_formats
from chaos_agents.base.credentials import (
    MASK,
    Pair,
    certainty_of,
    is_value,
    looks_random,
    named_fields,
    names_next,
    secrets_in_path,
    secrets_under,
)
from chaos_agents.base.known_secrets import KnownSecrets, Span, is_ordinary

# Shorter ones are masked only under their name, since elsewhere they cannot be told from other text.
_SHORTEST = 4
_SHORTEST_NUMBER = 6
_LONGEST = 16 * 1024
# Past this many, they are tokens of one call each, and their encoded forms would take most of the memory.
_MOST_ENCODED = 2000
# No digits, which a reader of answers would take for numbers.
_LETTERS = bytes(b"bcdfghjklmnpqrstvwxz"[byte % 20] for byte in range(256))
_PLACEHOLDER = re.compile(re.escape(MASK) + r"(?:_[a-z]{8})?\]")
_URL = re.compile(r"[a-z][\w+]*://(?:\S*@)?([^/:?#\s]*)[^/?#\s]*([^?#\s]*)")
# Stand-ins and well-known defaults. Masking `postgres` in every text would only give it away.
_COMMON = (
    "test dummy fake mock demo local example default ollama admin root user guest postgres password secret"
)
_STREAM = re.compile(r"\ndata:|\}\r?\n\{")
_PIECE = re.compile(r'"(\w{1,32})": ?"((?:[^"\\\n]|\\.)*+)"|^data: ?(?![ {\[])"?([^\r\n"]*)', re.MULTILINE)


def is_masked(text: str) -> bool:
    return MASK in text


def _named_items(items: Sequence[Any], name: str, is_nested: bool) -> Iterator[tuple[Any, str]]:
    """Each item of a list has the list's name, unless the item before it names it."""
    pair: Pair = "amongPairs" if is_nested else "listInField" if name and isinstance(items, list) else "alone"
    for before, item in pairwise(["", *items]):
        are_texts = isinstance(before, str) and isinstance(item, str)
        is_named = are_texts and names_next(before, item, pair if len(items) == 2 else None)
        yield item, before if is_named else name


class Scrubber:
    """One secret always becomes the same placeholder, which tells nothing of it. Not thread-safe."""

    def __init__(
        self, names: Iterable[str] = (), most: int = 100_000, on_learn: Callable[[str], None] | None = None
    ) -> None:
        """`names` hold credentials, though they do not look it. Past `most` secrets, the first quarter and
        the latest half stay. `on_learn` is told each new one."""
        self._names = {name.lower() for name in names}
        self._most = most
        self._on_learn = on_learn
        self._key = os.urandom(32)
        self._secrets: dict[str, None] = {}
        self._known = KnownSecrets()
        self._unfiled: list[str] = []
        self._public_words: set[str] = set(_COMMON.split())
        self._public: re.Pattern[str] | None = None
        self.count = 0
        """How many it has learned. A text that was scrubbed at a lower count may hold the later ones."""

    def allow_words(self, words: Iterable[str]) -> None:
        """A password that is one of these ordinary words, such as `test`, is masked only under its name."""
        self._public_words.update(filter(is_ordinary, words))

    def allow_pattern(self, pattern: re.Pattern[str]) -> None:
        """What matches is never masked, not even as a part of a credential."""
        self._public = pattern

    def add(self, secret: str) -> None:
        if secret in self._secrets or not _SHORTEST <= len(secret) <= _LONGEST or not is_value(secret):
            return
        if self._public and self._public.search(secret):
            for rest in self._public.sub("\n", secret).split("\n"):
                if not is_ordinary(rest):
                    self.add(rest)
            return
        if secret.isdigit() and len(secret) < _SHORTEST_NUMBER:
            return
        if len(self._secrets) >= self._most:
            self._forget_some()
        self._secrets[secret] = None
        self._unfiled.append(secret)
        self.count += 1
        if self._on_learn:
            self._on_learn(secret)
        # A log takes a private key line by line.
        for line in secret.splitlines() if "\n" in secret else ():
            if len(line := line.strip()) >= 16 and " " not in line:
                self.add(line)

    def _forget_some(self) -> None:
        first, latest = islice(self._secrets, self._most // 4), islice(self._secrets, self._most // 2, None)
        self._unfiled = [*first, *latest]
        self._secrets, self._known = dict.fromkeys(self._unfiled), KnownSecrets()

    def learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        """From headers, parameters or variables."""
        for name, value in pairs:
            if self._names and name.lower() in self._names:
                self.add(value.rpartition(" ")[2])
            elif name == "key" or certainty_of(name) != "no":
                for secret in secrets_under(name, value):
                    self.add(secret)
            if "://" in value or value.startswith("{") or "assword=" in value:
                self.learn_text(value)

    def learn_variable(self, name: str, value: str, is_from_secret: bool = False) -> None:
        """A base URL may hold a token in its path. A Secret also holds settings that all may know."""
        self.learn([(name, value)])
        if url := _URL.match(value):
            for segment in secrets_in_path(url[2], is_from_secret):
                self.add(segment)
            if is_from_secret and "." in url[1] and url[1] != "127.0.0.1":
                self.add(url[1])
        elif is_from_secret and len(value) >= 12 and looks_random(value.strip()):
            self.add(value.strip())

    def learn_file(self, path: str, content: bytes) -> None:
        """A file of settings, or one that is named for the credential that it holds."""
        text, name = content.decode(errors="replace"), path.rpartition("/")[2]
        self.learn_text(text, is_settings=True)
        if not re.search(r"\s|[:=].*[^=]", text.strip()):
            self.learn([(name, text)])

    def learn_query(self, target: str) -> None:
        if query := target.partition("?")[2]:
            pairs = [pair.partition("=")[::2] for pair in query.split("&")]
            self.learn([*((name, unquote(value)) for name, value in pairs if "%" in value), *pairs])

    def learn_text(self, text: str, is_settings: bool = False) -> None:
        self._learn_found(find_credentials(text, is_settings))

    def learn_data(self, data: Any, name: str = "", is_item: bool = False) -> None:
        """From parsed JSON or YAML."""
        if isinstance(data, dict):
            for _, value, its_name in named_fields(data):
                self.learn_data(value, its_name)
        elif isinstance(data, list | tuple):
            for item, its_name in _named_items(data, name, is_item):
                self.learn_data(item, its_name, is_item=True)
        elif isinstance(data, str | int) and not isinstance(data, bool):
            self.learn([(name, str(data))] if name != "key" else ())
            self.learn_text(str(data))

    def _learn_found(self, found: Iterable[Found]) -> None:
        for each in found:
            for secret in each.secrets:
                self.add(secret)

    def holds_secret(self, text: str) -> bool:
        """Whether it holds one that was learned, or a key of a well-known format."""
        self._learn_found(find_formats(text))
        return any(self._find_known(text)) or any(self._find_in_pieces(text))

    def may_change(self, document: str) -> bool:
        """A quick look at a whole JSON document. False where `scrub` would change none of its strings."""
        return (
            "\\ndata:" in document
            or "}\\n{" in document
            or "}\\r\\n{" in document
            or any(self._find_known(document))
            or any(find_credentials(document))
        )

    def scrub(self, text: str) -> str:
        """It first learns what the text itself gives away."""
        found = list(find_credentials(text))
        self._learn_found(found)
        spans = [*self._find_known(text), *self._find_in_pieces(text)]
        spans += [(each.start, each.end, each.secrets[0]) for each in found if self._is_private(each)]
        if not spans:
            return text
        numbers = {each.start for each in found if each.is_number}
        done = [match.span() for match in _PLACEHOLDER.finditer(text)]
        parts, at = [], 0
        # Of two that overlap, the longer stands for both. Of two readings, the decoded one does.
        for start, end, secret in sorted(spans, key=lambda span: (span[0], -span[1], len(span[2]), span[2])):
            before = bisect_right(done, (start, len(text))) - 1
            if before >= 0 and end <= done[before][1]:
                continue
            if start >= at:
                placeholder = secret and self.placeholder(secret)
                parts += [text[at:start], f'"{placeholder}"' if start in numbers else placeholder]
            at = max(at, end)
        return "".join([*parts, text[at:]])

    def scrub_data(self, data: Any, name: str = "", is_item: bool = False) -> Any:
        """Parsed JSON or YAML. Its keys stay."""
        if isinstance(data, dict):
            return {key: self.scrub_data(value, its_name) for key, value, its_name in named_fields(data)}
        if isinstance(data, list | tuple):
            return type(data)(
                self.scrub_data(*named, is_item=True) for named in _named_items(data, name, is_item)
            )
        if isinstance(data, bool) or not isinstance(data, str | int):
            return data
        text = str(data)
        if name != "key" and secrets_under(name, text) == [text] and self._is_own(text):
            self.add(text)
            return self.placeholder(text)
        return self.scrub(data) if isinstance(data, str) else data

    def placeholder(self, secret: str) -> str:
        """The key is never stored, so a placeholder cannot be used to try guesses."""
        digest = hashlib.blake2b(secret.encode(errors="replace"), key=self._key, digest_size=8).digest()
        return f"{MASK}_{digest.translate(_LETTERS).decode()}]"

    def _is_private(self, found: Found) -> bool:
        return found.end > found.start and self._is_own(found.secrets[0])

    def _is_own(self, secret: str) -> bool:
        return not (self._public and self._public.search(secret))

    def _find_known(self, text: str) -> Iterator[Span]:
        """Secrets are filed only now, since a process that only passes them on never searches."""
        for number, secret in enumerate(self._unfiled, start=len(self._secrets) - len(self._unfiled)):
            self._known.add(secret, with_encodings=number < _MOST_ENCODED)
        self._unfiled.clear()
        for start, end, secret in self._known.find(text) if self._secrets else ():
            if text[start:end] not in self._public_words:
                yield start, end, secret

    def _find_in_pieces(self, text: str) -> Iterator[Span]:
        """A stream splits a secret over its events. The first piece gets the placeholder."""
        if not _STREAM.search(text):
            return
        fields: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
        for piece in _PIECE.finditer(text):
            fields[piece[1]].append(piece.span(2 if piece[1] else 3))
        for pieces in fields.values():
            texts = [text[start:end] for start, end in pieces]
            if len(set(texts)) == 1:
                continue
            joined, starts = "".join(texts), [0, *accumulate(map(len, texts))]
            self.learn_text(joined)
            for start, end, secret in self._find_known(joined):
                first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
                for index in range(first, last + 1) if last > first else ():
                    shift = pieces[index][0] - starts[index]
                    low, high = max(start, starts[index]), min(end, starts[index + 1])
                    yield low + shift, high + shift, secret if index == first else ""
