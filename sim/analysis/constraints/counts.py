"""The topology constraints of a cluster's workloads, and how many pods each counts in each domain."""

from dataclasses import dataclass, field

from sim.kube.filters import usable_nodes
from sim.kube.interpod import counted_nodes, domain_counts, spread_pod_counts
from sim.model.labels import HOSTNAME
from sim.model.plain import Json
from sim.model.pods import PodAffinityTerm, PodShape, TopologySpreadConstraint
from sim.state.cluster import Cluster
from sim.state.records import WorkloadState


@dataclass(frozen=True)
class Constraint:
    """One topology spread, pod affinity or pod anti-affinity of a workload.

    It is identified by its position in the pod template, so it stays the same constraint through a rollout.
    """

    subject: str
    index: int
    """Its position among the pods' spreads, followed by their affinity terms."""
    shape: PodShape = field(compare=False)

    @property
    def source(self) -> TopologySpreadConstraint | PodAffinityTerm:
        return sources_of(self.shape)[self.index]

    @property
    def type(self) -> str:
        source = self.source
        if isinstance(source, TopologySpreadConstraint):
            return "spread"
        return "anti-affinity" if source.anti else "affinity"

    @property
    def required(self) -> bool:
        source = self.source
        return source.hard if isinstance(source, TopologySpreadConstraint) else not source.weight


def sources_of(shape: PodShape) -> tuple[TopologySpreadConstraint | PodAffinityTerm, ...]:
    return (*shape.spreads, *shape.pod_terms)


def constraints_of(cluster: Cluster) -> list[Constraint]:
    return [
        Constraint(subject, index, shape)
        for subject, shape in sorted(templates_of(cluster).items())
        for index in range(len(sources_of(shape)))
    ]


def templates_of(cluster: Cluster) -> dict[str, PodShape]:
    """The shape of each workload's next pod. A CronJob stands for its Jobs, and one bare pod for all like it."""
    found = {key: shape for key, workload in cluster.workloads.items() if (shape := template_of(workload))}
    bare = {pod.shape: pod for pod in reversed(cluster.pods.values()) if pod.workload is None}
    return found | {f"pod/{pod.key}": shape for shape, pod in bare.items()}


def template_of(workload: WorkloadState) -> PodShape | None:
    if not workload.revisions or workload.deleted or (workload.spec and workload.spec.parent):
        return None
    newest = workload.revisions.get(workload.revision) or next(iter(workload.revisions.values()))
    return newest.shape


def _shape_of(cluster: Cluster, subject: str) -> PodShape | None:
    if workload := cluster.workloads.get(subject):
        return template_of(workload)
    pod = cluster.pods.get(subject.removeprefix("pod/"))
    return pod.shape if pod else None


def counts_of(cluster: Cluster, constraint: Constraint) -> dict[str, int]:
    """The pod count of each domain that has a matching pod or a usable node. Empty hostnames are left out."""
    nodes = cluster.nodes
    shape = constraint.shape
    source = constraint.source
    if isinstance(source, TopologySpreadConstraint):
        pod_counts = spread_pod_counts(cluster, shape, source)
        seen = counted_nodes(nodes, shape, source)
    else:
        pod_counts, seen = cluster.pod_counts.of(cluster.query_of(source)), nodes.present
    occupied = seen & pod_counts.more_than(0)
    among = occupied if source.key == HOSTNAME else occupied | usable_nodes(cluster, shape)
    return dict(sorted(domain_counts(nodes, pod_counts, source.key, among).items()))


def counts_of_entry(cluster: Cluster, entry: Json) -> dict[str, int]:
    """The current pod counts of an entry in a summary's `constraints`. Empty while the constraint does not exist."""
    subject = entry["subject"]
    index = entry["index"]
    key = entry["topologyKey"]
    shape = _shape_of(cluster, subject)
    if shape is None or index >= len(sources := sources_of(shape)) or sources[index].key != key:
        return {}
    reachable = () if key == HOSTNAME else entry["counts"]
    return dict.fromkeys(reachable, 0) | counts_of(cluster, Constraint(subject, index, shape))
