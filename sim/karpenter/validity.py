"""Pending pods that Karpenter will not even try to plan for."""

import functools
import re

from sim.cloud.interface import CloudProvider
from sim.karpenter.scheduling.node_affinity import pod_requirements
from sim.kube.volumes import class_of
from sim.model import labels
from sim.model.behavior import Behavior, was_restricted
from sim.model.pods import RequiredNodeAffinity
from sim.model.selectors import BOUNDS, Expression, NodeTerm, as_integer
from sim.state.cluster import Cluster
from sim.state.records import LivePod

_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"({_DNS_PART}(\.{_DNS_PART})*/)?{_NAME}")
_VALUE = re.compile(rf"({_NAME})?")


def why_ignored(cluster: Cluster, pod: LivePod, cloud: CloudProvider) -> str:
    """Karpenter's reason for ignoring the pod, or an empty string if the pod is valid."""
    shape = pod.shape
    fault = _node_affinity_fault(
        shape.node_rule, shape.preferred_nodes, cloud.well_known, cloud.label_domains, cluster.behavior
    )
    for key in pod.spec.volumes:
        fault = fault or _volume_fault(cluster, key)
    return fault


@functools.lru_cache(maxsize=4096)
def _node_affinity_fault(
    rule: RequiredNodeAffinity,
    preferred: tuple[NodeTerm, ...],
    well_known: frozenset[str],
    domains: tuple[str, ...],
    behavior: Behavior,
) -> str:
    pool = pod_requirements(rule, preferred)[labels.NODE_POOL]
    if not pool.complement and not pool.values:
        return "configured to not run on a Karpenter provisioned node"
    terms = rule.terms if behavior.accepts_any_preference else rule.terms + preferred
    if any(term.fields for term in terms):
        return "node selector term with matchFields is not supported"
    expressions = [Expression(key, "In", (value,)) for key, value in rule.labels.items()]
    expressions += [expression for term in terms for expression in term.expressions]
    well_known -= behavior.unknown_labels
    if not behavior.accepts_kubernetes_labels:
        keys = (labels.ALIASES.get(expression.key, expression.key) for expression in expressions)
        if restricted := next((key for key in keys if key not in well_known and was_restricted(key)), None):
            return f"label {restricted} is restricted"
    reserved_domains = tuple(f".{domain}" for domain in ("karpenter.sh", *domains))
    return next(filter(None, (_expression_fault(e, well_known, reserved_domains) for e in expressions)), "")


def _expression_fault(expression: Expression, well_known: frozenset[str], reserved_domains: tuple[str, ...]) -> str:
    key, values = labels.ALIASES.get(expression.key, expression.key), expression.values
    if key == labels.HOSTNAME or (key not in well_known and f".{key.rpartition('/')[0]}".endswith(reserved_domains)):
        return f"using label {key} is not allowed"
    if not _KEY.fullmatch(key) or not all(map(_VALUE.fullmatch, values)):
        return f"key {key} or one of its values is malformed"
    if expression.operator == "In" and not values:
        return f"key {key} with operator In must have a value defined"
    if expression.operator == "In" and key == labels.CAPACITY_TYPE and not {*values} & {*labels.CAPACITY_TYPES}:
        return f"no valid values found for {key}"
    bound = as_integer(values[0]) if len(values) == 1 else None
    if expression.operator in BOUNDS and (bound is None or bound < 0):
        return f"key {key} with operator {expression.operator} must have a single positive integer value"
    return ""


def _volume_fault(cluster: Cluster, key: str) -> str:
    claim, is_strict = cluster.volume_claims.get(key), cluster.behavior.ignores_broken_claims
    if claim is None or (is_strict and (claim.deleting or claim.lost)):
        return f"persistentvolumeclaim {key} is missing, lost or being deleted"
    if claim.volume:
        volume = cluster.volumes.get(claim.volume)
        if volume is None or (volume.deleting and cluster.behavior.ignores_deleting_volumes):
            return f"persistentvolume {claim.volume} is missing or being deleted"
        return f"pvc {key} is not yet bound" if is_strict and cluster.as_given and not claim.bind_completed else ""
    storage = class_of(cluster, claim)
    if storage is None:
        return f"unbound pvc must define a storage class that exists, PersistentVolumeClaim={key}"
    if storage.waits_for_pod or not is_strict:
        return ""
    return f"pvc {key} with immediate volume binding mode must be bound"
