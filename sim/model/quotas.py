"""ResourceQuotas, and what admission needs to know about a pod."""

from sim.model.objects import Object
from sim.model.selectors import Expression
from sim.model.values import NO_RESOURCES, Resources, Value

CROSS_NAMESPACE = "CrossNamespacePodAffinity"


class ResourceQuota(Object, frozen=True):
    """The most that the pods of a namespace may ask for in all."""

    hard: Resources
    """By `pods`, `requests.NAME` and `limits.NAME`."""
    scopes: tuple[Expression, ...] = ()
    """A pod counts only if it matches all of them. The key of each is the name of a scope."""


class AdmissionFacts(Value, frozen=True):
    """What a ResourceQuota or a LimitRange makes of a pod. Only pods in a namespace with one of them have these."""

    limits: Resources = NO_RESOURCES
    unstated: tuple[str, ...] = ()
    """Those of requests.cpu, requests.memory, limits.cpu and limits.memory that some container lacks."""
    scopes: tuple[str, ...] = ()
    """The quota scopes that it is in, such as BestEffort, apart from PriorityClass."""
    priority_class: str = ""
    refused_by: str = ""
    """The key of a LimitRange that refuses the pod, or of a deleted PriorityClass or RuntimeClass that it names."""
    refusal: str = ""
