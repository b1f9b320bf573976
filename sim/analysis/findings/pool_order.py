"""Pods that run on costlier nodes than they need, because Karpenter tries their NodePool first or has no other."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from sim.analysis.cluster_view import ClusterView, SimulationBudget
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.analysis.findings.accelerators import (
    has_idle_accelerators,
    has_only_accelerators,
    idle_accelerators_cause,
    no_plain_pool_cause,
    plain_pool_like,
)
from sim.analysis.findings.blocker import Blocker, BlockerCause
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.causes.pools import limits_cause
from sim.analysis.findings.consolidation import consolidation_blocker
from sim.analysis.findings.finding import Cause
from sim.analysis.findings.moves import arrangement, cheapest_label, likely_price, movable
from sim.analysis.phrases import listed
from sim.karpenter import KarpenterContext, PlannedNodeClaim, SchedulingInput, new_context
from sim.model.labels import ARCH, CAPACITY_TYPE, OS, RESERVED, SPOT
from sim.model.pools import NodePool
from sim.model.values import NO_RESOURCES
from sim.state.records import StateNode

_LEAST_GAIN = 0.25
"""The share of the nodes' price that another pool must save. A smaller gap is the usual price of a preference."""
_LEAST_SHARE = 0.05
"""The share of the cluster's hourly cost below which the saving is not reported."""
_SIMULATED_PODS = 1500
_PODS_AT_ONCE = 250
_PODS_FOR_EACH_POOL = 5
"""Setting a scheduler up for another order of pools takes about as long as placing this many pods for each."""


def savings_by_pool_order(blockers: Blockers) -> Iterator[Blocker]:
    """The nodes whose pods would cost much less in another pool that they can all use."""
    search = _OrderSearch(blockers)
    for (name, is_idle), nodes in search.groups():
        yield from search.savings(blockers.cluster.pools[name], nodes, is_idle=is_idle)


class _OrderSearch:
    """A bounded search that places the pods of some nodes again, with another NodePool tried first."""

    def __init__(self, blockers: Blockers) -> None:
        self._blockers, self._view = blockers, blockers.view
        self._budget = SimulationBudget(_SIMULATED_PODS)
        self._pools = [template.pool for template in self._view.karpenter.templates]

    def groups(self) -> list[tuple[tuple[str, bool], list[StateNode]]]:
        """The settled nodes by pool and by whether they have idle accelerators, the costliest group first."""
        groups: defaultdict[tuple[str, bool], list[StateNode]] = defaultdict(list)
        names = {pool.name for pool in self._pools}
        for node in self._view.cluster.nodes:
            is_settled = node.pool in names and node.price and node.initialized and not node.marked_for_deletion
            if is_settled and node.capacity_type != RESERVED and movable([node]):
                groups[node.pool, has_idle_accelerators(node)].append(node)
        return sorted(groups.items(), key=lambda item: -sum(node.price for node in item[1]))

    def savings(self, pool: NodePool, nodes: list[StateNode], *, is_idle: bool) -> list[Blocker]:
        if sum(node.price for node in nodes) <= _LEAST_SHARE * self._view.hourly_price:
            return []
        reach = self._blockers.reach
        rivals = self._pools if is_idle else self._pools[self._pools.index(pool) + 1 :]
        options = (self._saving(reach, pool, rival, nodes, is_idle) for rival in rivals if rival is not pool)
        best = max(options, key=lambda found: sum(one.price for one in found), default=[])
        if best or not is_idle:
            return best
        changed = self._pools_that_could_be(pool, nodes)
        found = (self._saving(_reach_with(self._view, one), pool, one, some, is_idle) for one, some in changed)
        return next(filter(None, found), [])

    def _pools_that_could_be(
        self, pool: NodePool, nodes: list[StateNode]
    ) -> Iterator[tuple[NodePool, list[StateNode]]]:
        """For pods that have no choice but accelerators: a pool without its limits, or a new one, with their nodes."""
        plain = [template.pool for template in self._view.karpenter.templates if not has_only_accelerators(template)]
        if pool in plain:
            return
        able = {one: [node for node in nodes if _could_move(self._blockers.reach, node, one)] for one in plain}
        yield from (
            (structs.replace(one, limits=NO_RESOURCES), some) for one, some in able.items() if some and one.limits
        )
        free = {node for some in able.values() for node in some}
        if confined := [node for node in nodes if node not in free]:
            yield plain_pool_like(self._view, pool, confined), confined

    def _saving(
        self, reach: PoolReach, pool: NodePool, rival: NodePool, nodes: list[StateNode], is_idle: bool
    ) -> list[Blocker]:
        """`reach` is that of a cluster which has the rival."""
        able = [node for node in nodes if _could_move(reach, node, rival)]
        at_stake = sum(node.price for node in able)
        least = _LEAST_SHARE * self._view.hourly_price
        some = _first_few(able)
        if at_stake <= least or not self._budget.spend(len(movable(some)) + _PODS_FOR_EACH_POOL * len(self._pools)):
            return []
        claims = _replan(_trying_first(reach.view, rival), some)
        price = sum(node.price for node in some)
        if not claims or all(claim.pool.name != rival.name for claim in claims) or _is_quota(pool, claims):
            return []
        if _new_values(OS, some, claims):  # a pod that names no system still has an image for only one
            return []
        new_price = self._price_of(claims)
        if new_price > (1 - _LEAST_GAIN) * price:
            return []
        old_price = price if is_idle and self._stays(some) else self._price_in_own_order(some)
        saving = old_price - new_price
        if saving < _LEAST_GAIN * old_price or saving * at_stake / price < least:
            return []
        cause = _with_consequences(self._cause(pool, rival, some, is_idle), pool, some, claims)
        return [BlockerCause(cause).on(node, "saving", saving * node.price / price) for node in some]

    def _cause(self, pool: NodePool, rival: NodePool, nodes: list[StateNode], is_idle: bool) -> Cause:
        as_it_is = self._view.cluster.pools.get(rival.name)
        if as_it_is is None:
            return no_plain_pool_cause(self._view, pool, rival, nodes)
        if as_it_is.limits != rival.limits:
            return limits_cause(self._blockers.reach, as_it_is)
        if not is_idle:
            return _order_cause(pool, rival)
        cause = idle_accelerators_cause(self._view, pool, rival, nodes)
        if (pool.weight, pool.name) < (rival.weight, rival.name):
            return cause
        text = f"{cause.text}. It tries {pool.name} before {rival.name}, whatever the price: {_why_first(pool, rival)}"
        return replace(cause, text=text, advice=f"{cause.advice} Or give NodePool {rival.name} a higher weight.")

    def _stays(self, nodes: list[StateNode]) -> bool:
        """Whether consolidation will leave these nodes as they are."""
        blocks = (consolidation_blocker(self._blockers, node) for node in nodes)
        return all(blocked_by.cause.lasting if blocked_by else self._view.at_rest for blocked_by in blocks)

    def _price_in_own_order(self, nodes: list[StateNode]) -> float:
        """What packing the pods afresh would save anyway is not due to the order of the pools."""
        self._budget.spend(len(movable(nodes)))
        claims = _replan(self._view.karpenter, nodes)
        price = sum(node.price for node in nodes)
        return price if claims is None else min(price, self._price_of(claims))

    def _price_of(self, claims: list[PlannedNodeClaim]) -> float:
        return sum(likely_price(self._view.provider.cloud, claim) for claim in claims)


