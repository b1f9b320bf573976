"""Spot nodes in a cluster whose Karpenter has no interruption queue."""

from collections import Counter
from collections.abc import Collection, Iterator

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import counted, pools_called
from sim.model.labels import SPOT
from sim.model.scenario import KarpenterSettings
from sim.state.cluster import Cluster
from sim.state.events import InstanceLaunched, InterruptionSent, NodeFound

_NO_QUEUE = Cause(
    "no-interruption-queue",
    "controller/interruption",
    "settings.interruptionQueue",
    "Karpenter's settings name no interruption queue, so it never receives a spot interruption warning. It does not "
    "drain the node or launch a replacement in time, and the pods are lost with the instance",
    "Create the SQS queue and its EventBridge rules, and name it in settings.interruptionQueue. If the queue is set "
    "outside these files, give --set karpenter.interruptionQueue=true.",
)


class SpotNodes:
    """Counts Karpenter's spot nodes by NodePool, and the interruption warnings that were sent to them."""

    def __init__(self) -> None:
        self._by_pool: Counter[str] = Counter()
        self._warnings = 0

    def note_node(self, cluster: Cluster, event: InstanceLaunched | NodeFound) -> None:
        node = cluster.nodes[event.subject.partition("/")[2]]
        if node.claim and node.capacity_type == SPOT:
            self._by_pool[node.pool] += 1

    def note_message(self, _: Cluster, event: InterruptionSent) -> None:
        self._warnings += event.kind == "spot"

    def findings(self, settings: KarpenterSettings) -> Iterator[Finding]:
        if self._by_pool and not settings.interruption_queue:
            lead = f"{pools_called(self._by_pool)} ran {counted(self._by_pool.total(), 'spot node')}"
            if self._warnings:
                lead += f" and got {counted(self._warnings, 'interruption warning')}"
            yield no_interruption_queue(self._by_pool, lead, self._warnings)


def no_interruption_queue(pools: Collection[str], lead: str, warnings: int = 0) -> Finding:
    """The finding for spot pools with no interruption queue.

    `lead` says how the pools use spot capacity. If a warning was missed, the finding ranks above the outages that
    followed.
    """
    keys = tuple(f"nodepool/{name}" for name in sorted(pools))
    impact = Impact.UNBOUNDED if warnings else Impact.LATENT
    message = f"{lead}, but {_NO_QUEUE.text}."
    evidence = {"missedWarnings": warnings}
    return Finding(_NO_QUEUE.kind, keys[0], impact, _NO_QUEUE, message, len(keys), affected=keys, evidence=evidence)
