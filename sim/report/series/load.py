"""The needed, desired and ready pods of the workloads that have a load."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sim.analysis.history import StoredRun
from sim.analysis.shortfall import Shortfalls
from sim.collector import collector_paused
from sim.report.series.steps import Steps
from sim.state import events
from sim.state.cluster import Cluster


@dataclass
class PodSeries:
    """The pods of one workload over time."""

    needed: Steps = field(default_factory=Steps)
    desired: Steps = field(default_factory=Steps)
    ready: Steps = field(default_factory=Steps)


def pod_series_of(run: StoredRun, keys: Collection[str]) -> dict[str, PodSeries]:
    series = {key: PodSeries() for key in keys}
    cluster = Cluster.of(run.scenario)
    shortfalls = Shortfalls()

    def end_instant(_: int) -> None:
        for key in series.keys() & cluster.workloads.keys():
            workload = cluster.workloads[key]
            shortfall = shortfalls.by_workload.get(key)
            now_ms = cluster.now_ms
            series[key].needed.set(now_ms, (shortfall and shortfall.needed) or 0)
            series[key].desired.set(now_ms, workload.desired)
            series[key].ready.set(now_ms, workload.serving_ready())

    with collector_paused():
        for event in run.fold_into(cluster, list(events.KINDS), end_instant):
            shortfalls.observe(cluster, event)
    end_instant(run.end_ms)
    return series
