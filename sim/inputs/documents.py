"""Kubernetes objects as read, and the kinds that karpsim knows."""

from dataclasses import dataclass
from typing import Any, get_args

from msgspec.structs import replace

from sim.inputs.fields import Field, Origin
from sim.inputs.files.placeholders import TEMPLATE_ADVICE
from sim.model import workloads
from sim.model.values import fingerprint
from sim.model.workload_kinds import traits_of

AWS = "karpenter.k8s.aws"
AUTO_MODE = "eks.amazonaws.com"
WORKLOADS: tuple[str, ...] = get_args(workloads.Kind)


@dataclass(frozen=True)
class Kind:
    """A kind of object that karpsim models, with the API groups that serve it."""

    groups: tuple[str, ...]
    words: tuple[str, ...]
    """What a target may call it. The first is the one in its key."""
    namespaced: bool = False


KINDS = {
    "Scenario": Kind(("karpsim",), ("scenario",)),
    "InstanceCatalog": Kind(("karpsim",), ("instancecatalog",)),
    "NodePool": Kind(("karpenter.sh",), ("nodepool",)),
    "NodeClaim": Kind(("karpenter.sh",), ("nodeclaim",)),
    "NodeOverlay": Kind(("karpenter.sh",), ("nodeoverlay",)),
    "EC2NodeClass": Kind((AWS,), ("ec2nodeclass", "ec2nc")),
    "NodeClass": Kind((AUTO_MODE,), ("nodeclass",)),
    "Node": Kind(("",), ("node",)),
    "CSINode": Kind(("storage.k8s.io",), ("csinode",)),
    "Pod": Kind(("",), ("pod",), namespaced=True),
    "Deployment": Kind(("apps", "extensions"), ("deployment", "deploy"), namespaced=True),
    "ReplicaSet": Kind(("apps", "extensions"), ("replicaset", "rs"), namespaced=True),
    "StatefulSet": Kind(("apps",), ("statefulset", "sts"), namespaced=True),
    "DaemonSet": Kind(("apps", "extensions"), ("daemonset", "ds"), namespaced=True),
    "Job": Kind(("batch",), ("job",), namespaced=True),
    "CronJob": Kind(("batch",), ("cronjob", "cj"), namespaced=True),
    "PodDisruptionBudget": Kind(("policy",), ("pdb", "poddisruptionbudget"), namespaced=True),
    "HorizontalPodAutoscaler": Kind(("autoscaling",), ("hpa", "horizontalpodautoscaler"), namespaced=True),
    "Rollout": Kind(("argoproj.io",), ("rollout", "ro"), namespaced=True),
    "ScaledObject": Kind(("keda.sh",), ("scaledobject", "so"), namespaced=True),
    "ScaledJob": Kind(("keda.sh",), ("scaledjob", "sj"), namespaced=True),
    "LimitRange": Kind(("",), ("limitrange", "limits"), namespaced=True),
    "ResourceQuota": Kind(("",), ("resourcequota", "quota"), namespaced=True),
    "CapacityBuffer": Kind(("autoscaling.x-k8s.io",), ("capacitybuffer", "cb"), namespaced=True),
    "PodTemplate": Kind(("",), ("podtemplate",), namespaced=True),
    "PriorityClass": Kind(("scheduling.k8s.io",), ("priorityclass", "pc")),
    "RuntimeClass": Kind(("node.k8s.io",), ("runtimeclass",)),
    "Service": Kind(("",), ("service", "svc"), namespaced=True),
    "Namespace": Kind(("",), ("namespace", "ns")),
    "PersistentVolume": Kind(("",), ("persistentvolume", "pv")),
    "PersistentVolumeClaim": Kind(("",), ("persistentvolumeclaim", "pvc"), namespaced=True),
    "StorageClass": Kind(("storage.k8s.io",), ("storageclass", "sc")),
}


