"""Why pods waited for a node during a run, asked of the cluster as it was while they waited."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.finding import Cause
from sim.analysis.phrases import called
from sim.cloud.provider import Provider
from sim.model.pods import PodShape
from sim.model.units import MINUTE
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.records import LivePod

_LONG_WAIT_MS = 5 * MINUTE
ENDS_A_WAIT = (events.PodBound, events.PodDeleting, events.PodEvicted, events.PodRemoved)

# Asking why takes a provisioning pass, whose effort is counted in nodes and pending pods. The allowance grows with
# the run's events, so that it stays a small share of any run and gives the same answers on any machine.
_FIRST_ALLOWANCE = 6000
_EVENTS_FOR_EACH_UNIT = 20
_EFFORT_OF_A_PASS = 100


@dataclass(eq=False)
class Wait:
    """A period in which one cause kept pods of one workload from being bound."""

    owner: str
    cause: Cause
    from_ms: int
    to_ms: int | None = None
    pods: set[str] = field(default_factory=set)
    """The pods that are still waiting."""

    def overlap_ms(self, from_ms: int, to_ms: int) -> int:
        return max(0, min(to_ms, to_ms if self.to_ms is None else self.to_ms) - max(from_ms, self.from_ms))


class PendingWaits:
    """Finds the cause of each pod's wait when Karpenter fails to plan for the pod, or when the wait grows long."""

    def __init__(self, provider_of: Callable[[Cluster], Provider]) -> None:
        self.by_owner: defaultdict[str, list[Wait]] = defaultdict(list)
        self.by_pod: dict[str, Wait] = {}
        """The wait of each pod that is waiting now."""
        self._provider_of = provider_of
        self._provider: Provider | None = None
        self._known: dict[tuple[str, PodShape, tuple[str, ...], str], Wait] = {}
        self._blockers: Blockers | None = None
        self._effort = 0
        self._next_check_ms = _LONG_WAIT_MS

    def observe(self, cluster: Cluster, event: events.Event) -> None:
        if type(event) is events.ProvisioningFailed:
            if event.reason and (pod := cluster.unbound.get(event.pod)):
                self._explain(cluster, pod)
            return
        self._blockers = None  # the cluster has changed
        if self.by_pod and isinstance(event, ENDS_A_WAIT):
            self._leave(event.pod, cluster.now_ms)
        if cluster.now_ms >= self._next_check_ms:
            self._explain_long_waits(cluster)

    def longest(self, owner: str, from_ms: int, to_ms: int) -> Wait | None:
        """The wait of a workload that covers the most of a period, if it covers at least half."""
        wait = max(self.by_owner.get(owner, ()), key=lambda wait: wait.overlap_ms(from_ms, to_ms), default=None)
        return wait if wait and 2 * wait.overlap_ms(from_ms, to_ms) >= max(1, to_ms - from_ms) else None

    def blockers_of(self, cluster: Cluster) -> Blockers:
        """They hold only until the cluster's next event."""
        self._provider = self._provider or self._provider_of(cluster)
        return Blockers(ClusterView(self._provider))

    def _explain_long_waits(self, cluster: Cluster) -> None:
        """Karpenter reports no failure for a pod whose launches keep failing, or which kube-scheduler refuses."""
        self._next_check_ms = cluster.now_ms + _LONG_WAIT_MS
        for pod in cluster.unbound.values():
            is_long = cluster.now_ms - pod.spec.created_ms >= _LONG_WAIT_MS
            if is_long and pod.key not in self.by_pod and not (pod.shape.is_daemon or pod.shape.gated):
                self._explain(cluster, pod)
        self._blockers = None

    def _explain(self, cluster: Cluster, pod: LivePod) -> None:
        """Pods that are alike and are refused for the same reason share one answer, for as long as any waits."""
        key = (owner_of(pod), pod.shape, pod.spec.volumes, pod.refusal)
        wait = self._known.get(key)
        if wait is None or not wait.pods:
            cause = self._cause_of(cluster, pod)
            if cause is None or not cause.lasting:
                return
            wait = self._known[key] = self._wait_for(pod, cause, cluster.now_ms)
        if self.by_pod.get(pod.key) is not wait:
            self._leave(pod.key, cluster.now_ms)
            self.by_pod[pod.key] = wait
            wait.pods.add(pod.key)

    def _wait_for(self, pod: LivePod, cause: Cause, now_ms: int) -> Wait:
        waits = self.by_owner[owner_of(pod)]
        if ongoing := next((wait for wait in reversed(waits) if wait.pods and wait.cause == cause), None):
            return ongoing
        waits.append(Wait(owner_of(pod), cause, now_ms if pod.key in self.by_pod else max(0, pod.spec.created_ms)))
        return waits[-1]

    def _leave(self, pod_key: str, now_ms: int) -> None:
        if wait := self.by_pod.pop(pod_key, None):
            wait.pods.remove(pod_key)
            wait.to_ms = None if wait.pods else now_ms

    def _cause_of(self, cluster: Cluster, pod: LivePod) -> Cause | None:
        """Once the allowance is spent, a pod that has no cause yet gets Karpenter's own words."""
        if self._blockers is None and self._effort <= _FIRST_ALLOWANCE + cluster.seq // _EVENTS_FOR_EACH_UNIT:
            self._effort += _EFFORT_OF_A_PASS + len(cluster.nodes.by_id) + len(cluster.unbound)
            self._blockers = self.blockers_of(cluster)
        if self._blockers:
            with cluster.nodes.watched_briefly():
                return self._blockers.pending.of_pod(pod)
        if not pod.refusal or pod.key in self.by_pod:
            return None
        owner = owner_of(pod)
        return Cause("refused", owner, "", f"Karpenter can launch no node for {called(owner)}: {pod.refusal}", "")
