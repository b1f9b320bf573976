"""For how long each topology constraint was skewed or unsatisfiable, and how it converged after each incident."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from sim.analysis.constraints.counts import Constraint, template_of
from sim.analysis.incidents.incident import WorkloadRecovery
from sim.analysis.incidents.periods import Period, Periods
from sim.kube.filters import usable_nodes
from sim.kube.interpod import counted_nodes, domain_counts, spread_pod_counts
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


class _Followed:
    """A spread of a workload's present template, with the history that it shares with those of earlier templates."""

    def __init__(self, cluster: Cluster, constraint: Constraint, history: list[_Counted]) -> None:
        self.shape = constraint.shape
        self.spread = constraint.shape.spreads[constraint.index]
        self.pod_counts = spread_pod_counts(cluster, self.shape, self.spread)
        self.history = history


class SpreadHistory:
    """The counts of every topology spread over time, taken whenever a pod that it selects comes or goes."""

    def __init__(self) -> None:
        self._counted: defaultdict[Constraint, list[_Counted]] = defaultdict(list)
        self._templates: dict[str, PodShape] = {}
        self._spreads: dict[str, list[_Followed]] = {}
        self._index = SelectorIndex[_Followed](lambda one: own_pods(one.shape.namespace, one.spread.selector))
        self._node_changes = 0
        self._due: dict[_Followed, int] = {}
        """For a spread over nodes whose skew depends on the empty ones, the node change at which to count it again."""

    def note_template(self, cluster: Cluster, subject: str, shape: PodShape | None) -> None:
        if shape is self._templates.get(subject):
            return
        for old in self._spreads.pop(subject, ()):
            self._index.remove(old, old.spread.selector)
            self._due.pop(old, None)
            old.history.append(_Counted(cluster.now_ms, 0, 0, 0))
        self._templates.pop(subject, None)
        if shape and shape.spreads:
            self._templates[subject] = shape
            constraints = [Constraint(subject, index, shape) for index in range(len(shape.spreads))]
            self._spreads[subject] = [_Followed(cluster, one, self._counted[one]) for one in constraints]
            for followed in self._spreads[subject]:
                self._index.add(followed, followed.spread.selector)
                self._count(cluster, followed)

    def note_workload(self, cluster: Cluster, key: str) -> None:
        if workload := cluster.workloads.get(key):
            self.note_template(cluster, key, template_of(workload))

    def note_pod(self, cluster: Cluster, pod: LivePod) -> None:
        for followed in self._index.selecting(pod.shape):
            self._count(cluster, followed)

    def note_nodes(self, cluster: Cluster) -> None:
        self._node_changes += 1
        for followed in [one for one, due in self._due.items() if due <= self._node_changes]:
            self._count(cluster, followed)

    def _count(self, cluster: Cluster, followed: _Followed) -> None:
        spread, history = followed.spread, followed.history
        if spread.key == HOSTNAME:
            most, least, domains = *self._count_on_nodes(cluster, followed), 0
        else:
            occupied = counted_nodes(cluster.nodes, followed.shape, spread) & followed.pod_counts.more_than(0)
            among = occupied | usable_nodes(cluster, followed.shape)
            counts = domain_counts(cluster.nodes, followed.pod_counts, spread.key, among).values()
            most, least, domains = (max(counts), min(counts), len(counts)) if counts else (0, 0, 0)
        counted = (most - spread.max_skew, least, domains)
        if history and history[-1].at_ms == cluster.now_ms:
            history.pop()
        if not history or history[-1][1:] != counted:
            history.append(_Counted(cluster.now_ms, *counted))

    def _count_on_nodes(self, cluster: Cluster, followed: _Followed) -> tuple[int, int]:
        """The most and the fewest pods on a node. Pods that all share one node are measured against a new one."""
        shape, spread, layers = followed.shape, followed.spread, followed.pod_counts.layers
        if len(layers) <= spread.max_skew:
            self._due.pop(followed, None)
            return 0, 0
        seen = counted_nodes(cluster.nodes, shape, spread)
        among = (seen & layers[0]) | usable_nodes(cluster, shape)
        empty = (among & ~layers[0]).bit_count()
        self._due[followed] = self._node_changes + empty  # the fewest stays 0 until all of those have gone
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
