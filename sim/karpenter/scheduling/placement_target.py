"""What an existing node and a new NodeClaim have in common, as places for a pod."""

from collections.abc import Sequence

from sim.karpenter.scheduling.node_affinity import with_hostname
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.refusals import Refusal, mismatch
from sim.model.pods import HostPort
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.model.taints import Taints, untolerated
from sim.state.records import LivePod, StateNode


class PlacementTarget:
    """An existing node or an in-flight NodeClaim, with the pods that this solve has put on it.

    NodeClaims take the slots after those of the existing nodes, so that one NodeSet can hold both.
    """

    node: StateNode | None = None
    may_be_undefined: frozenset[str] = frozenset()
    """The labels that a pod may require although the target does not define them."""

    def __init__(self, slot: int, hostname: str, requirements: Requirements, taints: Taints) -> None:
        self.slot = slot
        self.bit = 1 << slot
        self.hostname = hostname
        self.requirements = requirements
        self.taints = taints
        self.pods: list[LivePod] = []
        self.ports: Sequence[HostPort] = ()

    def _has_port_conflict(self, data: PodData) -> bool:
        return any(port.clashes(used) for port in data.ports for used in self.ports)

    def _requirements_with(self, data: PodData) -> Requirements | Refusal:
        """Check the taints and labels, and return the target's requirements joined to the pod's."""
        if self.taints and (taints := untolerated(self.taints, data.tolerations)):
            return Refusal("taint", taints[0].key, f"did not tolerate taint {taints[0]}")
        wanted = data.requirements
        if wanted is NO_REQUIREMENTS:
            return self.requirements
        own = with_hostname(self.requirements, wanted, self.hostname)
        if key := own.incompatible_key(wanted, self.may_be_undefined):
            return Refusal("requirements", key, f"incompatible requirements, {mismatch(key, wanted, own)}")
        return own & wanted

    def _take(self, pod: LivePod, data: PodData, requirements: Requirements) -> None:
        self.pods.append(pod)
        self.requirements = requirements
        if data.ports:
            self.ports = [*self.ports, *data.ports]
