"""What a recommendation must not make worse: whether pods run at all, how long they wait, downtime and overload."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from sim.analysis.phrases import called
from sim.experiments.sweep.measures import as_count, as_time, overloaded_seconds
from sim.experiments.sweep.statistics import noise_between
from sim.model.labels import ARCH, CAPACITY_TYPE, SPOT
from sim.model.plain import Json
from sim.model.pools import NodePool

_TOLERANCE = 0.05
"""A rise by this share of a figure never counts."""
_SEEDS_TO_JUDGE_A_WORKLOAD = 3
"""One workload's figures jump about. With fewer seeds, only a gross rise counts."""


class Objection(NamedTuple):
    """One reason not to recommend a variant."""

    text: str
    size: float = 1
    """How far the variant is from acceptable, as a share of the bound. It lets a search tell near from far."""
    to_accept: str = ""
    """What a user could do to have the variant recommended all the same, if anything."""


class _Safeguard(NamedTuple):
    """A kind of figure that must not rise beyond noise."""

    figures: Callable[[Json], Mapping[str, float]]
    """Those of one run, by what they are called. One that is missing is 0."""
    topic: str = ""
    """A requirement with this word in its path takes the safeguard's place."""
    show: Callable[[float], str] = as_time
    slight: float = 5
    """A rise of no more than this never counts."""
    gross: float = 300
    """A rise of more than this counts however noisy the figure is, if it also doubles the figure."""
    is_by_workload: bool = False


def _of_workloads(field: str, title: str, topic: str) -> _Safeguard:
    def figures(run: Json) -> dict[str, float]:
        return {f"the {title} of {called(key)}": one[field] for key, one in run["availability"].items()}

    return _Safeguard(figures, topic, is_by_workload=True)


def _overloads(run: Json) -> dict[str, float]:
    return {f"the time for which {called(key)} is overloaded": time for key, time in overloaded_seconds(run).items()}


def _ends_badly(run: Json) -> bool:
    return run["verdict"] in ("stuck", "oscillating")


_SAFEGUARDS = (
    _Safeguard(
        lambda run: {"the share of runs that are stuck or oscillate": _ends_badly(run)}, "", "{:.0%}".format, 0, 0.5
    ),
    _Safeguard(
        lambda run: {"the number of pods left pending": run["pods"]["pending"] * _ends_badly(run)}, "", as_count, 0, 1
    ),
    _Safeguard(lambda run: {"downtime": run["downSeconds"]}, "down"),
    _Safeguard(lambda run: {"the p99 wait": run["pods"]["waitSeconds"]["p99"]}, "wait"),
    _Safeguard(lambda run: {"the time short of pods": run.get("shortSeconds") or 0}, "short"),
    _Safeguard(_overloads, "overloaded", is_by_workload=True),
    _of_workloads("downSeconds", "downtime", "down"),
    _of_workloads("longestWaitSeconds", "longest wait", "wait"),
)


def harms(before: Sequence[Json], after: Sequence[Json], required_paths: Sequence[str]) -> Iterator[Objection]:
    """What the runs `after` make worse. Once users state requirements of their own, only gross harm counts."""
    for safeguard in _SAFEGUARDS:
        if safeguard.topic and any(safeguard.topic in path.rpartition("/")[2].lower() for path in required_paths):
            continue
        is_too_few = safeguard.is_by_workload and len(after) < _SEEDS_TO_JUDGE_A_WORKLOAD
        only_gross = is_too_few or bool(safeguard.topic and required_paths)
        yield from sorted(_rises(safeguard, before, after, only_gross=only_gross), key=lambda one: -one.size)


def moves(before: Sequence[Json], after: Sequence[Json], pools: Sequence[NodePool]) -> Iterator[Objection]:
    """Whether more of the pods run in the NodePools that allow spot, or in those that allow one architecture."""
    allowing = {
        value: [pool.name for pool in pools if pool.node_requirements[key].has(value)]
        for key, value in ((CAPACITY_TYPE, SPOT), (ARCH, "amd64"), (ARCH, "arm64"))
    }

    def shares(run: Json) -> dict[str, float]:
        hours, total = run["podHours"], sum(run["podHours"].values()) or 1
        return {
            f"the share of pods in NodePools that allow {value}": sum(hours.get(name, 0) for name in names) / total
            for value, names in allowing.items()
        }

    safeguard = _Safeguard(shares, show="{:.0%}".format, slight=0.05, gross=0.25)
    for objection in _rises(safeguard, before, after, only_gross=False):
        yield objection._replace(to_accept="name the setting with --vary")


def _rises(
    safeguard: _Safeguard, before: Iterable[Json], after: Iterable[Json], *, only_gross: bool
) -> Iterator[Objection]:
    old_runs, new_runs = ([safeguard.figures(run) for run in runs] for runs in (before, after))
    names = dict.fromkeys(name for run in new_runs for name, value in run.items() if value)
    for name in names:
        old, new = ([float(run.get(name, 0)) for run in runs] for runs in (old_runs, new_runs))
        was, rise = fmean(old), fmean(new) - fmean(old)
        if rise <= max(safeguard.slight, _TOLERANCE * was):
            continue
        if rise > max(safeguard.gross, was) or (not only_gross and rise > noise_between(old, new, len(names))):
            text = f"{name} rises from {safeguard.show(was)} to {safeguard.show(was + rise)}"
            to_accept = "bound that figure with --require" if safeguard.topic else ""
            yield Objection(text, rise / max(was + rise, safeguard.gross), to_accept)