def _could_move(reach: PoolReach, node: StateNode, pool: NodePool) -> bool:
    return not any(reach.mismatch(PoolNeeds.of(pod.shape), pool) for pod in movable([node]))


def _reach_with(view: ClusterView, pool: NodePool) -> PoolReach:
    """That of the same cluster, with one pool added or changed."""
    provider = copy.copy(view.provider)
    provider.cluster = copy.copy(view.cluster)
    provider.cluster.pools = view.cluster.pools | {pool.name: pool}
    return PoolReach(ClusterView(provider, at_rest=view.at_rest))


def _first_few(nodes: list[StateNode]) -> list[StateNode]:
    pods = 0
    for count, node in enumerate(nodes, start=1):
        pods += len(node.pods)
        if pods >= _PODS_AT_ONCE:
            return nodes[:count]
    return nodes


def _trying_first(view: ClusterView, pool: NodePool) -> KarpenterContext:
    karpenter = new_context(view.provider)
    karpenter.refresh()
    karpenter.templates.sort(key=lambda template: template.pool.name != pool.name)
    return karpenter


def _replan(karpenter: KarpenterContext, nodes: list[StateNode]) -> list[PlannedNodeClaim] | None:
    """The NodeClaims that would replace these nodes, or None if a pod would find no place."""
    results = karpenter.solve(SchedulingInput(movable(nodes), nodes))
    return None if results.failures else results.claims


def _is_quota(pool: NodePool, claims: list[PlannedNodeClaim]) -> bool:
    """A weighted pool with limits ahead of spot is the usual way to use up a Savings Plan, so it is meant."""
    outweighs = all(pool.weight > claim.pool.weight for claim in claims)
    return bool(pool.limits) and outweighs and _moves_to_spot(pool, claims)


def _moves_to_spot(pool: NodePool, claims: list[PlannedNodeClaim]) -> bool:
    return not pool.node_requirements[CAPACITY_TYPE].has(SPOT) and any(
        claim.requirements[CAPACITY_TYPE].has(SPOT) for claim in claims
    )


def _why_first(pool: NodePool, rival: NodePool) -> str:
    if pool.weight > rival.weight:
        return f"its weight is {pool.weight} against {rival.weight}"
    return "their weights are equal and its name sorts later"


def _new_values(key: str, nodes: list[StateNode], claims: list[PlannedNodeClaim]) -> list[str]:
    """The values of a label that the new nodes would have, and that none of the old ones has."""
    old = {node.claim.labels.get(key) for node in nodes if node.claim} - {None}
    options = (cheapest_label(claim, key) for claim in claims)
    return sorted({value for values in options if old and old.isdisjoint(values) for value in values})


def _with_consequences(cause: Cause, pool: NodePool, nodes: list[StateNode], claims: list[PlannedNodeClaim]) -> Cause:
    """Adds where the pods would run, and what that asks of them."""
    risks = ["The pods would then run on spot nodes, which can be interrupted."] if _moves_to_spot(pool, claims) else []
    if architectures := _new_values(ARCH, nodes, claims):
        risks.append(f"The pods' images must then run on {listed(architectures)}.")
    facts = {"arrangement": arrangement(nodes, claims, uses_spare_room=False), "risks": risks}
    return replace(cause, advice=" ".join([cause.advice, *risks]), facts=cause.facts | facts)


def _order_cause(pool: NodePool, rival: NodePool) -> Cause:
    text = (
        f"it takes the first NodePool that suits a pod, whatever the price, and tries {pool.name} before {rival.name}: "
        f"{_why_first(pool, rival)}"
    )
    advice = f"Give NodePool {rival.name} a higher weight than {pool.name}, or merge the two pools."
    return Cause("pool-order", pool.key, "spec.weight", text, advice, {"cheaperPool": rival.name})