class Document(Field):
    """An object of a known kind."""

    __slots__ = ("controller", "key", "kind", "name", "namespace", "stored")

    def __init__(self, value: dict[str, Any], origin: Origin) -> None:
        super().__init__(value, origin)
        self.kind: str = value["kind"]
        kind, metadata = KINDS[self.kind], self["metadata"]
        self.namespace = metadata["namespace"].text("default") if kind.namespaced else ""
        self.name = f"{self.namespace}/{self._own_name(metadata)}".removeprefix("/")
        self.key = f"{kind.words[0]}/{self.name}"
        self.origin = Origin(origin.source, origin.steps, self.key.removesuffix("/"), origin.edits)
        self.stored = bool(value.get("status") or metadata["uid"])
        """Whether it came out of a cluster, and so has passed validation and admission."""
        owners = metadata["ownerReferences"].mappings()
        owner = next((owner for owner in owners if owner.get("controller")), owners[0] if owners else {})
        self.controller = str(owner.get("kind") or ""), str(owner.get("name") or "")
        """The kind and name of its owner, or two empty strings."""

    def _own_name(self, metadata: Field) -> str:
        name = metadata["name"].text()
        if "{{" in name or "{{" in self.namespace:
            raise metadata["name" if "{{" in name else "namespace"].error(TEMPLATE_ADVICE)
        if "/" in name or "/" in self.namespace:
            raise metadata.error("a name or namespace cannot hold a slash")
        if name or self.kind in ("Scenario", "InstanceCatalog"):
            return name
        if not metadata["generateName"]:
            raise metadata["name"].error(f"is required in a {self.kind}")
        return metadata["generateName"].text() + fingerprint(self.value, 5)

    @property
    def version(self) -> str:
        return self["apiVersion"].text("v1").rpartition("/")[2]

    @property
    def owner_key(self) -> str:
        """Empty if it has no owner."""
        kind, name = self.controller
        return kind and f"{kind.lower()}/{self.namespace}/{name}"

    def changed(self, value: dict[str, Any], **origin: Any) -> "Document":
        return Document(value, replace(self.origin, **origin))

    def annotation(self, name: str) -> Field:
        return self["metadata"]["annotations"][name]

    def condition(self, name: str) -> Field:
        """One of `status.conditions`. Its fields are all missing if the object does not have it."""
        conditions = self["status"]["conditions"]
        for index, condition in enumerate(conditions.mappings()):
            if condition.get("type") == name:
                return Field(condition, self.origin, (*conditions.steps, index))
        return conditions.holding(None)

    def workload_spec(self) -> Field:
        """Its spec or, for a CronJob or a ScaledJob, that of its Jobs."""
        spec = self["spec"]
        for name in traits_of(self.kind).job_path:
            spec = spec[name]
        return spec

    def pod_template(self) -> Field:
        return self.workload_spec()["template"]


def scale_target(autoscaler: Field) -> str:
    """The key of the workload that a HorizontalPodAutoscaler or a KEDA ScaledObject scales."""
    target = autoscaler["spec"]["scaleTargetRef"]
    namespace = autoscaler["metadata"]["namespace"].text("default")
    return f"{target['kind'].text('Deployment').lower()}/{namespace}/{target['name'].text()}"


def referenced_workload(rollout: Document) -> str:
    """The key of the object whose template a Rollout uses. Empty if it has its own."""
    reference = rollout["spec"]["workloadRef"]
    if not reference:
        return ""
    kind = reference["kind"].choice(("Deployment", "ReplicaSet", "PodTemplate"))
    return f"{kind.lower()}/{rollout.namespace}/{reference['name'].required().filled()}"


def holds(condition: Field) -> bool:
    status = condition["status"]
    return status.value == "True" or is_true(status)


def is_true(field: Field) -> bool:
    """For an annotation. Karpenter and Kubernetes compare it with "true", so "True" does not count."""
    if isinstance(field.value, str):
        return field.filled() == "true"
    return field.value is True
