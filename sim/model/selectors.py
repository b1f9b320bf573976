"""Selectors as Kubernetes evaluates them: against the labels that an object has."""

import re
from collections.abc import Callable, Mapping
from operator import ge, gt, le, lt
from typing import Literal

from sim.model.values import NO_LABELS, Labels, Value

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"]
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {"Gt": gt, "Lt": lt, "Gte": ge, "Lte": le}
BOUNDS = tuple(_COMPARISONS)

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def as_integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) else None


class Expression(Value, frozen=True):
    """One test of a label, as in a selector's matchExpressions or a NodePool's requirements."""

    key: str
    operator: Operator
    values: tuple[str, ...] = ()
    min_values: int | None = None

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        return value is not None and self._within_bound(value)

    def _within_bound(self, value: str) -> bool:
        number, bound = as_integer(value), as_integer("".join(self.values[:1]))
        if number is None or bound is None:
            return False
        return _COMPARISONS[self.operator](number, bound)

    def __str__(self) -> str:
        return f"{self.key} {self.operator}" + (f" [{', '.join(self.values)}]" if self.values else "")


def has_labels(labels: Mapping[str, str], wanted: Labels) -> bool:
    return wanted.items() <= labels.items()


class Selector(Value, frozen=True):
    """A label selector. An empty one matches everything; where one may be absent, None matches nothing."""

    labels: Labels = NO_LABELS
    expressions: tuple[Expression, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return has_labels(labels, self.labels) and all(e.matches(labels) for e in self.expressions)

    def narrowed(self, *more: Expression) -> "Selector":
        """With further expressions, in a fixed order and each once, so that equal selectors compare equal."""
        return Selector(self.labels, tuple(sorted({*self.expressions, *more}, key=str)))

    def __str__(self) -> str:
        return ", ".join([*(f"{k}={v}" for k, v in sorted(self.labels.items())), *map(str, self.expressions)])


class NodeTerm(Value, frozen=True):
    """One node selector term. `fields` select on `metadata.name`; `weight` is set on preferred terms."""

    expressions: tuple[Expression, ...] = ()
    fields: tuple[Expression, ...] = ()
    weight: int = 0

    def matches(self, labels: Mapping[str, str], node_name: str) -> bool:
        return (
            bool(self.expressions or self.fields)
            and all(expression.matches(labels) for expression in self.expressions)
            and all(field.matches({"metadata.name": node_name}) for field in self.fields)
        )
