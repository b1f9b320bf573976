"""The virtual pods of capacity buffers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sim.model.buffers import CapacityBuffer
from sim.model.pods import Pod, PodShape
from sim.model.units import FOREVER
from sim.state.records import LivePod, WorkloadState


@dataclass(eq=False)
class BufferState:
    """A CapacityBuffer with its virtual pods. They are in no other table of the cluster, and are never bound."""

    spec: CapacityBuffer
    shape: PodShape | None
    pods: list[LivePod] = field(default_factory=list)

    def wanted_size(self, workloads: Mapping[str, WorkloadState]) -> int:
        """The count that Karpenter arrives at when it next reads the buffer."""
        if not self.spec.follows_workload:
            return self.spec.size(0)
        workload = workloads.get(self.spec.source)
        return self.spec.size(workload.replicas) if workload and workload.spec else 0

    def resize(self, size: int, event: int) -> None:
        del self.pods[size:]
        self.pods.extend(self._new_pod(number + 1) for number in range(len(self.pods), size))
        for pod in self.pods:
            pod.last_event = event

    def _new_pod(self, number: int) -> LivePod:
        """Karpenter makes virtual pods anew for each pass, so they queue behind every real pod of their size."""
        assert self.shape
        namespace, _, name = self.spec.name.partition("/")
        key = f"{namespace}/capacity-buffer-{name}-{number}"
        spec = Pod(key, self.shape.id, key, created_ms=FOREVER, owner=self.spec.key, unschedulable=True)
        return LivePod(spec, self.shape, None)
