"""Whether the API server's admission would refuse a new pod."""

from typing import NamedTuple

from sim.model.pods import PodShape
from sim.model.units import format_amount
from sim.state.cluster import Cluster
from sim.state.quotas import QuotaState, charge_of


class AdmissionRefusal(NamedTuple):
    """The ResourceQuota or LimitRange that refuses a pod, and its reason."""

    by: str
    reason: str


def admission_refusal(cluster: Cluster, shape: PodShape) -> AdmissionRefusal | None:
    if shape.admission and shape.admission.refusal:
        return AdmissionRefusal(shape.admission.refused_by, shape.admission.refusal)
    for quota in cluster.quotas.get(shape.namespace, {}).values():
        if quota.covers(shape) and (reason := _quota_refusal(quota, shape)):
            return AdmissionRefusal(quota.spec.key, reason)
    return None


def _quota_refusal(quota: QuotaState, shape: PodShape) -> str:
    hard = quota.spec.hard
    if unstated := [name for name in (shape.admission.unstated if shape.admission else ()) if name in hard]:
        return f"every container must state {' and '.join(unstated)}"
    for name, amount in charge_of(shape).items():
        if amount and name in hard and quota.used[name] + amount > hard[name]:
            return f"another pod would take {name} above {format_amount(name.rpartition('.')[2], hard[name])}"
    return ""
