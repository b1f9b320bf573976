"""The requests that a recorded utilization was a share of."""

from functools import cached_property

from sim.inputs.autoscaler_lookup import AutoscalerLookup
from sim.inputs.documents import WORKLOADS
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.owners import is_live
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.settings import RunTimes
from sim.inputs.traces.history.base_cluster import BaseCluster
from sim.model.autoscalers import Autoscaler
from sim.model.load import request_of
from sim.model.pods import PodShape


class RecordedRequests:
    """Reads the objects as they were before `--set` or a later input, as a change must not change the load."""

    def __init__(self, base: BaseCluster) -> None:
        self._base = base
        self._inventory = _unedited(base)
        self._shapes = Shapes(self._inventory, RunTimes())
        self._autoscalers = AutoscalerLookup(self._inventory, self._shapes, 0)
        self._autoscalers.refresh()

    @cached_property
    def _dumped(self) -> dict[str, PodShape]:
        """A pod of each workload, which unlike its template has what webhooks add."""
        return {pod.owner: self._base.shapes[pod.shape] for pod in self._base.initial.pods if is_live(pod)}

    def of(self, key: str, resource: str) -> int:
        """If the original lacks a request, the HPA measured against one that only the changed input can tell."""
        document = self._inventory.completed(self._inventory.current[key], self._inventory.current)
        shape = self._dumped.get(key) or self._shapes.admitted(document.pod_template(), document.namespace, "", None)
        original = _measured_against(shape, self._autoscalers.autoscaler_of(document), resource)
        changed = self._base.workloads[key]
        return original or _measured_against(changed.template, changed.autoscaler, resource)


def _measured_against(shape: PodShape, autoscaler: Autoscaler | None, resource: str) -> int:
    for metric in autoscaler.metrics if autoscaler else ():
        if autoscaler and metric.name == resource and metric.target_type == "Utilization":
            return request_of(shape, autoscaler, metric)
    return shape.requests.get(resource, 0)


def _unedited(base: BaseCluster) -> Inventory:
    """A LimitRange that a dump of its namespace lacks is a change too."""
    dumped = {one.namespace for one in base.original.values() if one.stored and one.kind in WORKLOADS}
    inventory = Inventory()
    for document in base.original.values():
        if document.kind != "LimitRange" or document.stored or document.namespace not in dumped:
            inventory.add(document)
    return inventory
