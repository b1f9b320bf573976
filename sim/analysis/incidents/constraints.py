"""For how long each topology constraint was skewed or unsatisfiable, and how it converged after each incident."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from sim.analysis.constraints.counts import Constraint, counts_of, template_of
from sim.analysis.incidents.incident import WorkloadRecovery
from sim.analysis.incidents.periods import Period, Periods
from sim.kube.filters import usable_nodes
from sim.kube.interpod import counted_nodes, spread_pod_counts
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.state.cluster import Cluster, own_pods
from sim.state.records import LivePod
from sim.state.selection import SelectorIndex


class _Counted(NamedTuple):
    """A spread's pod counts from one instant on."""

    at_ms: int
    excess: int
    """By how many pods the fullest domain exceeds maxSkew."""
    least: int
    domains: int


class SpreadHistory:
    """The counts of every topology spread over time, taken whenever a pod that it selects comes or goes."""

    def __init__(self) -> None:
        self._counted: defaultdict[Constraint, list[_Counted]] = defaultdict(list)
        self._templates: dict[str, PodShape] = {}
        self._spreads: dict[str, list[Constraint]] = {}
        self._index = SelectorIndex[Constraint](
            lambda one: own_pods(one.shape.namespace, one.shape.spreads[one.index].selector)
        )
        self._node_changes = 0
        self._due: dict[Constraint, int] = {}
        """For a spread over nodes whose skew depends on the empty ones, the node change at which to count it again."""

    def note_template(self, cluster: Cluster, subject: str, shape: PodShape | None) -> None:
        if shape is self._templates.get(subject):
            return
        for old in self._spreads.pop(subject, ()):
            self._index.remove(old, old.shape.spreads[old.index].selector)
            self._due.pop(old, None)
            self._counted[old].append(_Counted(cluster.now_ms, 0, 0, 0))
        self._templates.pop(subject, None)
        if shape and shape.spreads:
            self._templates[subject] = shape
            self._spreads[subject] = [Constraint(subject, index, shape) for index in range(len(shape.spreads))]
            for constraint, spread in zip(self._spreads[subject], shape.spreads, strict=True):
                self._index.add(constraint, spread.selector)
                self._count(cluster, constraint)

    def note_workload(self, cluster: Cluster, key: str) -> None:
        if workload := cluster.workloads.get(key):
            self.note_template(cluster, key, template_of(workload))

    def note_pod(self, cluster: Cluster, pod: LivePod) -> None:
        for constraint in self._index.selecting(pod.shape):
            self._count(cluster, constraint)

    def note_nodes(self, cluster: Cluster) -> None:
        self._node_changes += 1
        for constraint in [one for one, due in self._due.items() if due <= self._node_changes]:
            self._count(cluster, constraint)

    def _count(self, cluster: Cluster, constraint: Constraint) -> None:
        spread = constraint.shape.spreads[constraint.index]
        if spread.key == HOSTNAME:
            most, least, domains = *self._count_on_nodes(cluster, constraint), 0
        else:
            counts = counts_of(cluster, constraint).values()
            most = max(counts, default=0)
            least = min(counts, default=0)
            domains = len(counts)
        history = self._counted[constraint]
        counted = _Counted(cluster.now_ms, most - spread.max_skew, least, domains)
        if history and history[-1].at_ms == cluster.now_ms:
            history.pop()
        if not history or history[-1][1:] != counted[1:]:
            history.append(counted)

    def _count_on_nodes(self, cluster: Cluster, constraint: Constraint) -> tuple[int, int]:
        """The most and the fewest pods on a node. Pods that all share one node are measured against a new one."""
        shape, spread = constraint.shape, constraint.shape.spreads[constraint.index]
        layers = spread_pod_counts(cluster, shape, spread).layers
        if len(layers) <= spread.max_skew:
            self._due.pop(constraint, None)
            return 0, 0
        seen = counted_nodes(cluster.nodes, shape, spread)
        among = (seen & layers[0]) | usable_nodes(cluster, shape)
        empty = (among & ~layers[0]).bit_count()
        self._due[constraint] = self._node_changes + empty  # the fewest stays 0 until all of those have gone
        least = 0 if empty or among.bit_count() == 1 else sum(layer & among == among for layer in layers)
        return sum(bool(layer & seen) for layer in layers), least

    def skewed(self, constraint: Constraint, domains: int) -> Periods:
        """When a spread was skewed over the `domains` that it has at the end. One that had no node counts as empty."""
        periods = Periods()
        if constraint.subject.startswith("pod/"):  # bare pods that are alike share one history
            constraint = replace(constraint, subject=f"shape/{constraint.shape.id}")
        for counted in self._counted.get(constraint, ()):
            least = counted.least if counted.domains >= domains or not counted.domains else 0
            periods.note(counted.at_ms, counted.excess > least)
        return periods


def converged_at_ms(unmet: list[Period], shortfall: WorkloadRecovery, from_ms: int, never_met: bool) -> int | None:
    """When a constraint was met again after an incident that began at `from_ms`, or None if it never was.

    It may be met for a moment while pods are still moving, so the workload must have recovered too.
    """
    if shortfall.recovered_ms is None:
        return None if never_met else max((to_ms for _, to_ms in unmet if to_ms > from_ms), default=from_ms)
    periods = [period for period in unmet if period[0] <= shortfall.recovered_ms and period[1] > from_ms]
    if not periods:
        return from_ms
    return None if never_met and periods[-1] == unmet[-1] else periods[-1][1]
