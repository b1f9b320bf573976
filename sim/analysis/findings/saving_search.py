"""Searches for cheaper ways to run the same pods, each proved by Karpenter's scheduler.

A move takes some nodes away and finds their pods room on the others and on at most one new node, or on two in place of
a single one. The search is bounded, so in a large cluster it finds only some of the moves.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from sim.analysis.cluster_view import SimulationBudget, owner_of
from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains
from sim.analysis.findings.blocker import BlockerCause
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.causes.domains import unlaunchable_cause
from sim.analysis.findings.consolidation import consolidation_blocker, is_never_quiet, why_not_consolidated
from sim.analysis.findings.finding import Cause, pod_field
from sim.analysis.findings.moves import cheapest_type, likely_price, movable
from sim.analysis.phrases import called
from sim.karpenter import PlannedNodeClaim, SchedulingInput, virtual_pods, without_preferences
from sim.kube.volumes import attachments
from sim.model.labels import INSTANCE_TYPE, SPOT
from sim.model.nodes import NodeClaim
from sim.model.pods import PodShape
from sim.model.selectors import Expression, NodeTerm
from sim.state.records import LivePod, StateNode

_SIMULATED_PODS = 8000
_SIZES = (2, 32, 8, 128, 4, 16, 64, 3, 6, 12)
"""How many nodes to remove at once. Small and large sets alternate, so both are tried within the budget."""

Relaxation = Callable[[LivePod], PodShape]
"""Gives the shape that a pod would have without one of its constraints."""
CauseFinder = Callable[[list[StateNode]], BlockerCause]
"""Finds why consolidation does not remove these nodes. It is slow, so it is called only for the chosen moves."""


class Move(NamedTuple):
    """A set of nodes that could be removed, with their replacements and the hourly saving."""

    nodes: list[StateNode]
    saving: float
    touched: int
    """The mask of its nodes and of the existing nodes that get their pods."""
    replacements: list[PlannedNodeClaim]
    find_cause: CauseFinder


class SavingSearch:
    """A bounded search for moves that would lower the cluster's cost."""

    def __init__(self, blockers: Blockers, spreads: dict[Constraint, UnlaunchableDomains]) -> None:
        self.blockers = blockers
        self.view = blockers.view
        self.spreads = {constraint.subject: spread for constraint, spread in spreads.items()}
        self._shapes_without_preferences: dict[PodShape, PodShape] = {}
        self._launchable_shapes: dict[PodShape, PodShape] = {}
        pending = self.view.cluster.unbound.values()
        self._short_of_pods = {pod.workload for pod in pending if pod.workload and not pod.shape.is_daemon}
        self._reserved = [
            pod for pod in virtual_pods(self.view.karpenter) if pod not in self.view.provisioning.failures
        ]
        """The room that capacity buffers keep is wanted, so a move must keep it too."""
        settling = self.view.cluster.nodes.of(self.view.index.within_consolidate_after)
        self._settling = sum(node.bit for node in settling if not is_never_quiet(self.view, node))
        """The nodes that take no moved pods for now. One whose timer never runs out would, once that is cured."""

    @cached_property
    def _nodes(self) -> list[tuple[StateNode, BlockerCause | None]]:
        """The settled nodes, each with what keeps consolidation from even trying it."""
        nodes = [
            n for n in self.view.cluster.nodes if n.claim and n.price and n.initialized and not n.marked_for_deletion
        ]
        ordered = sorted(filter(self._has_complete_workloads, nodes), key=_most_wasteful_first)
        return [(node, consolidation_blocker(self.blockers, node)) for node in ordered]

    @cached_property
    def blocked_moves(self) -> dict[Cause, list[Move]]:
        blocked: defaultdict[Cause, list[StateNode]] = defaultdict(list)
        causes: dict[Cause, BlockerCause] = {}
        for node, blocked_by in self._nodes:
            if blocked_by and blocked_by.cause.lasting and not node.drifted:
                causes.setdefault(blocked_by.cause, blocked_by)
                blocked[blocked_by.cause].append(node)
        budget = SimulationBudget(_SIMULATED_PODS)
        costliest_first = sorted(blocked.items(), key=lambda item: -sum(node.price for node in item[1]))
        return {
            cause: list(self._moves_among(group, _always(causes[cause]), budget)) for cause, group in costliest_first
        }

    def moves(self) -> Iterator[Move]:
        for moves in self.blocked_moves.values():
            yield from moves
        if self.view.at_rest:
            free = [node for node, blocked_by in self._nodes if blocked_by is None]
            yield from self._moves_among(
                free, lambda nodes: why_not_consolidated(self.blockers, nodes), SimulationBudget(_SIMULATED_PODS)
            )
            yield from self._moves_if_relaxed(free, self._without_preferences, self._preference_cause)
            yield from self._moves_if_relaxed(free, self._in_launchable_domains, self._domain_cause)

    def _has_complete_workloads(self, node: StateNode) -> bool:
        """Whether no workload on the node has pending pods, for which its spare capacity may be meant."""
        return not any(pod.workload in self._short_of_pods for pod in node.pods.values())

    def _moves_if_relaxed(self, free: list[StateNode], relax: Relaxation, find_cause: CauseFinder) -> Iterator[Move]:
        """The moves that are possible only if a constraint is relaxed."""
        bound = [node for node in free if any(relax(pod) is not pod.shape for pod in movable([node]))]
        budget = SimulationBudget(_SIMULATED_PODS // 2)
        for move in self._moves_among(bound, find_cause, budget, relax):
            budget.spend(len(movable(move.nodes)))
            plain = self._try(move.nodes, find_cause, None)
            if plain is None or plain.saving < move.saving:
                yield move

    def _moves_among(
        self, nodes: list[StateNode], find_cause: CauseFinder, budget: SimulationBudget, relax: Relaxation | None = None
    ) -> Iterator[Move]:
        for some in _sets_of(nodes):
            if not budget.spend(len(movable(some))):
                return
            if move := self._try(some, find_cause, relax):
                yield move

    def _try(self, nodes: list[StateNode], find_cause: CauseFinder, relax: Relaxation | None) -> Move | None:
        pods = [_with_shape(pod, relax(pod)) if relax else pod for pod in movable(nodes)]
        pods += self._reserved
        most = 2 if len(nodes) == 1 else 1
        problem = SchedulingInput(pods, nodes, self._settling, max_claims=most)
        results = self.view.karpenter.solve(problem)
        if results.failures or len(results.claims) > most or not all(node.initialized for node in results.existing):
            return None
        if not all(map(self._attaches_its_volumes, results.claims)) or _only_chases_spot_prices(nodes, results.claims):
            return None
        new_price = sum(likely_price(self.view.provider.cloud, claim) for claim in results.claims)
        saving = sum(node.price for node in nodes) - new_price
        touched = sum(node.bit for node in (*nodes, *results.existing))
        return Move(nodes, saving, touched, results.claims, find_cause) if saving > 0 else None

    def _attaches_its_volumes(self, claim: PlannedNodeClaim) -> bool:
        """Karpenter plans as if a new node could attach any number of volumes, but a saving must be real."""
        volumes = attachments(self.view.cluster, (key for pod in claim.pods for key in pod.spec.volumes))
        if not volumes:
            return True
        kind = cheapest_type(claim)
        limits = self.view.real_nodes.attach_limits(NodeClaim("", claim.pool.node_labels.plus({INSTANCE_TYPE: kind})))
        return all(volumes[driver] <= limit for driver, limit in limits.items())

    def _without_preferences(self, pod: LivePod) -> PodShape:
        shape = pod.shape
        if shape not in self._shapes_without_preferences:
            self._shapes_without_preferences[shape] = without_preferences(shape) if _preferences(shape) else shape
        return self._shapes_without_preferences[shape]

    def _preference_cause(self, nodes: list[StateNode]) -> BlockerCause:
        pods = [pod for pod in movable(nodes) if _preferences(pod.shape)]
        owners = [owner_of(pod) for pod in pods]
        owner = max(dict.fromkeys(owners), key=owners.count)
        pod = pods[owners.index(owner)]
        what, field = _preferences(pod.shape)[0]
        text = (
            f"{called(owner)} has {what}. Karpenter treats a preference as a requirement whenever a new node "
            f"could meet it, even during consolidation"
        )
        advice = f"Set Karpenter's preferencePolicy to Ignore, or drop the preference from {called(owner)}."
        return BlockerCause(Cause("preferences", owner, pod_field(owner, field), text, advice), pod)

    def _in_launchable_domains(self, pod: LivePod) -> PodShape:
        shape, spread = pod.shape, self.spreads.get(pod.spec.owner)
        if spread is None:
            return shape
        if shape not in self._launchable_shapes:
            self._launchable_shapes[shape] = _confined(
                shape, Expression(spread.rule.key, "In", tuple(spread.launchable))
            )
        return self._launchable_shapes[shape]

    def _domain_cause(self, nodes: list[StateNode]) -> BlockerCause:
        pod = next(pod for pod in movable(nodes) if pod.spec.owner in self.spreads)
        return BlockerCause(unlaunchable_cause(self.blockers.reach, self.spreads[pod.spec.owner]), pod)


def _only_chases_spot_prices(nodes: list[StateNode], claims: list[PlannedNodeClaim]) -> bool:
    """Whether spot nodes would only be swapped for the same types in a zone that is cheaper for now."""
    is_spot = all(node.capacity_type == SPOT for node in nodes)
    return is_spot and sorted(node.instance_type for node in nodes) == sorted(map(cheapest_type, claims))


def _confined(shape: PodShape, within: Expression) -> PodShape:
    terms = shape.node_rule.terms or [NodeTerm()]
    narrowed = tuple(replace(term, expressions=(*term.expressions, within)) for term in terms)
    return replace(shape, node_rule=replace(shape.node_rule, terms=narrowed))


def _always(blocked_by: BlockerCause) -> CauseFinder:
    return lambda _: blocked_by


def _most_wasteful_first(node: StateNode) -> tuple[float, str]:
    """A sort key that puts first the node whose unused share costs the most."""
    allocatable = node.node.allocatable if node.node else {}
    used = max((node.requested.get(name, 0) / amount for name, amount in allocatable.items() if amount), default=0)
    return -node.price * (1 - used), node.id


def _sets_of(nodes: list[StateNode]) -> Iterator[list[StateNode]]:
    """The sets of nodes to try: the first few of each pool, the first few of each zone, then each node alone."""
    groups: defaultdict[tuple[str, str], list[StateNode]] = defaultdict(list)
    for node in nodes:
        groups[node.pool, ""].append(node)
        groups[node.pool, node.zone].append(node)
    pools_first = sorted(groups, key=lambda key: bool(key[1]))
    sizes = ((groups[key], size) for key in pools_first if len(groups[key]) > 1 for size in _SIZES)
    yield from map(list, dict.fromkeys(tuple(group[:size]) for group, size in sizes))
    yield from ([node] for node in nodes)


def _with_shape(pod: LivePod, shape: PodShape) -> LivePod:
    if shape is pod.shape:
        return pod
    copy = LivePod(pod.spec, shape, pod.workload)
    copy.node, copy.ready_since_ms, copy.phase_pending = pod.node, pod.ready_since_ms, pod.phase_pending
    return copy


def _preferences(shape: PodShape) -> list[tuple[str, str]]:
    """The description and the field of each of a pod's scheduling preferences."""
    terms = [term for term in shape.pod_terms if term.weight]
    return [
        *((f"a preferred pod anti-affinity over {t.key}", "affinity.podAntiAffinity") for t in terms if t.anti),
        *((f"a ScheduleAnyway spread over {s.key}", "topologySpreadConstraints") for s in shape.spreads if not s.hard),
        *((f"a preferred pod affinity over {t.key}", "affinity.podAffinity") for t in terms if not t.anti),
        *(("a preferred node affinity", "affinity.nodeAffinity") for _ in shape.preferred_nodes),
    ]
