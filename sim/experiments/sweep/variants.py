"""Turns the `--vary` options into a Scenario for each combination of their values."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sim.inputs import Input, load, rereadable
from sim.model.errors import InputError
from sim.model.scenario import Acceptance, Scenario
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


def load_variants(
    inputs: Sequence[Input],
    varied: Mapping[str, Sequence[str]],
    settings: Mapping[str, object] | None = None,
    var: Mapping[str, object] | None = None,
    accept: tuple[Acceptance, ...] = (),
) -> list[Variant]:
    """All are loaded before any is run, so that a bad value wastes no time. The first is the baseline."""
    if (count := math.prod(map(len, varied.values()))) > _MOST_VARIANTS:
        raise InputError(f"that makes {count:,} variants, and a sweep takes at most {_MOST_VARIANTS:,}", "--vary")
    common = {path: value for path, value in (settings or {}).items() if path not in varied}
    combinations = [dict(zip(varied, values, strict=True)) for values in itertools.product(*varied.values())]
    with rereadable():
        return [
            Variant(_shown(own, varied), load(*inputs, set=common | own, var=var).accepting(accept))
            for own in combinations
        ]


def _shown(settings: Mapping[str, str], varied: Mapping[str, Sequence[str]]) -> dict[str, str]:
    return {
        path: value if is_shareable(path, value) else f"(value {varied[path].index(value) + 1})"
        for path, value in settings.items()
    }
