"""Narrows down the multiple of load at which each timeout or limit is first hit, and simulates remedies there."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sim.analysis.phrases import called, dollars
from sim.experiments.scale.enlarging import enlarged
from sim.experiments.scale.limits import limits_by_kind, limits_reached
from sim.experiments.scale.remedies import remedies_for
from sim.karpenter import TIME_LIMITS_MS
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.runner import summary_of

_PRECISION = 1.1

Progress = Callable[[float], None]
"""Gets the factor of each run before it starts."""


@dataclass
class _Bracket:
    """The least factor at which a timeout or limit was hit, and the greatest below it at which it was not."""

    first_hit: float
    last_clear: float | None = None

    def next_factor(self) -> float | None:
        """None once it is narrow enough, or if it is hit at today's load."""
        if self.last_clear is None:
            return 1 if self.first_hit > 1 else None
        return (
            round(math.sqrt(self.last_clear * self.first_hit), 2)
            if self.first_hit > self.last_clear * _PRECISION
            else None
        )

    def to_dict(self) -> Json:
        return {"holdsAt": self.last_clear, "bitesAt": self.first_hit}


def _narrow(brackets: Mapping[str, _Bracket], hit_at: Callable[[float, set[str]], Collection[str]]) -> None:
    """Bisects. `hit_at` says which of some names are hit at a factor, so one run narrows several brackets."""
    while factor := next(filter(None, (bracket.next_factor() for bracket in brackets.values())), None):
        asked = {name for name, one in brackets.items() if (one.last_clear or 0) < factor < one.first_hit}
        hit = hit_at(factor, asked)
        for name in asked:
            if name in hit:
                brackets[name].first_hit = factor
            else:
                brackets[name].last_clear = factor


def timeout_points(scenario: Scenario, runs: Sequence[Json], progress: Progress) -> list[Json]:
    """One for each controller that times out in any of the runs, which are in order of their `factor`."""
    by_factor: dict[float, Json] = {run["factor"]: run for run in runs}
    brackets = {}
    for controller in TIME_LIMITS_MS:
        if first_hit := next((run["factor"] for run in runs if controller in _timed_out(run)), None):
            brackets[controller] = _Bracket(first_hit, max((one for one in by_factor if one < first_hit), default=None))

    def hit_at(factor: float, _: set[str]) -> set[str]:
        progress(factor)
        by_factor[factor] = summary_of(enlarged(scenario, factor))
        return _timed_out(by_factor[factor])

    _narrow(brackets, hit_at)
    remedied = {
        factor: list(_remedied(scenario, factor, by_factor[factor], progress))
        for factor in dict.fromkeys(bracket.first_hit for bracket in brackets.values())
    }
    return [
        {
            "timeout": controller,
            **bracket.to_dict(),
            "remedies": [
                _outcome(controller, by_factor[bracket.first_hit], *one) for one in remedied[bracket.first_hit]
            ],
        }
        for controller, bracket in brackets.items()
    ]


def _timed_out(run: Json) -> set[str]:
    return {controller for controller, spent in run["computeTime"].items() if spent["timeouts"]}


def _remedied(scenario: Scenario, factor: float, run: Json, progress: Progress) -> Iterator[tuple[str, Json]]:
    for description, changed in remedies_for(enlarged(scenario, factor), run):
        progress(factor)
        yield description, summary_of(changed)


def _outcome(controller: str, before: Json, description: str, after: Json) -> Json:
    """A remedy that leaves pods pending saves Karpenter work, and is no cure."""
    stranded = after["pods"]["pending"] - before["pods"]["pending"] if after["verdict"] == "stuck" else 0
    return {
        "remedy": description,
        "cures": controller not in _timed_out(after) and stranded <= 0,
        "longestSeconds": after["computeTime"][controller]["longestSeconds"],
        "morePending": max(0, stranded),
        "hourlyBefore": before["cost"]["hourly"],
        "hourlyAfter": after["cost"]["hourly"],
    }


def limit_points(scenario: Scenario, largest: float, progress: Progress) -> list[Json]:
    """One for each limit that, left as it is, holds pods back by the largest factor. The earliest comes first.

    A cluster may have hundreds of autoscalers, so only the first of them to reach its maximum has one.
    """
    points = (point for kind in limits_by_kind(scenario) for point in _points_of(kind, scenario, largest, progress))
    return sorted(points, key=lambda point: point["bitesAt"])


def _points_of(limits: set[str], scenario: Scenario, largest: float, progress: Progress) -> list[Json]:
    reached: dict[float, dict[str, str]] = {}

    def hit_at(factor: float, asked: set[str]) -> Collection[str]:
        progress(factor)
        reached[factor] = reached.get(factor, {}) | limits_reached(scenario, factor, limits, asked)
        return reached[factor]

    brackets = {name: _Bracket(largest) for name in sorted(hit_at(largest, limits))}
    _narrow(brackets, hit_at)
    return [{"limit": reached[one.first_hit][name], **one.to_dict()} for name, one in brackets.items()]


def where(point: Json) -> str:
    if point["holdsAt"] is None:
        return "at today's load"
    return f"between x{point['holdsAt']:,g} and x{point['bitesAt']:,g}"


def limit_texts(points: Sequence[Json]) -> Iterator[str]:
    """Each kind of limit was sought with the other kinds raised."""
    kinds = set()
    for point in points:
        kind, name = point["limit"].partition("/")[0], called(point["limit"])
        kinds.add(kind)
        if kind not in ("nodepool", "resourcequota"):
            yield f"The first autoscaler to need more than its maximum is {name}, {where(point)}."
        else:
            condition = "Unless it is raised" if len(kinds) == 1 else "If the limits that come sooner are raised"
            yield f"{condition}, the limit of {name} first holds pods back {where(point)}."


def remedy_text(remedy: Json) -> str:
    if remedy["morePending"]:
        return f"With {remedy['remedy']}, {remedy['morePending']:,} more pods stay pending."
    if not remedy["cures"]:
        return f"With {remedy['remedy']}, it still times out."
    before, after = dollars(remedy["hourlyBefore"]), dollars(remedy["hourlyAfter"])
    costs = "the same cost" if before == after else f"{after} an hour instead of {before}"
    return f"With {remedy['remedy']}, its longest pass takes {remedy['longestSeconds']:.3g} s, at {costs}."
