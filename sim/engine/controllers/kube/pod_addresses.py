"""The IP addresses that the VPC CNI gives to the pods of a node."""

from sim.engine.core import Engine
from sim.model.pod_network import POD_INTERFACE
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import LivePod, StateNode


class PodAddresses:
    """Holds back the pods for which their node has no address, and remembers them so that they can be tried again."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.is_limited = False
        """Whether the input has shown the CNI's settings. Until then, every pod gets an address."""
        self.waiting: dict[StateNode, dict[LivePod, None]] = {}

    def notice(self, applied: object) -> bool:
        """Returns whether the object is the CNI's DaemonSet."""
        is_cni = isinstance(applied, Workload) and applied.pod_network is not None
        self.is_limited |= is_cni
        return is_cni

    def refuses(self, pod: LivePod) -> bool:
        node = pod.node
        limit = self._engine.real_nodes.address_limit(node) if node and _needs_address(pod) else None
        if not (node and limit and pod.phase_pending):
            return False
        if sum(_needs_address(other) and not other.phase_pending for other in node.pods.values()) < limit.addresses:
            return False
        self.waiting.setdefault(node, {})[pod] = None
        if not pod.address_refused:
            self._engine.emit(events.PodAddressRefused(pod.key, limit.addresses))
        return True

    def release(self, node: StateNode) -> list[LivePod]:
        """The pods that were waiting on this node. Each is refused again if it still finds no address."""
        return [pod for pod in self.waiting.pop(node, ()) if pod.active and pod.key in node.pods]


def _needs_address(pod: LivePod) -> bool:
    return not pod.shape.host_network and POD_INTERFACE not in pod.shape.requests
