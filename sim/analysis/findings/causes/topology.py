"""Why a topology constraint refuses a pod, when the cause is not an unlaunchable domain."""

from sim.analysis.cluster_view import owner_of
from sim.analysis.constraints.counts import Constraint, sources_of
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.analysis.findings.causes.daemons import daemon_shapes
from sim.analysis.findings.causes.volumes import is_tied_by_volumes
from sim.analysis.findings.finding import Cause, field_of, transient
from sim.analysis.phrases import called, counted, domain_word, listed, tallied
from sim.karpenter import Refusal
from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm, TopologySpreadConstraint
from sim.state.records import LivePod, StateNode

_Explained = tuple[str, str, str]
"""The kind of cause, its text and its advice."""


def topology_cause(reach: PoolReach, pod: LivePod, refusal: Refusal, constraint: Constraint | None) -> Cause:
    """The cause of a topology refusal. If `constraint` is None, another pod's anti-affinity refused this pod."""
    if constraint is None:
        return _refused_by_anti_affinity(reach, pod, refusal)
    source, counts = constraint.source, dict(sorted((refusal.counts or {}).items()))
    launchable = reach.launchable(PoolNeeds.of(pod.shape), source.key)
    if source.key != HOSTNAME and not launchable:
        kind, text, advice = _undefined(constraint)
    elif isinstance(source, TopologySpreadConstraint):
        kind, text, advice = _spread(pod, constraint, source, counts, is_tied=is_tied_by_volumes(reach.view, pod))
    elif source.anti:
        kind, text, advice = _anti_affinity(constraint, source, launchable)
    else:
        kind, text, advice = _affinity(reach, constraint, source, counts)
    facts = {"topologyKey": source.key, "counts": counts, "launchable": launchable}
    return Cause(kind, constraint.subject, field_of(constraint), text, advice, facts, constraint)


def _undefined(constraint: Constraint) -> _Explained:
    name, key = called(constraint.subject), constraint.source.key
    text = f"the {constraint.type} of {name} has the topologyKey {key}, but none of its NodePools defines that label"
    return "undefined-key", text, f"Correct the topologyKey, or list the values of {key} in a NodePool's requirements."


def _spread(
    pod: LivePod, constraint: Constraint, spread: TopologySpreadConstraint, counts: dict[str, int], *, is_tied: bool
) -> _Explained:
    name, word = called(constraint.subject), domain_word(spread.key)
    if spread.min_domains and len(counts) < spread.min_domains:
        text = (
            f"{name} asks for minDomains: {spread.min_domains} but has only {counted(len(counts), word)} "
            f"({tallied(counts)}). So the minimum counts as 0, and each is capped at {counted(spread.max_skew, 'pod')}"
        )
        return "min-domains", text, f"Lower minDomains to {len(counts)}, or give its NodePool more {word}s."
    limit = "its volume ties it to another" if is_tied else "its other constraints exclude that one"
    text = f"the spread of {name} allows pod {pod.key} only in the emptiest {word} ({tallied(counts)}), and {limit}"
    return "spread-conflict", text, "Raise maxSkew, or use whenUnsatisfiable: ScheduleAnyway."


def _anti_affinity(constraint: Constraint, term: PodAffinityTerm, launchable: list[str]) -> _Explained:
    word = domain_word(term.key)
    text = (
        f"{called(constraint.subject)} must not share a {word} with pods that match {term.selector}, and every {word} "
        f"that it can use ({listed(launchable)}) already has one"
    )
    advice = f"Replace the required anti-affinity with a topology spread or a preferred one, or add a {word}."
    return "anti-affinity", text, advice


def _affinity(reach: PoolReach, constraint: Constraint, term: PodAffinityTerm, counts: dict[str, int]) -> _Explained:
    cluster, name = reach.view.cluster, called(constraint.subject)
    query = cluster.query_of(term)
    daemons = [key for key, shape in daemon_shapes(cluster).items() if query.matches(shape)]
    opening = f"{name} must share a {domain_word(term.key)} with"
    advice = "Make the pod affinity a preferred one"
    if daemons:
        text = (
            f"{opening} a pod of {called(daemons[0])}, but Karpenter does not count a new node's DaemonSet pods for "
            f"pod affinity, so it never launches a node"
        )
        return "affinity-to-daemonset", text, f"{advice}, or give {name} the DaemonSet's node selector in its place."
    if followed := sorted({owner_of(pod) for pod in cluster.pod_counts.pods_matching(query)}):
        where = f" ({tallied({domain: count for domain, count in counts.items() if count})})" if counts else ""
        text = (
            f"{opening} {listed(map(called, followed))}{where}, but there is no room there, and a new node would not "
            "help"
        )
        return "affinity", text, f"{advice}, or widen its topologyKey."
    text = f"{opening} pods that match {term.selector}, and no such pod is running"
    return "affinity", text, f"{advice}, or correct its labelSelector."


def _refused_by_anti_affinity(reach: PoolReach, pod: LivePod, refusal: Refusal) -> Cause:
    term = refusal.constraint.source if refusal.constraint else None
    name = called(owner_of(pod))
    bound = reach.view.cluster.pod_counts.bound
    carrier = next((p for shape, pods in bound.items() if term in shape.pod_terms for p in pods.values()), None)
    if carrier is None or term is None:
        return transient(
            "anti-affinity", owner_of(pod), f"{name} is waiting for pods with an anti-affinity to it to be scheduled"
        )
    constraint = Constraint(owner_of(carrier), sources_of(carrier.shape).index(term), carrier.shape)
    other, word = called(constraint.subject), domain_word(term.key)
    return _anti_affinity_cause(
        constraint, f"the anti-affinity of {other} keeps {name} out of every {word} that it can use"
    )


def daemon_anti_affinity_cause(reach: PoolReach, pod: LivePod, node: StateNode) -> Cause | None:
    """The cause if a pod's anti-affinity keeps a DaemonSet's pod off a node.

    Karpenter ignores a new node's DaemonSet pods for anti-affinity, so the other pod can be bound first.
    """
    for other in node.pods.values():
        for index, term in enumerate(sources_of(other.shape)):
            if not (isinstance(term, PodAffinityTerm) and term.anti and not term.weight):
                continue
            if reach.view.cluster.query_of(term).matches(pod.shape):
                constraint = Constraint(owner_of(other), index, other.shape)
                text = f"the anti-affinity of {called(constraint.subject)}, which was bound first, excludes it"
                return _anti_affinity_cause(constraint, text)
    return None


def _anti_affinity_cause(constraint: Constraint, text: str) -> Cause:
    advice = "Narrow the labelSelector of that anti-affinity, or make it a preferred one."
    return Cause("anti-affinity", constraint.subject, field_of(constraint), text, advice, constraint=constraint)
