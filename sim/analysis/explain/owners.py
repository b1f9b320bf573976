"""A short account of a workload or a NodePool."""

from collections import Counter
from collections.abc import Callable, Iterator

from sim.analysis.cluster_view import owner_of
from sim.analysis.constraints.status import constraint_statuses
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.object_history import ObjectHistory, describe_events
from sim.analysis.explain.overview import CauseGroup, groups_of
from sim.analysis.explain.scaling import scaling_of
from sim.analysis.finding_groups import every_finding
from sim.analysis.findings.blocker import Blocker
from sim.analysis.findings.blockers import Blockers
from sim.analysis.phrases import an_hour, called, counted, dollars, tallied
from sim.model.units import DOLLAR, HOUR
from sim.state.records import LivePod, StateNode


def explain_workload(blockers: Blockers, history: ObjectHistory | None, key: str) -> Answer:
    cluster = blockers.cluster
    own = [w for w in cluster.workloads.values() if w.key == key or (w.spec and w.spec.parent == key)]
    pods = [pod for workload in own for pod in workload.pods.values() if pod.active]
    ready, desired = sum(w.ready for w in own), sum(w.desired for w in own)
    headline = f"{called(key)} has {ready} of {counted(desired, 'pod')} ready"
    if history:
        lowest = cluster.workloads[key].lowest_ready
        headline += f", after {counted(sum(w.evicted for w in own), 'eviction')}"
        headline += "" if lowest is None else f". Its lowest ready count was {lowest}"
    groups = _groups(blockers, lambda one: one.subject == key)
    answer = Answer(key, f"{headline}.", next((group.cause for group in groups if group.cause.lasting), None))
    answer.add("What is blocked", map(str, groups))
    answer.add("What scales it", scaling_of(cluster.workloads[key]) if key in cluster.workloads else ())
    answer.add("Where it runs", _places(pods))
    answer.add("Topology constraints", _constraints(blockers, groups, key))
    if history:
        answer.add(
            "Evictions",
            (f"{n}: {disruption}" for (owner, disruption), n in history.evictions.most_common() if owner == key),
        )
        _add_history(answer, history, key)
    return answer


def _places(pods: list[LivePod]) -> Iterator[str]:
    """How many of the pods run in each NodePool, zone and capacity type."""
    places = Counter(
        (pod.node.pool or "no NodePool", pod.node.zone, pod.node.capacity_type) for pod in pods if pod.node
    )
    for place, count in places.most_common(12):
        yield f"{counted(count, 'pod')}: {', '.join(filter(None, place))}"


def _constraints(blockers: Blockers, groups: list[CauseGroup], key: str) -> Iterator[str]:
    unsatisfiable = {group.cause.constraint for group in groups if group.cause.constraint and group.cause.lasting}
    for status in constraint_statuses(blockers.reach, unsatisfiable):
        constraint = status.constraint
        if constraint.subject == key:
            yield f"{constraint.type} over {constraint.source.key} is {status.status}: {tallied(status.counts)}"


def explain_pool(blockers: Blockers, history: ObjectHistory | None, name: str) -> Answer:
    cluster, key = blockers.cluster, f"nodepool/{name}"
    nodes = [node for node in cluster.nodes if node.pool == name]
    price = sum(node.price for node in nodes)
    drifted = sum(node.drifted for node in nodes)
    headline = f"NodePool {name} has {counted(len(nodes), 'node')} at {an_hour(price)}"
    headline += f", {drifted} of them drifted." if drifted else "."
    if (pool := cluster.pools.get(name)) and pool.static:
        headline += f" It is static, with {counted(pool.replicas, 'replica')}."
    if history:
        asked = cluster.ledger.claims_created[name]
        spent = cluster.spent()[name] / HOUR / DOLLAR
        headline += f" It has created {counted(asked, 'NodeClaim')} and cost {dollars(spent)}."
    answer = Answer(key, headline)
    kinds = Counter(", ".join(node.offering) for node in nodes if node.launched)
    answer.add("Nodes", (f"{count}: {kind}" for kind, count in kinds.most_common(12)))
    owners = Counter(owner_of(pod) for node in nodes for pod in node.pods.values() if not pod.shape.is_node_bound)
    answer.add("What it runs", (f"{counted(n, 'pod')} of {called(owner)}" for owner, n in owners.most_common(12)))
    answer.add("What is blocked", map(str, _groups(blockers, lambda one: _is_of_pool(one, name))))
    if history:
        answer.add(
            "Nodes removed", (f"{n}: {why}" for (pool, why), n in history.removals.most_common() if pool == name)
        )
        _add_history(answer, history, key)
    return answer


def _is_of_pool(blocker: Blocker, name: str) -> bool:
    target = blocker.target
    return target.pool == name if isinstance(target, StateNode) else blocker.cause.object == f"nodepool/{name}"


def _groups(blockers: Blockers, wanted: Callable[[Blocker], bool]) -> list[CauseGroup]:
    return groups_of(blockers, wanted)[:10]


def _add_history(answer: Answer, history: ObjectHistory, key: str) -> None:
    answer.add("Findings of the whole run", _findings(history, key))
    answer.add("Changes to it", describe_events(history.records(key), most=10))


def _findings(history: ObjectHistory, key: str) -> Iterator[str]:
    for finding in every_finding(history.run.summary):
        if key in (finding.get("object"), *finding.get("affected", ())):
            yield f"{finding['code']}: {finding['message']}"
