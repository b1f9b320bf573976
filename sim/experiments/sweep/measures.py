"""The figures by which variants are compared."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sim.analysis.expectations import number_at
from sim.analysis.phrases import HOURS_A_MONTH, dollars
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.statistics import Estimate, mean_of, share_of
from sim.model.plain import Json
from sim.model.units import HOUR, SECOND, format_rounded_duration

_SECONDS_AN_HOUR = HOUR / SECOND


class Measure(NamedTuple):
    """One figure of a run, with the ways to show it and to estimate it over several seeds."""

    key: str
    title: str
    read: Callable[[Json], float | None]
    """Takes it from a summary, and gives None if the run has no such figure."""
    show: Callable[[float], str]
    estimate: Callable[[Sequence[float]], Estimate] = mean_of


def as_count(number: float) -> str:
    return f"{number:,.1f}".removesuffix(".0")


def as_time(seconds: float) -> str:
    return f"{as_count(seconds)}s" if seconds < 60 else format_rounded_duration(round(seconds * SECOND))


def _as_number(number: float) -> str:
    return as_count(number) if abs(number) >= 100 else f"{number:.3g}"


def _time_to_converge(summary: Json) -> float | None:
    converged = summary["convergedAtSeconds"]
    return None if converged is None else round(converged - summary["lastInputSeconds"], 3)


def _final_rate(summary: Json) -> float:
    return float(summary["cost"]["hourly"] * HOURS_A_MONTH)


def overloaded_seconds(summary: Json) -> dict[str, float]:
    """For each workload that has a load."""
    return {key: one["overloadedSeconds"] for key, one in summary["workloads"].items() if "overloadedSeconds" in one}


COST = Measure("cost", "cost", lambda run: run["cost"]["total"], dollars)
MONTHLY = Measure("monthlyCost", "cost a month", _final_rate, dollars)
EVICTIONS = Measure("evictions", "evictions", lambda run: run["pods"]["evicted"], as_count)
LAUNCHES = Measure("launches", "launches", lambda run: run["nodes"]["launched"], as_count)
LOST = Measure("lost", "pods lost", lambda run: run["pods"]["lost"], as_count)
WAIT = Measure("p99WaitSeconds", "p99 wait", lambda run: run["pods"]["waitSeconds"]["p99"], as_time)
DOWN = Measure("downSeconds", "downtime", lambda run: run["downSeconds"], as_time)
SHORT = Measure("shortSeconds", "short of pods", lambda run: run.get("shortSeconds"), as_time)
OVERLOADED = Measure(
    "overloadedSeconds", "overloaded", lambda run: max(overloaded_seconds(run).values(), default=None), as_time
)
SETTLING = Measure("secondsToConverge", "time to converge", _time_to_converge, as_time)
CONVERGED = Measure(
    "converged", "runs converged", lambda run: float(run["verdict"] == "converged"), "{:.0%}".format, share_of
)
MEASURES = (COST, EVICTIONS, LAUNCHES, LOST, WAIT, DOWN, SHORT, OVERLOADED, SETTLING, CONVERGED)
"""Those that every sweep shows."""
BY_PATH = {
    "cost.total": COST,
    "cost.overHistory": COST,
    "pods.evicted": EVICTIONS,
    "nodes.launched": LAUNCHES,
    "pods.lost": LOST,
    "pods.waitSeconds.p99": WAIT,
    "downSeconds": DOWN,
    "shortSeconds": SHORT,
}
"""The measure that already shows each of these figures of a summary."""

Values = dict[int, float]
"""The values of one measure in one variant, by seed."""


def measure_at(path: str) -> Measure:
    """The figure at any path of a summary."""
    show = as_time if "Seconds" in path else dollars if path.startswith("cost.") else _as_number
    return Measure(path, path, partial(number_at, path), show)


def covers_history(samples: Sequence[Sample]) -> bool:
    """Whether every run replayed a whole history, so that the recorded period is the one to cost."""
    costs = [run["cost"] for sample in samples for run in sample.runs.values()]
    return bool(costs) and all("overHistory" in cost for cost in costs)


def common_seconds(samples: Sequence[Sample]) -> float | None:
    """The longest of the runs that had no duration, unless those were all of one length."""
    open_ended = [sample for sample in samples if sample.variant.scenario.duration_ms is None]
    lengths = {run["simulatedSeconds"] for sample in open_ended for run in sample.runs.values()}
    return max(lengths) if len(lengths) > 1 else None


def demand_changes(samples: Sequence[Sample]) -> bool:
    """Whether an input or a schedule changes what any of the variants runs after time 0."""
    has_inputs = any(run["lastInputSeconds"] for sample in samples for run in sample.runs.values())
    return has_inputs or any(sample.variant.scenario.follows_a_schedule for sample in samples)


def values_of(
    sample: Sample, measures: Sequence[Measure], span_seconds: float | None, *, over_history: bool, averaged: bool
) -> dict[Measure, Values]:
    """The cost a month is at the average rate of the costed period if `averaged`, and otherwise at the final rate."""
    values = {
        measure: {seed: value for seed, run in sample.runs.items() if (value := measure.read(run)) is not None}
        for measure in measures
    }
    is_open_ended = sample.variant.scenario.duration_ms is None
    for seed, run in sample.runs.items():
        if over_history:
            cost, seconds = run["cost"]["overHistory"], run["costSeconds"]["overHistory"]
        else:
            exact, seconds = cost_until(run, span_seconds if is_open_ended else None)
            cost = round(exact, 6)
        values[COST][seed] = cost
        if seconds and averaged:
            values[MONTHLY][seed] = round(cost / seconds * _SECONDS_AN_HOUR * HOURS_A_MONTH, 6)
    return values


def cost_until(run: Json, span_seconds: float | None) -> tuple[float, float]:
    """The cost, and the seconds that it covers. A run that ended sooner pays for its last nodes until the end."""
    more = span_seconds - run["simulatedSeconds"] if span_seconds else 0
    cost = run["cost"]["total"] + run["cost"]["hourly"] * more / _SECONDS_AN_HOUR
    return cost, run["costSeconds"]["total"] + more
