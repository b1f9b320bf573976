"""What must hold whenever a pod is bound to a node, checked without kube-scheduler's own filters."""

from collections.abc import Iterator
from typing import NamedTuple

from sim.analysis.audit.recount import PodRecount, RecountedTopology, barring
from sim.kube.volumes import attachments
from sim.model.nodes import Node
from sim.model.pods import ANY_NODE, TopologySpreadConstraint
from sim.model.taints import UNSCHEDULABLE
from sim.model.units import format_amount
from sim.state.cluster import Cluster, own_pods
from sim.state.records import LivePod, StateNode

Problems = Iterator[str]


class Binding(NamedTuple):
    """A pod that has just been bound to a node, with what the checkers need to judge that."""

    cluster: Cluster
    recount: PodRecount
    pod: LivePod
    state: StateNode
    node: Node


def check_binding(binding: Binding) -> Problems:
    for checker in (fits, tolerates, selects_node, ports_are_free, spread_holds, affinity_holds, repels_none):
        yield from checker(binding)
    if binding.pod.spec.volumes:
        yield from volumes_attach(binding)


def fits(binding: Binding) -> Problems:
    """Only what the pod asks for counts: a node of the input may be over-full in something else already."""
    for resource in binding.pod.shape.requests:
        total = sum(pod.shape.requests.get(resource, 0) for pod in binding.state.pods.values())
        if total > (room := binding.node.allocatable.get(resource, 0)):
            amounts = f"{format_amount(resource, total)} of {format_amount(resource, room)}"
            yield f"{binding.state} is over-full, with {amounts} {resource} requested"


def volumes_attach(binding: Binding) -> Problems:
    held = attachments(binding.cluster, (key for pod in binding.state.pods.values() for key in pod.spec.volumes))
    for driver in attachments(binding.cluster, binding.pod.spec.volumes):
        if held[driver] > binding.node.attach_limits.get(driver, held[driver]):
            yield f"{binding.state} has {held[driver]} volumes of {driver}, which is more than it can attach"


def tolerates(binding: Binding) -> Problems:
    taints = (*binding.node.taints, *([UNSCHEDULABLE] if binding.node.cordoned else []))
    for taint in barring(taints, binding.pod.shape.tolerations):
        yield f"it does not tolerate {taint} on {binding.state}"


def selects_node(binding: Binding) -> Problems:
    pod, node = binding.pod, binding.node
    if not pod.shape.node_rule.matches(node.labels, node.name) or pod.spec.pinned_to not in ("", node.name):
        yield f"its node selector or affinity does not match {binding.state}"


def ports_are_free(binding: Binding) -> Problems:
    for port in binding.pod.shape.ports:
        for other in binding.state.pods.values():
            if other is not binding.pod and any(map(port.clashes, other.shape.ports)):
                yield f"{other} already has host port {port.port} on {binding.state}"


def spread_holds(binding: Binding) -> Problems:
    hard = [spread for spread in binding.pod.shape.spreads if spread.hard]
    for spread in hard:
        if spread.key not in binding.node.labels:
            yield f"it spreads over {spread.key}, which {binding.state} lacks"
        elif (skew := _skew(binding, spread, frozenset(one.key for one in hard))) > spread.max_skew:
            yield f"its spread over {spread.key} has a skew of {skew}, and maxSkew is {spread.max_skew}"


def _skew(binding: Binding, spread: TopologySpreadConstraint, keys: frozenset[str]) -> int:
    """As in kube-scheduler, an empty selector counts no pods."""
    cluster = binding.cluster
    recount = binding.recount
    shape = binding.pod.shape
    if not (spread.selector and (spread.selector.labels or spread.selector.expressions)):
        return 0
    rule = shape.node_rule if spread.honor_affinity else ANY_NODE
    tolerations = shape.tolerations if spread.honor_taints else None
    domains = recount.domains(cluster, RecountedTopology(spread.key, keys, rule, tolerations))
    query = own_pods(shape.namespace, spread.selector)
    counts = recount.count(recount.matching(query), domains, terminating=False)
    names = set(domains.values())
    is_floor_raised = len(names) >= (spread.min_domains or 1) and names <= counts.keys()
    least = min(counts[name] for name in names) if is_floor_raised else 0
    itself = 1 if query.matches(shape) else 0
    return counts[binding.node.labels[spread.key]] + itself - least


def affinity_holds(binding: Binding) -> Problems:
    """Only pods that match every term count. The first of a group that attracts itself may go anywhere."""
    cluster = binding.cluster
    recount = binding.recount
    shape = binding.pod.shape
    terms = [term for term in shape.pod_terms if not term.anti and not term.weight]
    if not terms:
        return
    queries = list(map(cluster.query_of, terms))
    peers = [peer for peer in recount.matching(queries[0]) if all(query.matches(peer) for query in queries)]
    counts = {
        t.key: recount.count(peers, recount.domains(cluster, RecountedTopology(t.key)), terminating=True) for t in terms
    }
    is_first = all(found.keys() <= {None} for found in counts.values()) and all(q.matches(shape) for q in queries)
    for key, found in counts.items():
        if key not in binding.node.labels or not (is_first or found[binding.node.labels[key]]):
            yield f"no pod that its affinity requires shares {key} with {binding.state}"


def repels_none(binding: Binding) -> Problems:
    """Its own anti-affinity, and that of the pods which are there already."""
    cluster = binding.cluster
    recount = binding.recount
    shape = binding.pod.shape
    own = [(t.key, recount.matching(cluster.query_of(t))) for t in shape.pod_terms if t.anti and not t.weight]
    theirs = [(t.key, shapes) for t, shapes in recount.repelling.items() if cluster.query_of(t).matches(shape)]
    broken = {
        key
        for key, shapes in (*own, *theirs)
        if key in binding.node.labels
        and recount.count(shapes, recount.domains(cluster, RecountedTopology(key)), terminating=True)[
            binding.node.labels[key]
        ]
    }
    return (f"anti-affinity forbids it to share {key} with a pod at {binding.state}" for key in sorted(broken))
