"""Pods, and the shape that replicas share."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from sim.model.quotas import AdmissionFacts
from sim.model.selectors import Expression, NodeTerm, Selector, has_labels
from sim.model.taints import DISRUPTED, Tolerations, untolerated
from sim.model.units import SECOND
from sim.model.values import NO_LABELS, NO_RESOURCES, Labels, Resources, Value, fingerprint

Phase = Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"]

FINISHED = ("Succeeded", "Failed")
"""The phases of a pod that holds nothing."""


class TopologySpreadConstraint(Value, frozen=True):
    """A topology spread constraint."""

    key: str
    max_skew: int
    selector: Selector | None
    hard: bool = True
    min_domains: int | None = None
    honor_affinity: bool = True
    honor_taints: bool = False
    match_label_keys: tuple[str, ...] = ()


class PodAffinityTerm(Value, frozen=True):
    """A pod affinity or anti-affinity term. A weight of 0 marks a required one."""

    key: str
    selector: Selector | None
    anti: bool = False
    weight: int = 0
    namespaces: tuple[str, ...] = ()
    """Sorted. Holds the pod's own namespace when the manifest gives neither namespaces nor a selector of them."""
    namespace_selector: Selector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class HostPort(Value, frozen=True):
    """A port that a pod occupies on its node."""

    port: int
    protocol: str = "TCP"
    ip: str = ""
    """Empty for every address."""
    sidecar: bool = False
    """kube-scheduler counts a sidecar's ports, and Karpenter does not."""

    def clashes(self, other: "HostPort") -> bool:
        same_port = (self.port, self.protocol) == (other.port, other.protocol)
        return same_port and (self.ip == other.ip or not self.ip or not other.ip)


class RequiredNodeAffinity(Value, frozen=True):
    """A node selector with required node affinity: all of the labels, and any one term."""

    labels: Labels = NO_LABELS
    terms: tuple[NodeTerm, ...] = ()

    def matches(self, labels: Mapping[str, str], node_name: str) -> bool:
        return has_labels(labels, self.labels) and (
            not self.terms or any(term.matches(labels, node_name) for term in self.terms)
        )

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset([*self.labels, *(e.key for term in self.terms for e in (*term.expressions, *term.fields))])


ANY_NODE = RequiredNodeAffinity()


class PodShape(Value, frozen=True, eq=False):
    """All that scheduling and disruption read of a pod. Compared by identity: a cluster holds one for each `id`."""

    namespace: str
    labels: Labels
    requests: Resources
    """The pod's effective requests, with `pods: 1`. Amounts of zero are left out."""
    scored: tuple[int, int]
    """CPU and memory as kube-scheduler scores a bound pod: a container that asks for none counts 100m or 200Mi."""
    scored_incoming: tuple[int, int] | None = None
    """The same for the pod being placed, if different: its pod-level requests are then ignored."""
    pod_level_requests: Resources = NO_RESOURCES
    """The part of `requests` that the pod's own `resources` add to what its containers request."""
    node_rule: RequiredNodeAffinity = ANY_NODE
    preferred_nodes: tuple[NodeTerm, ...] = ()
    tolerations: Tolerations = ()
    spreads: tuple[TopologySpreadConstraint, ...] = ()
    pod_terms: tuple[PodAffinityTerm, ...] = ()
    ports: tuple[HostPort, ...] = ()
    priority: int = 0
    preempts: bool = True
    critical: bool = False
    """Its priority class is system-cluster-critical or system-node-critical."""
    controller: str = ""
    """The kind of its direct owner: ReplicaSet, DaemonSet, StatefulSet, Job, Node (a mirror pod), or any other."""
    controller_selector: Selector | None = None
    """The selector of its ReplicaSet or StatefulSet, which kube-scheduler's default spreads use."""
    grace_ms: int = 30 * SECOND
    protected_ms: int = 0
    """karpenter.sh/do-not-disrupt: how long from its start. FOREVER for "true"."""
    deletion_cost: float = 0.0
    start_ms: int | None = None
    """Bound to Ready, in place of the scenario's `podStart`."""
    ready_delay_ms: int = 0
    """The longest initial delay of its readiness probes."""
    run_ms: int | None = None
    """How long it runs before it succeeds. None for a service."""
    gated: bool = False
    claims_devices: bool = False
    """Uses dynamic resource allocation, which Karpenter refuses."""
    host_network: bool = False
    admission: AdmissionFacts | None = None

    @cached_property
    def id(self) -> str:
        return fingerprint(self, 16)

    @property
    def container_requests(self) -> Resources:
        rest = {name: amount - self.pod_level_requests.get(name, 0) for name, amount in self.requests.items()}
        return Resources({name: amount for name, amount in rest.items() if amount > 0})

    @cached_property
    def is_daemon(self) -> bool:
        return self.controller == "DaemonSet"

    @cached_property
    def is_node_bound(self) -> bool:
        """A DaemonSet or mirror pod: it lives and dies with its node."""
        return self.controller in ("DaemonSet", "Node")

    @cached_property
    def ignores_drain(self) -> bool:
        return self.controller == "Node" or not untolerated((DISRUPTED,), self.tolerations)

    @cached_property
    def eviction_cost(self) -> float:
        return max(-10.0, min(10.0, 1 + self.deletion_cost / 2**27 + self.priority / 2**25))

    def labelled(self, more: Mapping[str, str]) -> "PodShape":
        """With further labels, and `matchLabelKeys` folded into its selectors as the API server does on creation."""
        labels = self.labels.plus(dict(more))
        return replace(
            self,
            labels=labels,
            spreads=tuple(replace(s, selector=fold_keys(s.selector, labels, s.match_label_keys)) for s in self.spreads),
            pod_terms=tuple(
                replace(t, selector=fold_keys(t.selector, labels, t.match_label_keys, t.mismatch_label_keys))
                for t in self.pod_terms
            ),
        )


def fold_keys(
    selector: Selector | None, labels: Labels, match: tuple[str, ...], mismatch: tuple[str, ...] = ()
) -> Selector | None:
    same = [Expression(key, "In", (labels[key],)) for key in match if key in labels]
    different = [Expression(key, "NotIn", (labels[key],)) for key in mismatch if key in labels]
    return selector and selector.narrowed(*same, *different)


class Pod(Value, frozen=True):
    """One pod as it enters the cluster. Here and everywhere, times are milliseconds from the scenario's start."""

    key: str
    """namespace/name"""
    shape: str
    """The `id` of its PodShape."""
    uid: str
    created_ms: int = 0
    owner: str = ""
    """The key of its top-level controller, such as deployment/shop/web, whether or not that is in the input."""
    revision: str = ""
    """The `revision` of the Workload that it was made from."""
    member: str = ""
    """For a pod of a trace: the name that outlives evictions, by which the trace ends it."""
    volumes: tuple[str, ...] = ()
    """Keys (namespace/name) of its PersistentVolumeClaims."""
    pinned_to: str = ""
    """For a DaemonSet's pod: the name of its Node. The affinity that says so is left out of its shape."""
    node: str = ""
    """The name of the Node that it is bound to."""
    phase: Phase = "Pending"
    ready: bool | None = None
    """None when there is no Ready condition."""
    ready_since_ms: int | None = None
    started_ms: int | None = None
    deleting_ms: int | None = None
    """deletionTimestamp: the end of its grace period."""
    unschedulable: bool = False
    nominated_to: str = ""
