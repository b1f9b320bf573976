"""Karpenter's scheduler: first fit, with the largest pod first.

Each pod goes to the first existing node that takes it, or else to the first NodeClaim of this solve that does, or else
to a new NodeClaim from the first NodePool that does. Price plays no part, and no placement is ever undone.
docs/solver.md follows three pods through this file.
"""

from msgspec.structs import replace

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.existing_node import ExistingNode
from sim.karpenter.scheduling.input import SchedulingInput, is_candidates_pod
from sim.karpenter.scheduling.limits import RemainingLimits
from sim.karpenter.scheduling.node_claim import ClaimUpdate, InflightNodeClaim, InflightNodeClaims
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_constraints import PodConstraints
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.pruner import Pruner, StopRule
from sim.karpenter.scheduling.queue import PodQueue
from sim.karpenter.scheduling.refusals import (
    NO_RESERVATION,
    NO_TEMPLATES,
    USES_DEVICE_CLAIMS,
    Refusal,
    Refusals,
    too_few_values,
)
from sim.karpenter.scheduling.reservations import ReservationManager
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.karpenter.scheduling.topology import NewTopology
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class Scheduler:
    """One solve. It plans on its own records of nodes and NodeClaims, and leaves the cluster as it is."""

    def __init__(
        self,
        context: SchedulingContext,
        given: SchedulingInput,
        pruner: Pruner,
        stop_rule: StopRule,
        new_topology: NewTopology,
    ) -> None:
        self.context = context
        self.given = given
        self.pruner = pruner
        self.stop_rule = stop_rule
        self.clock = given.clock
        self.candidates = [node for node in given.candidates if node in context.nodes.by_node]
        self.destinations: NodeSet = context.nodes.all & ~sum([node.bit for node in self.candidates])
        """The nodes that may take pods, which are all but the candidates for disruption."""
        self.existing: dict[StateNode, ExistingNode] = {}
        self.inflight = InflightNodeClaims()
        self.reservations = ReservationManager(context.templates.reservations, strict=given.strict_reservations)
        self.limits: dict[NodeClaimTemplate, RemainingLimits] = {}
        self.topology = new_topology(context, self._pods_with_known_volumes(), self.destinations)
        self._constraints: dict[tuple[PodData, tuple[str, ...]], PodConstraints] = {}

    def solve(self) -> SchedulingResults:
        """A pod that fails goes to the back of the queue, since placing the others may open a domain to it."""
        queue = PodQueue(self.given.pods)
        failures: dict[LivePod, Refusals] = {}
        while queue.can_progress() and not self.stop_rule.is_met:
            if self.clock.expired:
                return self._results(failures, untried=len(queue))
            pod = queue.pop()
            if refusals := self._try_schedule(pod):
                failures[pod] = refusals
                queue.push(pod)
            elif failures:
                failures.pop(pod, None)
        return self._results(failures)

    def _try_schedule(self, pod: LivePod) -> Refusals:
        """Place the pod, and drop one preference after each failure. The refusals are empty if it was placed."""
        if pod.shape.claims_devices:
            return (USES_DEVICE_CLAIMS,)
        nodes = self._nodes_open_to(pod)
        if refusals := self.pruner.known_failure(pod, nodes):
            return refusals
        data = self.context.pod_data[pod.shape]
        while refusals := self._add(pod, self._constraints_of(pod, data), nodes):
            if refusals[-1].kind == "reservation":
                break  # the pod waits for a later pass, in which the reservation may be free
            if not data.relaxed:
                if self._add_in_another_tied_domain(pod, self._constraints_of(pod, data)):
                    return ()
                break
            data = data.relaxed
        if refusals:
            self.pruner.note_failure(pod, nodes, refusals)
        return refusals

    def _add(self, pod: LivePod, constraints: PodConstraints, nodes: NodeSet) -> Refusals:
        """First fit: an existing node, an in-flight NodeClaim, or else a new one."""
        nodes, claims = self.pruner.worth_trying(constraints, nodes, self.inflight.all)
        if nodes and self._add_to_existing_node(pod, constraints, nodes):
            return ()
        if claims and self._add_to_inflight_claim(pod, constraints, claims):
            return ()
        self.topology.ties.forget()
        if refusals := self._add_to_new_claim(pod, constraints):
            self.clock.note_attempt(constraints.data, None, self.inflight)
        return refusals

    def _add_to_existing_node(self, pod: LivePod, constraints: PodConstraints, among: NodeSet) -> bool:
        """Initialized nodes are tried first, and otherwise they go by name."""
        for state in self.context.nodes.order.walk(among):
            node = self.existing.get(state) or self.existing.setdefault(state, ExistingNode(self.context, state))
            outcome = node.can_add(pod, constraints)
            if isinstance(outcome, Requirements):
                self.clock.note_attempt(constraints.data, node, self.inflight)
                node.add(pod, constraints.data, outcome)
                self._record(pod, constraints, node)
                return True
            self.pruner.note_refusal(constraints, node, outcome)
        return False

    def _add_to_inflight_claim(self, pod: LivePod, constraints: PodConstraints, among: NodeSet) -> bool:
        for claim in self.inflight.order.walk(among):
            outcome = claim.can_add(pod, constraints)
            if isinstance(outcome, ClaimUpdate):
                self._add_to_claim(pod, constraints, claim, outcome)
                return True
            self.pruner.note_refusal(constraints, claim, outcome)
        return False

    def _add_to_new_claim(self, pod: LivePod, constraints: PodConstraints) -> Refusals:
        """NodePools are tried by weight, and the first that takes the pod wins, whatever it costs."""
        refusals = []
        for template in self.context.templates:
            refusal = self._add_to_new_claim_of(template, pod, constraints)
            if refusal is None:
                return ()
            refusals.append(replace(refusal, pool=template.pool.name))
            if refusal is NO_RESERVATION:
                break
        return tuple(refusals) or (NO_TEMPLATES,)

    def _add_to_new_claim_of(
        self, template: NodeClaimTemplate, pod: LivePod, constraints: PodConstraints
    ) -> Refusal | None:
        limits = self.limits.get(template) or self._first_limits(template)
        if refusal := limits.refusal or self.pruner.known_refusal(constraints, template, limits.types):
            return refusal
        slot = self.context.cluster.nodes.capacity + len(self.inflight)
        claim = InflightNodeClaim(self.context, self.reservations, slot, template, limits.types)
        self.topology.register(claim.hostname)
        outcome = claim.can_add(pod, constraints)
        if isinstance(outcome, Refusal):
            self.topology.unregister(claim.hostname)
            self.pruner.note_refusal(constraints, claim, outcome)
            return outcome
        self._add_to_claim(pod, constraints, claim, outcome)
        self.limits[template] = limits.after_claim(claim.types)
        return None

    def _add_in_another_tied_domain(self, pod: LivePod, constraints: PodConstraints) -> bool:
        """Karpenter picks among tied domains at random on each retry, so sooner or later it tries them all."""
        return self.topology.ties.try_the_others(lambda: not self._add_to_new_claim(pod, constraints))

    def _add_to_claim(
        self, pod: LivePod, constraints: PodConstraints, claim: InflightNodeClaim, update: ClaimUpdate
    ) -> None:
        self.clock.note_attempt(constraints.data, claim, self.inflight, update.types)
        claim.add(pod, constraints.data, update)
        self.inflight.sort_in(claim)
        self._record(pod, constraints, claim)

    def _record(self, pod: LivePod, constraints: PodConstraints, target: PlacementTarget) -> None:
        self.topology.record(constraints.data, target)
        self.pruner.note_placement(constraints, target)
        self.stop_rule.note_placement(pod, target)

    def _nodes_open_to(self, pod: LivePod) -> NodeSet:
        """Consolidation moves no running pod to a node whose own `consolidateAfter` has not run out."""
        if self.given.within_consolidate_after and is_candidates_pod(pod) and not pod.phase_pending:
            return self.destinations & ~self.given.within_consolidate_after
        return self.destinations

    def _pods_with_known_volumes(self) -> list[LivePod]:
        alternatives = self.context.volume_alternatives
        return [pod for pod in self.given.pods if not pod.spec.volumes or alternatives(pod.spec.volumes)]

    def _constraints_of(self, pod: LivePod, data: PodData) -> PodConstraints:
        constraints = self._constraints.get((data, pod.spec.volumes))
        if constraints is None:
            volumes = self.context.volume_alternatives(pod.spec.volumes)
            topologies = self.topology.matching(data, volumes)
            if volumes is None:  # Karpenter still places a pod whose volume is missing, but forgets its own topology
                volumes, topologies = [NO_REQUIREMENTS], [one for one in topologies if one.group.constraint.inverse]
            constraints = self._constraints[data, pod.spec.volumes] = PodConstraints(data, volumes, topologies)
        return constraints

    def _first_limits(self, template: NodeClaimTemplate) -> RemainingLimits:
        """The candidates no longer count against their NodePool's limits."""
        limits, pool = self.context.limits[template], template.pool
        for node in self.candidates if pool.limits else ():
            if node.pool == pool.name:
                limits = RemainingLimits.of(template, self.context.nodes.remaining_resources(pool, self.candidates))
                break
        self.limits[template] = limits
        return limits

    def _results(self, failures: dict[LivePod, Refusals], untried: int = 0) -> SchedulingResults:
        """Cutting a NodeClaim down to its cheapest types may leave too few for `minValues`, which fails its pods."""
        existing = {state: node.pods for state, node in self.existing.items() if node.pods}
        results = SchedulingResults([], existing, failures, untried=untried)
        is_strict = self.context.settings.min_values_policy == "Strict"
        for claim in map(PlannedNodeClaim.of, self.inflight):
            if is_strict and (short := claim.template.instance_types.shortfalls(claim.types, claim.requirements)):
                failures.update(dict.fromkeys(claim.pods, (replace(too_few_values(short), pool=claim.pool.name),)))
            else:
                results.claims.append(claim)
        return results
