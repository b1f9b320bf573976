"""Pods that run on costlier nodes than they need, only because Karpenter tries their NodePool first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, SimulationBudget, owner_of
from sim.analysis.constraints.reach import PoolNeeds
from sim.analysis.findings.blocker import Blocker, BlockerCause
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.consolidation import consolidation_blocker
from sim.analysis.findings.finding import POOL_TAINTS, Cause
from sim.analysis.findings.moves import arrangement, cheapest_label, likely_price, movable
from sim.analysis.phrases import called, listed
from sim.karpenter import KarpenterContext, PlannedNodeClaim, SchedulingInput, new_context
from sim.model.labels import ARCH, CAPACITY_TYPE, OS, RESERVED, SPOT
from sim.model.pools import NodePool
from sim.state.records import StateNode

_ACCELERATORS = ("nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi", "aws.amazon.com/neuron")
_ACCELERATOR_DOMAINS = tuple(name.partition("/")[0] for name in _ACCELERATORS)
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
    for (name, has_idle_accelerators), nodes in search.groups():
        yield from search.savings(blockers.cluster.pools[name], nodes, has_idle_accelerators=has_idle_accelerators)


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
        for node in self._view.cluster.nodes if len(names) > 1 else ():
            is_settled = node.pool in names and node.price and node.initialized and not node.marked_for_deletion
            if is_settled and node.capacity_type != RESERVED and movable([node]):
                groups[node.pool, _has_idle_accelerators(node)].append(node)
        return sorted(groups.items(), key=lambda item: -sum(node.price for node in item[1]))

    def savings(self, pool: NodePool, nodes: list[StateNode], *, has_idle_accelerators: bool) -> list[Blocker]:
        if sum(node.price for node in nodes) <= _LEAST_SHARE * self._view.hourly_price:
            return []
        rivals = self._pools if has_idle_accelerators else self._pools[self._pools.index(pool) + 1 :]
        options = (self._saving(pool, rival, nodes, has_idle_accelerators) for rival in rivals if rival is not pool)
        return max(options, key=lambda found: sum(one.price for one in found), default=[])

    def _saving(self, pool: NodePool, rival: NodePool, nodes: list[StateNode], is_idle: bool) -> list[Blocker]:
        able = [node for node in nodes if self._could_move(node, rival)]
        at_stake = sum(node.price for node in able)
        least = _LEAST_SHARE * self._view.hourly_price
        some = _first_few(able)
        if at_stake <= least or not self._budget.spend(len(movable(some)) + _PODS_FOR_EACH_POOL * len(self._pools)):
            return []
        claims = _replan(_trying_first(self._view, rival), some)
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
        cause = _accelerator_cause(self._view, pool, rival, some) if is_idle else _order_cause(pool, rival)
        cause = _with_consequences(cause, pool, some, claims)
        return [BlockerCause(cause).on(node, "saving", saving * node.price / price) for node in some]

    def _could_move(self, node: StateNode, rival: NodePool) -> bool:
        return not any(self._blockers.reach.mismatch(PoolNeeds.of(pod.shape), rival) for pod in movable([node]))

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


def _has_idle_accelerators(node: StateNode) -> bool:
    has_some = node.claim is not None and any(node.claim.capacity.get(name) for name in _ACCELERATORS)
    return has_some and not any(
        pod.shape.claims_devices or _asks_for_one(pod.shape.requests) for pod in movable([node])
    )


def _asks_for_one(requests: Iterable[str]) -> bool:
    """Slices and cores of an accelerator have other names in the same domain."""
    return any(name.partition("/")[0] in _ACCELERATOR_DOMAINS for name in requests)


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


def _accelerator_cause(view: ClusterView, pool: NodePool, rival: NodePool, nodes: list[StateNode]) -> Cause:
    plain = listed(called(owner_of(pod)) for pod in movable(nodes))
    resource = next(name for name in _ACCELERATORS if nodes[0].claim and nodes[0].claim.capacity.get(name))
    text = f"no taint of NodePool {pool.name} keeps out the pods of {plain}, which ask for no {resource}"
    advice = f"Give NodePool {pool.name} a taint that only the pods which need {resource} tolerate"
    if (pool.weight, pool.name) > (rival.weight, rival.name):
        text += f". It tries {pool.name} before {rival.name}, whatever the price: {_why_first(pool, rival)}"
        advice += f", or give NodePool {rival.name} a higher weight"
    belonging = (
        owner_of(pod)
        for pod in view.cluster.pods.values()
        if _asks_for_one(pod.shape.requests) or (pod.shape.is_daemon and pod.node and pod.node.pool == pool.name)
    )
    facts = {"cheaperPool": rival.name, "resource": resource, "needToleration": sorted(set(belonging))}
    return Cause("idle-accelerators", pool.key, POOL_TAINTS, text, f"{advice}.", facts)
