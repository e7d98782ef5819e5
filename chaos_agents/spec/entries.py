"""Walks the plain data of a file, which may have any shape."""

from collections.abc import Iterator
from typing import Any

from chaos_agents.spec.yaml_text import Location

Entry = tuple[Location, dict[str, Any]]


def at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def entries(data: Any, location: Location, *keys: str) -> list[Entry]:
    items = at(data, *keys)
    numbered = enumerate(items if isinstance(items, list) else [])
    return [((*location, *keys, index), item) for index, item in numbered if isinstance(item, dict)]


def texts(data: Any, location: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(data, str):
        yield location, data
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(key, str) and "$(" in key:
                yield (*location, key), key
            yield from texts(value, (*location, key))
