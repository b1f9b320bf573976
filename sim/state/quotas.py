"""What the pods of a namespace use of each ResourceQuota."""

from collections import Counter
from dataclasses import dataclass, field

from sim.model.pods import PodShape
from sim.model.quotas import AdmissionFacts, ResourceQuota
from sim.model.resources import PODS

_WITHOUT_FACTS = AdmissionFacts(scopes=("NotBestEffort", "NotTerminating"))
"""For a pod of a trace, of which only the requests are known."""


@dataclass(eq=False)
class QuotaState:
    """A ResourceQuota, and what counts against it. A pod counts until it is gone, whether or not it has a node."""

    spec: ResourceQuota
    used: Counter[str] = field(default_factory=Counter)
    _charges: dict[str, dict[str, int]] = field(default_factory=dict)

    def covers(self, shape: PodShape) -> bool:
        facts = shape.admission or _WITHOUT_FACTS
        scopes = dict.fromkeys(facts.scopes, "")
        if facts.priority_class:
            scopes["PriorityClass"] = facts.priority_class
        # VolumeAttributesClass is a scope of claims, which no pod is in, whatever the operator.
        return all(scope.key != "VolumeAttributesClass" and scope.matches(scopes) for scope in self.spec.scopes)

    def charge(self, pod: str, shape: PodShape) -> None:
        if self.covers(shape):
            self._charges[pod] = charge_of(shape)
            self.used.update(self._charges[pod])

    def refund(self, pod: str) -> None:
        self.used.subtract(self._charges.pop(pod, {}))


def charge_of(shape: PodShape) -> dict[str, int]:
    """What one pod counts for, by the names that a quota uses."""
    requests = {f"requests.{name}": amount for name, amount in shape.requests.items() if name != PODS}
    limits = {f"limits.{name}": amount for name, amount in (shape.admission or _WITHOUT_FACTS).limits.items()}
    return {PODS: 1} | requests | limits
