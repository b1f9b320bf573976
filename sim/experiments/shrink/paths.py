"""Finding and changing values deep inside manifests."""

import copy
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sim.export import Manifest

Path = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


def paths(value: Any, pattern: str) -> Iterator[Path]:
    """Those that exist and match a dotted pattern, in which * is any key or index."""
    name, _, rest = pattern.partition(".")
    for step in _steps(value, name):
        if rest:
            yield from ((step, *path) for path in paths(value[step], rest))
        else:
            yield (step,)


def _steps(value: Any, name: str) -> Iterable[str | int]:
    if isinstance(value, list):
        return range(len(value)) if name == "*" else ()
    if isinstance(value, dict):
        return [key for key in value if name in ("*", key)]
    return ()


def values(value: Any, pattern: str) -> list[Any]:
    return [at(value, path) for path in paths(value, pattern)]


def at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def without_fields(manifests: list[Manifest], unwanted: Collection[Path]) -> list[Manifest]:
    left = copy.deepcopy(manifests)
    for path in sorted(unwanted, reverse=True):
        del at(left, path[:-1])[path[-1]]
    return left


def with_value(manifests: list[Manifest], path: Path, value: object) -> list[Manifest]:
    changed = copy.deepcopy(manifests)
    at(changed, path[:-1])[path[-1]] = value
    return changed
