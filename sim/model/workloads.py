"""Controllers of pods, and the objects that select pods."""

from typing import Literal

from sim.model.autoscalers import Autoscaler
from sim.model.objects import Object
from sim.model.pod_network import PodNetwork
from sim.model.pods import PodShape
from sim.model.rollouts import RolloutPlan
from sim.model.selectors import Selector
from sim.model.values import NO_LABELS, Labels, Value
from sim.model.workload_kinds import WORKLOAD_KINDS, WorkloadTraits

Kind = Literal["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "Rollout", "ScaledJob"]


class UpdateStrategy(Value, frozen=True):
    """How a new template replaces the old. Readers fill in each kind's own defaults."""

    strategy: Literal["RollingUpdate", "Recreate", "OnDelete"] = "RollingUpdate"
    max_surge: int | str = "25%"
    max_unavailable: int | str = "25%"
    min_ready_ms: int = 0
    partition: int = 0


class VolumeTemplate(Value, frozen=True):
    """A StatefulSet's volume claim template, or a generic ephemeral volume."""

    name: str
    storage_class: str | None = None
    """None for the default class."""
    ephemeral: bool = False


class JobSpec(Value, frozen=True):
    """What a Job or CronJob adds. Its parallelism is the workload's `replicas`."""

    completions: int | None = None
    backoff_limit: int = 6
    ignores_disruption: bool = False
    """Its podFailurePolicy ignores DisruptionTarget."""
    succeeded: int = 0
    finished: bool = False
    suspended: bool = False
    schedule: str = ""
    time_zone: str = "UTC"
    concurrency: Literal["Allow", "Forbid", "Replace"] = "Allow"


class Workload(Object, frozen=True):
    """A controller of pods, such as a Deployment or a Job."""

    kind: Kind
    template: PodShape
    """Admitted, but without the revision label that its controller adds."""
    revision: str
    """A hash of the whole template, the dropped secrets included. A change of it rolls the pods."""
    replicas: int | None = None
    """None keeps the running count, or gives 1 to a new workload."""
    min_replicas: int = 0
    """All that runs stored by version 0.1 have of an autoscaler."""
    rollout: UpdateStrategy = UpdateStrategy()
    ordered: bool = True
    """A StatefulSet's podManagementPolicy is OrderedReady."""
    volumes: tuple[str, ...] = ()
    """Keys (namespace/name) of the claims that all its pods mount."""
    volume_templates: tuple[VolumeTemplate, ...] = ()
    batch: JobSpec | None = None
    parent: str = ""
    """The key of a Job's CronJob or ScaledJob."""
    pod_network: PodNetwork | None = None
    """Only for the DaemonSet of the VPC CNI."""
    autoscaler: Autoscaler | None = None
    plan: RolloutPlan | None = None
    """An Argo Rollout's strategy."""
    agent_words: tuple[str, ...] = ()
    """For a DaemonSet, the words of `sim.model.agent_words` that its images and mounts show and its name does not."""

    def bounded(self, replicas: int) -> int:
        """The count that its autoscaler makes of one that is set from outside."""
        if self.autoscaler and self.traits.has_replicas:
            return self.autoscaler.bounded(replicas)
        return replicas and max(replicas, self.min_replicas)

    @property
    def traits(self) -> WorkloadTraits:
        return WORKLOAD_KINDS[self.kind]

    @property
    def key(self) -> str:
        return f"{self.kind.lower()}/{self.name}"


class Pdb(Object, frozen=True):
    """A PodDisruptionBudget."""

    selector: Selector | None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    always_evicts_unhealthy: bool = False
    given_allowed: int = 0
    """status.disruptionsAllowed. It counts only when objects are taken exactly as given."""
    given_expected: int | None = None
    """status.expectedPods, which stands in for the replicas of an owner that is not in the input."""

    @property
    def never_allows(self) -> bool:
        return self.max_unavailable in (0, "0%") or self.min_available == "100%"


class Service(Object, frozen=True):
    """A Service. It matters because kube-scheduler spreads the pods that it selects by default."""

    selector: Labels = NO_LABELS


class Namespace(Object, frozen=True):
    """A Namespace, whose labels pod affinity terms can select."""

    labels: Labels = NO_LABELS

    @classmethod
    def named(cls, name: str) -> "Namespace":
        return cls(name, Labels({"kubernetes.io/metadata.name": name}))
