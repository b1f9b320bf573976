"""Runs a user's own cluster at growing sizes, to find the size at which each of Karpenter's timeouts is hit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sim.analysis.phrases import counted, dollars
from sim.experiments.scale import breaking_points
from sim.experiments.scale.enlarging import enlarged
from sim.experiments.scale.experiment import Column, ResultTable, View, exponent
from sim.karpenter import TIME_LIMITS_MS
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.units import SECOND
from sim.runner import summary_of

NAME = "growth"
FACTORS = (1, 2, 5, 10)
LARGEST_FACTOR = 10_000

_METHOD = (
    "Replicas, load, autoscalers' bounds, scale actions, traces, quotas and pool limits are multiplied. Nodes, PDBs "
    "and budgets are not, so the pods added to a running cluster all arrive at time 0. Controllers take the time that "
    "Karpenter's were measured to take (computeTime: calibrated), which is accurate to a factor of about two. Further "
    "runs narrow each breaking point to within 10%, and try remedies there. Those that look for one kind of limit "
    "leave that kind as it is, and raise the others."
)
_MAX_EXTRAPOLATION = 10
"""A trend is followed to no more than this many times the largest size run."""
_FLATTEST_TREND = 0.5
"""Below this exponent, a pass grows too slowly to say when it will time out."""
_WORK_AND_EFFECT = {
    "provisioning": ("Provisioning", "pods wait for a later pass"),
    "multi-node": ("Multi-node consolidation", "savings from merging nodes are missed"),
    "single-node": ("Single-node consolidation", "some nodes are not considered for removal"),
}


class Sizes(NamedTuple):
    """A cluster as it is today, and enlarged by each factor, smallest first."""

    today: Scenario
    by_factor: dict[int, Scenario]


def sizes_of(scenario: Scenario, factors: Sequence[int] = ()) -> Sizes:
    calibrated = replace(scenario, karpenter=replace(scenario.karpenter, compute_time="calibrated"))
    return Sizes(calibrated, {factor: enlarged(calibrated, factor) for factor in sorted(set(factors or FACTORS))})


def run(sizes: Sizes, progress: breaking_points.Progress = lambda _factor: None) -> Json:
    runs: list[Json] = []
    for factor, scenario in sizes.by_factor.items():
        progress(factor)
        runs.append({"factor": factor, **summary_of(scenario)})
    every = [_series(controller, runs) for controller in TIME_LIMITS_MS]
    timeouts = {point["timeout"]: point for point in breaking_points.timeout_points(sizes.today, runs, progress)}
    limits = breaking_points.limit_points(sizes.today, max(sizes.by_factor), progress)
    conclusions = [_conclusion(series, timeouts.get(series["variant"])) for series in every]
    return {
        "experiment": NAME,
        "name": runs[0]["name"],
        "method": _METHOD,
        "series": every,
        "breakingPoints": [*timeouts.values(), *limits],
        "conclusions": [*conclusions, *breaking_points.limit_texts(limits), *_caveats(runs)],
        "runs": runs,
    }


def _series(controller: str, runs: list[Json]) -> Json:
    points = [
        {
            "size": run["factor"],
            "nodes": run["nodes"]["peak"],
            "pods": run["pods"]["peak"],
            "seconds": run["computeTime"][controller]["longestSeconds"],
            "timeouts": run["computeTime"][controller]["timeouts"],
        }
        for run in runs
    ]
    return {
        "variant": controller,
        "exponent": _trend(points),
        "limitSeconds": TIME_LIMITS_MS[controller] // SECOND,
        "bitesAt": next((point["size"] for point in points if point["timeouts"]), None),
        "points": points,
    }


def _trend(points: list[Json]) -> float | None:
    """The growth exponent of the passes that finished. One that timed out was cut short, so it is left out."""
    return exponent((point["size"], point["seconds"]) for point in points if not point["timeouts"])


def _conclusion(series: Json, breaking_point: Json | None) -> str:
    work, effect = _WORK_AND_EFFECT[series["variant"]]
    points, limit = series["points"], series["limitSeconds"]
    if breaking_point is None:
        if not (longest := max(point["seconds"] for point in points)):
            return f"{work} had nothing to do up to {_size(points[-1])}."
        within_limit = (
            f"{work} does not time out up to {_size(points[-1])}: its longest pass takes {longest:.3g} s of {limit} s."
        )
        return within_limit + _extrapolation(points, limit)
    remedies = [breaking_points.remedy_text(remedy) for remedy in breaking_point["remedies"]]
    hit = f"{work} first hits its {limit} s timeout {breaking_points.where(breaking_point)}, so {effect}."
    return " ".join([hit, *remedies])


def _extrapolation(points: list[Json], limit: float) -> str:
    """Predicts the size that times out from the last two sizes, since fixed costs flatten the curve's start."""
    last, slope = points[-1], _trend(points[-2:])
    if not slope or slope < _FLATTEST_TREND:
        return ""
    times = max(1, limit / last["seconds"]) ** (1 / slope)
    if times > _MAX_EXTRAPOLATION:
        return ""
    return f" If the trend goes on, it times out near x{last['size'] * times:,.0f}; run that to be sure."


def _size(point: Json) -> str:
    return f"x{point['size']:,} ({counted(point['nodes'], 'node')}, {counted(point['pods'], 'pod')})"


def _caveats(runs: list[Json]) -> Iterator[str]:
    if failed := next((run for run in runs if run["verdict"] != "converged"), None):
        yield f"At x{failed['factor']:,} the verdict is {failed['verdict']}. {failed['headline']}"
        yield from (f"{finding['code']}: {finding['message']}" for finding in failed["findings"][:1])


class _GrowthView(View):
    """The tables of a growth experiment: each run's outcome, and its longest passes."""

    def tables(self, document: Json) -> Iterator[ResultTable]:
        limits = [f"{series['variant']} (limit {series['limitSeconds']})" for series in document["series"]]
        header = ["factor", "peak pods", "peak nodes", "verdict", "p99 wait in seconds", "final cost an hour"]
        yield ResultTable("outcome", header, list(map(_outcome, document["runs"])))
        yield ResultTable("longest pass in seconds", ["factor", *limits], list(map(_passes, document["runs"])))


def _outcome(run: Json) -> list[str]:
    sizes = (f"{number:,}" for number in (run["factor"], run["pods"]["peak"], run["nodes"]["peak"]))
    return [*sizes, run["verdict"], f"{run['pods']['waitSeconds']['p99']:,.0f}", dollars(run["cost"]["hourly"])]


def _passes(run: Json) -> list[str]:
    return [f"{run['factor']:,}", *map(_longest_pass, run["computeTime"].values())]


def _longest_pass(spent: Json) -> str:
    seconds = f"{spent['longestSeconds']:,.2f}"
    return f"{seconds}, {spent['timeouts']:,} timed out" if spent["timeouts"] else seconds


VIEW = _GrowthView(
    "Where Karpenter times out",
    "controller",
    "factor",
    [Column("longest pass in seconds", lambda point: point["seconds"], drawn=True, limit="limitSeconds")],
)
