"""The figures by which variants are compared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sim.analysis.phrases import dollars
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.statistics import Estimate, mean_of, share_of
from sim.model.plain import Json
from sim.model.units import HOUR, SECOND, format_rounded_duration


class Measure(NamedTuple):
    """One figure of a run, with the ways to show it and to estimate it over several seeds."""

    key: str
    title: str
    read: Callable[[Json], float | None]
    """Takes it from a summary, and gives None if the run has no such figure."""
    show: Callable[[float], str]
    estimate: Callable[[Sequence[float]], Estimate] = mean_of


def _count(number: float) -> str:
    return f"{number:,.1f}".removesuffix(".0")


def _time(seconds: float) -> str:
    return f"{_count(seconds)}s" if seconds < 60 else format_rounded_duration(round(seconds * SECOND))


def _time_to_converge(summary: Json) -> float | None:
    converged = summary["convergedAtSeconds"]
    return None if converged is None else round(converged - summary["lastInputSeconds"], 3)


COST = Measure("cost", "cost", lambda run: run["cost"]["total"], dollars)
EVICTIONS = Measure("evictions", "evictions", lambda run: run["pods"]["evicted"], _count)
LOST = Measure("lost", "pods lost", lambda run: run["pods"]["lost"], _count)
WAIT = Measure("p99WaitSeconds", "p99 wait", lambda run: run["pods"]["waitSeconds"]["p99"], _time)
SHORT = Measure("shortSeconds", "short of pods", lambda run: run.get("shortSeconds"), _time)
SETTLING = Measure("secondsToConverge", "time to converge", _time_to_converge, _time)
CONVERGED = Measure(
    "converged", "runs converged", lambda run: float(run["verdict"] == "converged"), "{:.0%}".format, share_of
)
MEASURES = (COST, EVICTIONS, LOST, WAIT, SHORT, SETTLING, CONVERGED)

Values = dict[int, float]
"""The values of one measure in one variant, by seed."""


def covers_history(samples: Sequence[Sample]) -> bool:
    """Whether every run replayed a whole history, so that the recorded period is the one to cost."""
    costs = [run["cost"] for sample in samples for run in sample.runs.values()]
    return bool(costs) and all("overHistory" in cost for cost in costs)


def common_seconds(samples: Sequence[Sample]) -> float | None:
    """The longest of the runs that had no duration, unless those were all of one length."""
    open_ended = [sample for sample in samples if sample.variant.scenario.duration_ms is None]
    lengths = {run["simulatedSeconds"] for sample in open_ended for run in sample.runs.values()}
    return max(lengths) if len(lengths) > 1 else None


def values_of(sample: Sample, span_seconds: float | None, *, over_history: bool) -> dict[Measure, Values]:
    """A run that ended sooner would look cheaper, so its last nodes are paid for until `span_seconds`."""
    values = {
        measure: {seed: value for seed, run in sample.runs.items() if (value := measure.read(run)) is not None}
        for measure in MEASURES
    }
    if over_history:
        values[COST] = {seed: run["cost"]["overHistory"] for seed, run in sample.runs.items()}
    elif span_seconds and sample.variant.scenario.duration_ms is None:
        for seed, run in sample.runs.items():
            hours = (span_seconds - run["simulatedSeconds"]) * SECOND / HOUR
            values[COST][seed] = round(values[COST][seed] + run["cost"]["hourly"] * hours, 6)
    return values
