"""Karpenter's requirement algebra: sets of label values that a node might yet take."""

import functools
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from sim.model.labels import ALIASES
from sim.model.selectors import BOUNDS, Expression, as_integer
from sim.model.values import Value


class Requirement(Value, frozen=True):
    """The values allowed for one key: `values`, or with `complement` all but them, within inclusive bounds."""

    key: str
    values: frozenset[str] = frozenset()
    complement: bool = False
    lowest: int | None = None
    highest: int | None = None
    min_values: int | None = None

    @staticmethod
    @functools.lru_cache(maxsize=65536)
    def of(expression: Expression) -> "Requirement":
        key, operator = ALIASES.get(expression.key, expression.key), expression.operator
        if operator not in BOUNDS:
            values = frozenset(expression.values if operator in ("In", "NotIn") else ())
            return Requirement(key, values, operator in ("NotIn", "Exists"), min_values=expression.min_values)
        bound = (as_integer("".join(expression.values[:1])) or 0) + {"Gt": 1, "Lt": -1}.get(operator, 0)
        lowest, highest = (bound, None) if operator.startswith("G") else (None, bound)
        return Requirement(key, frozenset(), True, lowest, highest, expression.min_values)

    @staticmethod
    @functools.lru_cache(maxsize=65536)
    def one_of(key: str, *values: str) -> "Requirement":
        return Requirement(ALIASES.get(key, key), frozenset(values))

    @property
    def allows_absence(self) -> bool:
        """Whether it reads as NotIn or DoesNotExist. A contradiction reads as the latter."""
        return self.complement == bool(self.values)

    @property
    def is_list(self) -> bool:
        """Whether it reads as In."""
        return bool(self.values) and not self.complement

    @property
    def only_value(self) -> str | None:
        return next(iter(self.values)) if len(self.values) == 1 and not self.complement else None

    def has(self, value: str) -> bool:
        return (value in self.values) != self.complement and _within(value, self.lowest, self.highest)

    def __and__(self, other: "Requirement") -> "Requirement":
        lowest = max((b for b in (self.lowest, other.lowest) if b is not None), default=None)
        highest = min((b for b in (self.highest, other.highest) if b is not None), default=None)
        min_values = max(self.min_values or 0, other.min_values or 0) or None
        if lowest is not None and highest is not None and lowest > highest:
            return Requirement(self.key, min_values=min_values)
        if self.complement and other.complement:
            excluded = frozenset(v for v in self.values | other.values if _within(v, lowest, highest))
            return Requirement(self.key, excluded, True, lowest, highest, min_values)
        listed, rule = (other, self) if self.complement else (self, other)
        return Requirement(self.key, frozenset(filter(rule.has, listed.values)), min_values=min_values)

    def agrees_with(self, other: "Requirement") -> bool:
        """Whether some value, or the label's absence, meets both."""
        if self.allows_absence and other.allows_absence:
            return True
        if self.complement and other.complement:
            return (self & other).complement
        listed, rule = (other, self) if self.complement else (self, other)
        return any(map(rule.has, listed.values))

    def expressions(self) -> list[Expression]:
        """As written to a NodeClaim. Like Karpenter, this loses the exclusions of a bounded requirement."""
        bounds = [] if self.lowest is None else [Expression(self.key, "Gte", (str(self.lowest),), self.min_values)]
        if self.highest is not None:
            bounds.append(Expression(self.key, "Lte", (str(self.highest),), self.min_values))
        values = tuple(sorted(self.values))
        if self.complement:
            return bounds or [Expression(self.key, "NotIn" if values else "Exists", values, self.min_values)]
        return [Expression(self.key, "In" if values else "DoesNotExist", values, self.min_values)]

    def __str__(self) -> str:
        return " and ".join(map(str, self.expressions()))


def only_values(requirements: Iterable[Requirement]) -> dict[str, str]:
    """By key, the value of each requirement that allows only one."""
    return {one.key: value for one in requirements if (value := one.only_value) is not None}


