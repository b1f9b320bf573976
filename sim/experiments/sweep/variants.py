"""Turns the `--vary` options into a Scenario for each combination of their values."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from sim.experiments.trials import with_overrides
from sim.inputs import Input, load
from sim.inputs.inventory import Inventory
from sim.inputs.merging import MergedInput
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Acceptance, Scenario
from sim.model.values import fingerprint
from sim.store.sharing import is_shareable

_MOST_VARIANTS = 1000

_CLOSERS = {"[": "]", "{": "}"}
_QUOTES = "\"'"


@dataclass(frozen=True)
class Variant:
    """One combination of the varied values, and the Scenario that it gives."""

    settings: dict[str, str]
    """The values by path, as they may be shown. One that could be a secret is replaced by its number."""
    scenario: Scenario
    values: dict[str, str] = field(default_factory=dict, repr=False)
    """The values by path, as they were given."""
    name: str = ""
    """What tables call it, if its settings are too many to list."""
    is_as_given: bool = False
    """Whether the input has these values already."""


@dataclass(frozen=True)
class SweepInputs:
    """The inputs and options that all variants share. Use it inside `rereadable`, as an input may be a pipe."""

    inputs: Sequence[Input]
    settings: Mapping[str, object] = field(default_factory=dict)
    var: Mapping[str, object] = field(default_factory=dict)
    accept: tuple[Acceptance, ...] = ()

    @cached_property
    def as_given(self) -> Scenario:
        return self._load({})

    def load(self, values: Mapping[str, str]) -> Scenario:
        return self._load(values) if values else self.as_given

    def is_as_given(self, scenario: Scenario) -> bool:
        try:
            return _fingerprint_without_notes(scenario) == _fingerprint_without_notes(self.as_given)
        except InputError:  # the input is whole only with the varied values
            return False

    def manifests(self) -> dict[str, Json]:
        """Each object's manifest at time 0, by key."""
        return {key: document.value for key, document in self._inventory({}).current.items()}

    def changed_manifests(self, values: Mapping[str, str]) -> list[Json]:
        """The manifests of the objects that these values are for, with the values set."""
        if not values:
            return []
        inventory = self._inventory(values)
        found = {one.key: one.value for path in values for one in inventory.find(path.partition(":")[0])}
        return list(found.values())

    def _load(self, values: Mapping[str, str]) -> Scenario:
        return load(*self.inputs, set=with_overrides(self.settings, values), var=self.var).accepting(self.accept)

    def _inventory(self, values: Mapping[str, str]) -> Inventory:
        return MergedInput(self.inputs, with_overrides(self.settings, values), self.var).inventory


def _fingerprint_without_notes(scenario: Scenario) -> str:
    """Stating a default changes the notes on a scenario, and nothing that is simulated."""
    return fingerprint(replace(scenario, assumptions=(), warnings=()), 32)


def parse_vary(options: Iterable[str]) -> dict[str, list[str]]:
    """The values of each PATH=A,B."""
    varied: dict[str, list[str]] = {}
    for option in options:
        path, _, listed = (part.strip() for part in option.partition("="))
        try:
            values = list(_split(listed))
        except ValueError as error:
            raise InputError(str(error), f"--vary {path}") from None
        if not (path and all(values)):
            raise InputError("--vary takes PATH=A,B, as in --vary karpenter.topologyDomains=all-pools,reachable")
        if path in varied or len(set(values)) < len(values):
            raise InputError("give each path, and each of its values, once", f"--vary {path}")
        if path == "seed":
            raise InputError("every variant meets the same seeds; give their number with --seeds", "--vary seed")
        varied[path] = values
    return varied


def _split(listed: str) -> Iterator[str]:
    """Splits at each comma outside brackets, braces and quotes."""
    start = 0
    awaited: list[str] = []  # the closing marks of all that is open, the innermost last
    for position, letter in enumerate(listed):
        if awaited and letter == awaited[-1]:
            awaited.pop()
        elif awaited and awaited[-1] in _QUOTES:
            continue
        elif letter in _CLOSERS or letter in _QUOTES:
            awaited.append(_CLOSERS.get(letter, letter))
        elif letter == "," and not awaited:
            yield listed[start:position].strip()
            start = position + 1
    if awaited:
        raise ValueError(f"a closing {awaited[-1]} is missing")
    yield listed[start:].strip()


def load_variants(source: SweepInputs, varied: Mapping[str, Sequence[str]]) -> list[Variant]:
    """All are loaded before any is run, so that a bad value wastes no time. The first is the baseline."""
    if (count := math.prod(map(len, varied.values()))) > _MOST_VARIANTS:
        raise InputError(f"that makes {count:,} variants, and a sweep takes at most {_MOST_VARIANTS:,}", "--vary")
    variants = []
    for combination in itertools.product(*varied.values()):
        values = dict(zip(varied, combination, strict=True))
        scenario = source.load(values)
        shown = {path: shown_value(path, value, varied[path]) for path, value in values.items()}
        variants.append(Variant(shown, scenario, values, is_as_given=source.is_as_given(scenario)))
    return variants


def shown_value(path: str, value: str, values: Sequence[str]) -> str:
    return value if is_shareable(path, value) else f"(value {values.index(value) + 1})"
