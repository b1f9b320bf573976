"""Why consolidation does not remove a node, or a set of nodes."""

from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.blocker import BlockerCause
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.finding import (
    BUDGETS,
    CONSOLIDATE_AFTER,
    CONSOLIDATION_POLICY,
    POOL_REQUIREMENTS,
    Cause,
    transient,
)
from sim.analysis.findings.moves import cheapest_type
from sim.analysis.phrases import called, counted, listed
from sim.karpenter import (
    SPOT_TO_SPOT_TYPES,
    Candidate,
    Unconsolidatable,
    compute_consolidation,
    consolidatable_at_ms,
    virtual_pods,
)
from sim.model.pools import NodePool
from sim.model.units import MINUTE, format_duration
from sim.state.records import StateNode

_LEAST_BUSY_MS = 20 * MINUTE
_SORTED_SEARCH = "multi-node consolidation sorts the nodes of all NodePools and only tries to merge the first few"


def consolidation_blocker(blockers: Blockers, node: StateNode) -> BlockerCause | None:
    """What stops emptiness and consolidation before they even simulate the node's removal, if anything does."""
    index = blockers.view.index
    candidate = index.candidates.get(node)
    if candidate is None:
        return blockers.of_disruption_blocker(node, index.blockers[node])
    if kept := _of_reserve(blockers.view, candidate):
        return BlockerCause(kept)
    if candidate.pod_blocker:
        return blockers.of_disruption_blocker(node, candidate.pod_blocker)
    reason = "Empty" if candidate.pods.is_empty else "Underutilized"
    cause = (
        _of_pool(blockers.view, candidate) or blockers.of_budget(node, reason) or _of_timer(blockers.view, candidate)
    )
    return BlockerCause(cause) if cause else None


def _of_reserve(view: ClusterView, candidate: Candidate) -> Cause | None:
    """The cause if the node is meant to be spare, as one of a static pool or of a capacity buffer."""
    pool = candidate.pool
    if pool.static:
        return transient("static", pool.key, f"NodePool {pool.name} is static, so it is never consolidated")
    if not candidate.node.buffer_pods or not candidate.pods.is_empty:
        return None
    if virtual_pods(view.karpenter) or not view.at_rest:
        return transient("buffer", pool.key, "it holds the spare room of a capacity buffer")
    text = (
        "the nodes held the room of a capacity buffer that is gone. Karpenter forgets that only at its next "
        "provisioning pass, which waits for a pending pod"
    )
    return Cause("stale-buffer", pool.key, "", text, "Set a buffer's replicas to 0 before you delete it.")


def _of_pool(view: ClusterView, candidate: Candidate) -> Cause | None:
    pool = candidate.pool
    if pool.consolidate_after_ms is None and not pool.budgets and not view.cluster.behavior.defaults_disruption_block:
        text = f"NodePool {pool.name} has no disruption block, and this release of Karpenter gives it no default"
        advice = "Set consolidateAfter to a duration."
        facts = {"behavior": "defaults_disruption_block"}
        return Cause("never-consolidates", pool.key, CONSOLIDATE_AFTER, text, advice, facts)
    if pool.consolidate_after_ms is None:
        text = f"NodePool {pool.name} has consolidateAfter: Never"
        return Cause("never-consolidates", pool.key, CONSOLIDATE_AFTER, text, "Set consolidateAfter to a duration.")
    if pool.policy == "WhenEmpty" and not candidate.pods.is_empty:
        text = f"NodePool {pool.name} has consolidationPolicy: WhenEmpty, so only empty nodes are removed"
        advice = "Use WhenEmptyOrUnderutilized, if its pods can be evicted safely."
        return Cause("policy", pool.key, CONSOLIDATION_POLICY, text, advice)
    if not candidate.has_known_offering and not candidate.pods.is_empty:
        return transient("unknown-type", pool.key, "its instance type, zone or capacity type is not in the catalog")
    return None


def _of_timer(view: ClusterView, candidate: Candidate) -> Cause | None:
    """Why consolidateAfter has not elapsed."""
    pool = candidate.pool
    left_ms = consolidatable_at_ms(view.cluster, candidate.node) - view.cluster.now_ms
    if left_ms <= 0:
        return None
    length = format_duration(pool.consolidate_after_ms or 0)
    text = f"each pod that is added or removed restarts consolidateAfter ({length}) in {called(pool.key)}"
    if is_never_quiet(view, candidate.node):
        advice = "Shorten consolidateAfter, or keep short-lived pods in a pool of their own."
        text += ", and pods come and go so often that it never elapses"
        return Cause("restless", pool.key, CONSOLIDATE_AFTER, text, advice)
    return transient("consolidate-after", pool.key, f"{text}, and {format_duration(left_ms)} of it remains")


def is_never_quiet(view: ClusterView, node: StateNode) -> bool:
    """Whether pods have restarted the node's running consolidateAfter for so long that it is unlikely to elapse."""
    pool = view.cluster.pools.get(node.pool)
    length_ms = pool.consolidate_after_ms if pool else None
    busy_ms = node.busy_for_ms(length_ms) if length_ms else 0
    return busy_ms >= max(_LEAST_BUSY_MS, 2 * (length_ms or 0))


