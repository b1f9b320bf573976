"""New nodes that turn out to hold less, or more, than Karpenter planned for them."""

import math
from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, Finding, Impact
from sim.analysis.phrases import counted
from sim.cloud.simulated import pool_of
from sim.kube.volumes import attachments
from sim.model.nodes import Node, NodeClaim
from sim.model.plain import Json
from sim.model.resources import MEMORY, PODS, STORAGE, is_device
from sim.model.selectors import as_integer
from sim.model.units import MIB
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode

_MISJUDGED = "misjudged-size"
_NOMINAL_MEMORY = "karpenter.k8s.aws/instance-memory"


class NodeSizes:
    """Compares each Node, as it registers, with what its NodeClaim was planned to hold."""

    def __init__(self) -> None:
        self._planned: dict[str, list[LivePod]] = {}
        """The pods that each new NodeClaim was planned for, in a cluster that has volumes."""
        self._pools: defaultdict[Cause, list[str]] = defaultdict(list)
        """The pool of each node that a cause has affected."""

    def created(self, cluster: Cluster, event: events.NodeClaimCreated) -> None:
        if cluster.volume_claims:
            self._planned[event.claim.name] = list(filter(None, map(cluster.pods.get, event.pods)))

    def registered(self, cluster: Cluster, event: events.NodeRegistered) -> None:
        state, pods = cluster.nodes[event.node], self._planned.pop(event.node, [])
        assert state.claim and state.node
        for driver, count in attachments(cluster, [key for pod in pods for key in pod.spec.volumes]).items():
            if count > state.node.attach_limits.get(driver, count):
                self._pools[_attach_limit(cluster, state, pods, driver, count)].append(state.pool)
        if event.allocatable:
            for cause in _by_old_rule(cluster, state) or _misjudged(state, state.claim, state.node):
                self._pools[cause].append(state.pool)

    def cause_in(self, pool: str) -> Cause | None:
        """Why the pool's new nodes do not hold what Karpenter plans for them, if that has happened."""
        return next((cause for cause, pools in self._pools.items() if pool in pools), None)

    def findings(self) -> Iterator[Finding]:
        for cause, pools in self._pools.items():
            keys = tuple(dict.fromkeys(f"nodepool/{name}" for name in pools))
            message = f"Karpenter misjudged {counted(len(pools), 'new node')}: {cause.text}."
            yield Finding(cause.kind, keys[0], Impact.RISK, cause, message, len(pools), affected=keys)


def _attach_limit(cluster: Cluster, state: StateNode, pods: list[LivePod], driver: str, planned: int) -> Cause:
    assert state.claim and state.node
    limit = state.node.attach_limits[driver]
    using = [pod for pod in pods if pod.spec.volumes]
    fitting = limit * len(using) // planned
    daemons = max(0, state.claim.requests.get(PODS, 0) - len(pods))
    text = (
        f"it planned {planned} volumes of {driver} onto one {state.instance_type}, which can attach {limit}. Karpenter "
        "learns the limit only from a running node's CSINode, so the other pods wait for further nodes"
    )
    advice = (
        f"Spread those pods over hostnames, lower kubelet.maxPods, or keep NodePool {state.pool} to instance types "
        "that are too small to hold more of them than they can attach."
    )
    facts = {"driver": driver, "limit": limit, "planned": planned, "workloads": sorted(set(map(owner_of, using)))}
    node_class = f"ec2nodeclass/{pool_of(cluster, state.claim).node_class}"
    facts |= {"fittingPods": fitting, "nodeClass": node_class, "fittingMaxPods": fitting + daemons}
    return Cause("attach-limit", f"nodepool/{state.pool}", POOL_REQUIREMENTS, text, advice, facts)


def _by_old_rule(cluster: Cluster, state: StateNode) -> list[Cause]:
    """The cause if the Node is too small for its pods because an earlier release worked out its size wrongly."""
    claim = state.claim
    node = state.node
    pool = cluster.pools.get(state.pool)
    assert claim and node
    short = {name for name, amount in claim.requests.items() if amount > node.allocatable.get(name, 0)}
    if pool and STORAGE in short and not cluster.behavior.bottlerocket_raid0:
        text = f"it counts the instance store of each {state.instance_type}, which Bottlerocket never mounts"
        advice = "Use a larger data volume in place of RAID0."
        facts = {"behavior": "bottlerocket_raid0"}
        return [Cause(_MISJUDGED, f"ec2nodeclass/{pool.node_class}", "spec.instanceStorePolicy", text, advice, facts)]
    has_expected_memory = node.capacity.get(MEMORY) == claim.capacity.get(MEMORY)
    if MEMORY in short and has_expected_memory and not cluster.behavior.reserves_memory_for_all_enis:
        text = f"with reservedENIs, it expects the kubelet of each {state.instance_type} to reserve too little memory"
        advice = "Set kubelet.kubeReserved.memory."
        facts = {"behavior": "reserves_memory_for_all_enis"}
        return [Cause(_MISJUDGED, "scenario", "cloud.reservedENIs", text, advice, facts)]
    return []


def _misjudged(state: StateNode, claim: NodeClaim, node: Node) -> Iterator[Cause]:
    kind = state.instance_type
    for resource, requested in claim.requests.items():
        expected = claim.allocatable.get(resource, 0)
        real = node.allocatable.get(resource, 0)
        facts: Json = {"resource": resource, "instanceType": kind, "expected": expected, "real": real}
        if resource == MEMORY and real < min(requested, expected):
            text = (
                f"it expected each {kind} to have {expected // MIB}Mi of memory for pods, but the input's nodes show "
                f"{real // MIB}Mi, which is too little for the pods that it planned. Karpenter learns the real "
                "figure only from a running node, and forgets it when the AMI changes"
            )
            advice = "Raise settings.vmMemoryOverheadPercent."
            if nominal_mib := as_integer(claim.labels.get(_NOMINAL_MEMORY, "")):
                facts["vmMemoryOverhead"] = math.ceil((1 - node.capacity[MEMORY] / MIB / nominal_mib) * 1000) / 1000
                advice = f"Raise settings.vmMemoryOverheadPercent to {facts['vmMemoryOverhead']}."
            yield Cause(_MISJUDGED, "scenario", "cloud.vmMemoryOverhead", text, advice, facts)
        elif is_device(resource) and real and (real > expected or real < requested):
            text = (
                f"it expects each {kind} to have {expected} {resource}, but the input's nodes show that it advertises "
                f"{real}"
            )
            if real > expected:
                text += ", as with time slicing, so Karpenter launches more nodes than the pods need"
            advice = f"Declare the real {resource} of each type in a NodeOverlay's spec.capacity, and turn on its gate."
            yield Cause(_MISJUDGED, f"nodepool/{state.pool}", POOL_REQUIREMENTS, text, advice, facts)
