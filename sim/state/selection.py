"""Finding the selectors that match a pod without trying them all."""

from collections import defaultdict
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
        self._answered: defaultdict[tuple[str, str] | None, set[PodShape]] = defaultdict(set)
        """By label, the shapes whose answers may change with the items that are filed under it."""

    def add(self, item: T, selector: Selector | None) -> None:
        if selector is not None:
            self._filed.setdefault(anchor(selector), []).append(item)
            self._forget_answers(anchor(selector))

    def remove(self, item: T, selector: Selector | None) -> None:
        if selector is not None:
            self._filed[anchor(selector)].remove(item)
            self._forget_answers(anchor(selector))

    def forget(self) -> None:
        self._forget_answers(None)

    def _forget_answers(self, label: tuple[str, str] | None) -> None:
        for shape in self._answered.pop(label, ()):
            self._answers.pop(shape, None)

    def selecting(self, shape: PodShape) -> list[T]:
        found = self._answers.get(shape)
        if found is None:
            found = self._answers[shape] = []
            for label in (None, *shape.labels.items()):
                self._answered[label].add(shape)
                if label in self._filed:
                    found += [item for item in self._filed[label] if self._query_of(item).matches(shape)]
        return found