def why_not_consolidated(blockers: Blockers, nodes: list[StateNode]) -> BlockerCause:
    """Why these candidates are not consolidated together, although nothing blocks any one of them."""
    view = blockers.view
    candidates = [view.index.candidates[node] for node in nodes]
    pool = candidates[0].pool
    outcome = compute_consolidation(view.index, view.simulator, candidates)
    text = "its pods could move now, but Karpenter may remove other nodes first, and their pods may take that room"
    soon = transient("consolidating", pool.key, text)
    if not isinstance(outcome, Unconsolidatable):
        return BlockerCause((_never_tried(view, candidates) if len(nodes) > 1 else None) or soon)
    if len(nodes) > 1 and any(_can_go_alone(view, candidate) for candidate in candidates):
        return BlockerCause(soon)
    if outcome.kind == "pods" and (blocked_by := blockers.of_failure(outcome.results)):
        return blocked_by
    if waiting := [pod for claim in outcome.results.claims for pod in claim.pods if pod.node not in nodes]:
        text = f"consolidation would also have to launch nodes for other pods that need one, such as {waiting[0].key}"
        return BlockerCause(transient("other-pods", pool.key, text))
    cause = _of_unconsolidatable(pool, outcome.kind)
    types = {node.instance_type for node in nodes}
    if len(nodes) > 1 and outcome.kind == "price" and cheapest_type(outcome.results.claims[0]) in types:
        text = "it never replaces several nodes with one of a type that is among them, and none can be removed alone"
        cause = replace(cause, text=text)
    return BlockerCause(cause)


def _can_go_alone(view: ClusterView, candidate: Candidate) -> bool:
    return not isinstance(compute_consolidation(view.index, view.simulator, [candidate]), Unconsolidatable)


def _of_unconsolidatable(pool: NodePool, kind: str) -> Cause:
    if kind == "spot-gate":
        text = "the feature gate SpotToSpotConsolidation is off, so a spot node is never replaced by a cheaper one"
        advice = "Turn on SpotToSpotConsolidation."
        return Cause(kind, "scenario", "karpenter.featureGates.SpotToSpotConsolidation", text, advice)
    wider = f"Allow NodePool {pool.name} more instance types."
    if kind == "spot-types":
        text = (
            f"replacing one spot node needs {SPOT_TO_SPOT_TYPES} cheaper instance types, and NodePool {pool.name} has "
            "fewer"
        )
        return Cause(kind, pool.key, POOL_REQUIREMENTS, text, wider)
    if kind == "min-values":
        text = f"too few cheaper instance types meet the minValues of NodePool {pool.name}"
        return Cause(kind, pool.key, POOL_REQUIREMENTS, text, wider)
    if kind == "balanced":
        text = f"the Balanced policy of NodePool {pool.name} finds the saving too small for the pods that it would move"
        advice = "Use WhenEmptyOrUnderutilized, if the saving is worth more to you."
        return Cause(kind, pool.key, CONSOLIDATION_POLICY, text, advice)
    if kind == "many-claims":
        text = "the pods would need more than one new node, and consolidation launches at most one"
        advice = "Delete such a node by hand, and Karpenter replaces it with several."
        return Cause(kind, pool.key, POOL_REQUIREMENTS, text, advice)
    text = (
        f"the pods do not fit on the other nodes, and NodePool {pool.name} has no instance type with room for them "
        f"that is cheaper in every zone where it might launch"
    )
    return Cause(kind, pool.key, POOL_REQUIREMENTS, text, wider)


def _never_tried(view: ClusterView, candidates: list[Candidate]) -> Cause | None:
    """Why multi-node consolidation never tries to merge these nodes, although it would accept the result."""
    index = view.index
    pool = candidates[0].pool
    nodes = [candidate.node for candidate in candidates]
    if view.will_merge:
        return None
    budget = index.remaining_budgets("Underutilized", nodes[0].bit)[pool.name]
    if budget < len(nodes):
        text = (
            f"they would have to be removed together, and the budget of NodePool {pool.name} allows only "
            f"{counted(budget, 'node')} at a time"
        )
        advice = f"Allow {len(nodes)} nodes for the reason Underutilized."
        return Cause("small-budget", pool.key, BUDGETS, text, advice, {"nodes": len(nodes)})
    front = zip(view.methods.multi_node.in_order(view.methods.multi_node.nodes), nodes, strict=False)
    ahead = next((node for node, _ in front if node not in nodes), None)
    cause = Cause(
        "prefix-search",
        pool.key,
        "",
        f"{_SORTED_SEARCH}, so it never tries this set",
        "Delete those nodes together by hand.",
    )
    return _blocked_by_node(ahead, cause) if ahead else cause


def _blocked_by_node(ahead: StateNode, cause: Cause) -> Cause:
    running = listed(called(owner_of(pod)) for pod in ahead.pods.values() if not pod.shape.is_node_bound)
    text = (
        f"{_SORTED_SEARCH}. Node {ahead.name} of NodePool {ahead.pool} (running {running}) sorts ahead of these "
        "nodes and cannot be merged, so every attempt fails"
    )
    if f"nodepool/{ahead.pool}" == cause.object:
        advice = "Annotate that node with karpenter.sh/do-not-disrupt so that it is skipped, or delete the others."
        return replace(cause, kind="prefix-blocker", text=text, advice=advice, facts={"blocker": ahead.name})
    advice = f"Give NodePool {ahead.pool} consolidationPolicy: WhenEmpty, so that its nodes are skipped."
    return Cause(
        "prefix-blocker",
        f"nodepool/{ahead.pool}",
        CONSOLIDATION_POLICY,
        text,
        advice,
        {"blocker": ahead.name},
    )
