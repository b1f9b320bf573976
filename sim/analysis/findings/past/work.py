"""Run-to-completion pods that were stopped before they finished."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sim.analysis.findings.finding import Cause, Finding, Harm, template_path
from sim.analysis.findings.past.blows import POOL_FIELDS, Blow, blow_to, undrained
from sim.analysis.inquiry import owner_of
from sim.analysis.phrases import called, counted, dollars, listed
from sim.model.resources import CPU, MEMORY
from sim.model.units import DOLLAR, HOUR, SECOND, format_duration
from sim.state.cluster import Cluster
from sim.state.events.pods import INTENDED
from sim.state.records import LivePod, StateNode


@dataclass
class _Loss:
    pods: Counter[str] = field(default_factory=Counter)
    length_ms: int = 0
    spent: float = 0
    """Price times milliseconds."""


class Work:
    def __init__(self) -> None:
        self._losses: defaultdict[Blow, _Loss] = defaultdict(_Loss)

    def cut_short(self, cluster: Cluster, pod: LivePod) -> None:
        if pod.node and pod.bound_ms is not None and pod.deletion_reason not in INTENDED:
            loss, length_ms = self._losses[blow_to(cluster, pod)], cluster.now_ms - pod.bound_ms
            loss.pods[owner_of(pod)] += 1
            loss.length_ms += length_ms
            loss.spent += length_ms * pod.node.price * _share(pod, pod.node)

    def findings(self, cluster: Cluster) -> Iterator[Finding]:
        for blow, loss in self._losses.items():
            owners = [owner for owner, _ in loss.pods.most_common()]
            count, wasted = loss.pods.total(), loss.spent / HOUR / DOLLAR
            message = (
                f"{counted(count, 'pod')} of {listed(map(called, owners))} stopped before finishing, which threw away "
                f"{format_duration(loss.length_ms)} of work ({dollars(wasted)}): {blow}."
            )
            price, evidence = loss.spent / max(1, cluster.now_ms), {"seconds": loss.length_ms / SECOND}
            cause = _cause(blow, owners[0])
            yield Finding("work-lost", owners[0], Harm.WORK_LOST, cause, message, count, price, tuple(owners), evidence)


def _share(pod: LivePod, node: StateNode) -> float:
    allocatable = node.node.allocatable if node.node else {}
    return max(pod.shape.requests.get(name, 0) / (allocatable.get(name) or 1) for name in (CPU, MEMORY))


def _cause(blow: Blow, owner: str) -> Cause:
    facts = {"nodePool": blow.pool}
    if blow.kind == "undrained":
        return undrained(blow, owner)
    if blow.voluntary:
        advice = f'Give the pods of {called(owner)} the annotation karpenter.sh/do-not-disrupt: "true".'
        return Cause(blow.kind, owner, f"{template_path(owner)}metadata.annotations", str(blow), advice, facts)
    if blow.kind == "grace-period":
        advice = "Make the terminationGracePeriod longer than the longest job."
        return Cause(blow.kind, f"nodepool/{blow.pool}", POOL_FIELDS[blow.kind], str(blow), advice, facts)
    spot = blow.kind in ("interruption", "reclaimed")
    advice = f"{'Run it on on-demand nodes, or have' if spot else 'Have'} it save checkpoints."
    return Cause(blow.kind, owner, f"{template_path(owner)}spec", str(blow), advice, facts)
