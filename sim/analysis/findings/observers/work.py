"""Run-to-completion pods that were stopped before they finished."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.finding import Cause, Finding, Impact, pod_annotations, pod_spec
from sim.analysis.findings.observers.disruptions import POOL_FIELDS, EvictionCause, disruption_of, undrained
from sim.analysis.phrases import called, counted, dollars, listed
from sim.model.resources import CPU, MEMORY
from sim.model.units import DOLLAR, HOUR, SECOND, format_rounded_duration
from sim.state.cluster import Cluster
from sim.state.events.pods import INTENDED
from sim.state.records import LivePod, StateNode


@dataclass
class _Loss:
    """The unfinished pods that one cause stopped, and the time and money that they had used."""

    pods: Counter[str] = field(default_factory=Counter)
    length_ms: int = 0
    spent: float = 0
    """Price times milliseconds."""


class LostWork:
    """Records the Job pods that were evicted or lost before they finished."""

    def __init__(self) -> None:
        self._losses: defaultdict[EvictionCause, _Loss] = defaultdict(_Loss)

    def cut_short(self, cluster: Cluster, pod: LivePod) -> None:
        if pod.node and pod.bound_ms is not None and pod.deletion_reason not in INTENDED:
            loss = self._losses[disruption_of(cluster, pod)]
            length_ms = cluster.now_ms - pod.bound_ms
            loss.pods[owner_of(pod)] += 1
            loss.length_ms += length_ms
            loss.spent += length_ms * pod.node.price * _share(pod, pod.node)

    def findings(self, cluster: Cluster) -> Iterator[Finding]:
        return (_finding(disruption, loss, cluster.now_ms) for disruption, loss in self._losses.items())


def _finding(disruption: EvictionCause, loss: _Loss, now_ms: int) -> Finding:
    owners = [owner for owner, _ in loss.pods.most_common()]
    count, wasted = loss.pods.total(), loss.spent / HOUR / DOLLAR
    message = (
        f"{counted(count, 'pod')} of {listed(map(called, owners))} stopped before finishing, which wasted "
        f"{format_rounded_duration(loss.length_ms)} of work ({dollars(wasted)}): {disruption}."
    )
    price, evidence = loss.spent / max(1, now_ms), {"seconds": loss.length_ms / SECOND}
    cause = _cause(disruption, owners[0])
    return Finding("work-lost", owners[0], Impact.WORK_LOST, cause, message, count, price, tuple(owners), evidence)


def _share(pod: LivePod, node: StateNode) -> float:
    allocatable = node.node.allocatable if node.node else {}
    return max(pod.shape.requests.get(name, 0) / (allocatable.get(name) or 1) for name in (CPU, MEMORY))


def _cause(disruption: EvictionCause, owner: str) -> Cause:
    kind = disruption.kind
    text = str(disruption)
    facts = {"nodePool": disruption.pool}
    if kind == "undrained":
        return undrained(disruption, owner)
    if disruption.voluntary:
        advice = f'Give the pods of {called(owner)} the annotation karpenter.sh/do-not-disrupt: "true".'
        return Cause(kind, owner, pod_annotations(owner), text, advice, facts)
    if kind == "grace-period":
        advice = "Make the terminationGracePeriod longer than the longest job."
        return Cause(kind, f"nodepool/{disruption.pool}", POOL_FIELDS[kind], text, advice, facts)
    spot = kind in ("interruption", "reclaimed")
    advice = "Run it on on-demand nodes, or have it save checkpoints." if spot else "Have it save checkpoints."
    return Cause(kind, owner, pod_spec(owner), text, advice, facts)
