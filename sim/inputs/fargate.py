"""Fargate gives each pod a node of its own, so Karpenter has no part in those workloads."""

from collections.abc import Mapping

from msgspec.structs import replace

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.documents import WORKLOADS
from sim.inputs.inventory import Inventory
from sim.model.pods import Pod, PodShape
from sim.model.timeline import AnyAction, Apply, DeletePods, Restart, Scale
from sim.model.workloads import Workload

PROFILE = "eks.amazonaws.com/fargate-profile"
_COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
_SCHEDULER = "fargate-scheduler"


def is_fargate_node(name: str) -> bool:
    """Tells by the name that EKS gives such a node, for records that have no labels."""
    return name.startswith("fargate-")


class Fargate:
    """The workloads of an input that run on Fargate.

    Their pods stay where they are. The workloads are left out, so that they make no pods for Karpenter to place.
    """

    def __init__(
        self, initial: Apply, shapes: Mapping[str, PodShape], inventory: Inventory, notes: Diagnostics
    ) -> None:
        self._shapes = shapes
        self._nodes = {node.name for node in initial.nodes if node.labels.get(_COMPUTE_TYPE) == "fargate"}
        self.workloads = self._find_workloads(initial, inventory)
        for key in sorted(self.workloads):
            notes.assumptions.add("pods on Fargate stay as they are, and their workloads neither scale nor roll", key)

    def _find_workloads(self, initial: Apply, inventory: Inventory) -> frozenset[str]:
        owners = {pod.owner for pod in initial.pods if self._runs(pod) and not self._shapes[pod.shape].is_daemon}
        for document in inventory.of(*WORKLOADS):
            template = document.pod_template()
            if template["spec"]["schedulerName"].value == _SCHEDULER or template["metadata"]["labels"][PROFILE]:
                owners.add(document.key)
        owners |= {o.parent for o in initial.objects if isinstance(o, Workload) and o.key in owners}
        return frozenset(owners - {""})

    def _runs(self, pod: Pod) -> bool:
        return pod.node in self._nodes or PROFILE in self._shapes[pod.shape].labels

    def taken_out_of(self, given: Apply) -> Apply:
        """Without Fargate's workloads, and without those of its pods that are not bound yet."""
        objects = tuple(found for found in given.objects if found.key not in self.workloads)
        return replace(given, objects=objects, pods=tuple(pod for pod in given.pods if pod.node or not self._runs(pod)))

    def taken_out_of_timeline(self, timeline: tuple[AnyAction, ...]) -> tuple[AnyAction, ...]:
        kept = (a for a in timeline if not (isinstance(a, Scale | Restart | DeletePods) and a.target in self.workloads))
        return tuple(self.taken_out_of(action) if isinstance(action, Apply) else action for action in kept)
