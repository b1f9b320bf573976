"""Plain values, as JSON holds them."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]


def leaves(tree: Json, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The keys that lead to each value. A list is a leaf, and so is an empty mapping."""
    for name, value in tree.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*above, name))
        else:
            yield (*above, name), value