def _within(value: str, lowest: int | None, highest: int | None) -> bool:
    if lowest is None and highest is None:
        return True
    number = as_integer(value)
    return number is not None and (lowest is None or number >= lowest) and (highest is None or number <= highest)


@functools.lru_cache(maxsize=1024)
def anything(key: str) -> Requirement:
    return Requirement(key, complement=True)


class Requirements:
    """One Requirement a key. Interned, so that identity is equality and every combination is worked out once."""

    _interned: ClassVar["weakref.WeakValueDictionary[frozenset[Requirement], Requirements]"] = (
        weakref.WeakValueDictionary()
    )

    def __init__(self, by_key: dict[str, Requirement]) -> None:
        self.by_key = by_key
        self.minimums = {key: r.min_values for key, r in by_key.items() if r.min_values}
        self._joined: dict[Requirements | Requirement, Requirements] = {}
        self._clashes: dict[tuple[Requirements, frozenset[str] | None], str | None] = {}

    @classmethod
    def of(cls, requirements: Iterable[Requirement]) -> "Requirements":
        by_key: dict[str, Requirement] = {}
        for requirement in requirements:
            earlier = by_key.get(requirement.key)
            by_key[requirement.key] = requirement if earlier is None else earlier & requirement
        identity = frozenset(by_key.values())
        found = cls._interned.get(identity)
        if found is None:
            found = cls._interned[identity] = cls(dict(sorted(by_key.items())))
        return found

    @classmethod
    def parse(cls, expressions: Iterable[Expression] = (), labels: Mapping[str, str] | None = None) -> "Requirements":
        from_labels = (Requirement.one_of(key, value) for key, value in (labels or {}).items())
        return cls.of([*map(Requirement.of, expressions), *from_labels])

    @functools.cached_property
    def optional_keys(self) -> tuple[str, ...]:
        """The keys whose requirement is met by a node without that label."""
        return tuple(key for key, requirement in self.by_key.items() if requirement.allows_absence)

    def __iter__(self) -> Iterator[Requirement]:
        return iter(self.by_key.values())

    def __getitem__(self, key: str) -> Requirement:
        """An undefined key allows anything."""
        return self.by_key.get(key) or anything(key)

    def __and__(self, other: "Requirements | Requirement") -> "Requirements":
        joined = self._joined.get(other)
        if joined is None:
            added = other if isinstance(other, Requirements) else [other]
            joined = self._joined[other] = Requirements.of([*self, *added])
        return joined

    def without(self, *keys: str) -> "Requirements":
        return Requirements.of(r for r in self if r.key not in keys) if self.by_key.keys() & keys else self

    def replacing(self, requirement: Requirement) -> "Requirements":
        return Requirements.of({**self.by_key, requirement.key: requirement}.values())

    def incompatible_key(self, wanted: "Requirements", exempt: frozenset[str] | None = frozenset()) -> str | None:
        """The first key on which a node with these requirements cannot give what is wanted.

        A key that is undefined here clashes unless it is `exempt`, or its absence will do. None exempts every key.
        """
        try:
            return self._clashes[wanted, exempt]
        except KeyError:
            key = next((r.key for r in wanted if not self.allows(r, exempt)), None)
            self._clashes[wanted, exempt] = key
            return key

    def allows(self, wanted: Requirement, exempt: frozenset[str] | None = frozenset()) -> bool:
        own = self.by_key.get(wanted.key)
        if own is None:
            return exempt is None or wanted.key in exempt or wanted.allows_absence
        return own.agrees_with(wanted)

    def intersects(self, other: "Requirements") -> bool:
        return self.incompatible_key(other, None) is None

    def expressions(self) -> tuple[Expression, ...]:
        return tuple(expression for requirement in self for expression in requirement.expressions())

    def __str__(self) -> str:
        return ", ".join(map(str, self))


NO_REQUIREMENTS = Requirements.of(())
