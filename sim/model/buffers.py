"""Capacity buffers."""

from sim.model.objects import Object
from sim.model.pods import PodShape
from sim.model.values import NO_RESOURCES, Resources


class CapacityBuffer(Object, frozen=True):
    """Spare room that Karpenter keeps, by planning for virtual pods that kube-scheduler never sees."""

    source: str = ""
    """The key of the PodTemplate or workload that it refers to."""
    template: PodShape | None = None
    """The shape of its virtual pods. None if Karpenter cannot read one from the source."""
    replicas: int | None = None
    percentage: int | None = None
    """Of the workload's replicas."""
    limits: Resources = NO_RESOURCES

    @property
    def follows_workload(self) -> bool:
        return bool(self.source) and not self.source.startswith("podtemplate/")

    def size(self, workload_replicas: int) -> int:
        """The larger of `replicas` and `percentage`, capped by `limits`. With neither, as many as fit in `limits`."""
        if self.template is None:
            return 0
        asked = [] if self.replicas is None else [self.replicas]
        if self.percentage is not None and workload_replicas:
            asked.append(-(-workload_replicas * self.percentage // 100))
        requests = self.template.requests
        caps = [limit // requests[name] for name, limit in self.limits.items() if name in requests and name != "pods"]
        return min([max(asked), *caps]) if asked else min(caps, default=0)
