"""Finding the selectors that match a pod without trying them all."""

from collections.abc import Callable
from typing import Generic, TypeVar

from sim.model.pods import PodShape
from sim.model.selectors import Selector
from sim.model.values import Value

T = TypeVar("T")


class PodQuery(Value, frozen=True):
    """The pods in any of the namespaces that match the selector."""

    namespaces: frozenset[str]
    selector: Selector | None

    def matches(self, shape: PodShape) -> bool:
        return self.selector is not None and shape.namespace in self.namespaces and self.selector.matches(shape.labels)


def anchor(selector: Selector) -> tuple[str, str] | None:
    """One label that every matching pod must have."""
    return next(iter(selector.labels.items()), None)


class SelectorIndex(Generic[T]):
    """Items that each select some pods, filed under a label that those must have."""

    def __init__(self, query_of: Callable[[T], PodQuery]) -> None:
        self._query_of = query_of
        self._filed: dict[tuple[str, str] | None, list[T]] = {}
        self._answers: dict[PodShape, list[T]] = {}

    def add(self, item: T, selector: Selector | None) -> None:
        if selector is not None:
            self._filed.setdefault(anchor(selector), []).append(item)
            self.forget()

    def remove(self, item: T, selector: Selector | None) -> None:
        if selector is not None:
            self._filed[anchor(selector)].remove(item)
            self.forget()

    def forget(self) -> None:
        self._answers = {}

    def selecting(self, shape: PodShape) -> list[T]:
        found = self._answers.get(shape)
        if found is None:
            filed = self._filed
            found = self._answers[shape] = [
                item
                for label in (None, *shape.labels.items())
                if label in filed
                for item in filed[label]
                if self._query_of(item).matches(shape)
            ]
        return found
