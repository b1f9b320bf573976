"""The `pruning` accelerator.

It skips the nodes and NodeClaims that are certain to refuse a pod, and a pod that is just like the last one to fail.
The scheduler still tries the rest in order, so the first target that takes the pod is the same.

That is sound because, within one solve, a target's room only shrinks, its taints stay, its host ports are never freed,
and the values of each of its labels only narrow. Topology counts can open a domain again, so they are read afresh for
each attempt. Any placement invalidates the last failure. Only the refusals of new NodeClaims are kept between solves.
"""

from collections.abc import Hashable

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.existing_node import ExistingNode
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.node_claim import InflightNodeClaim
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_constraints import PodConstraints
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.pruner import Pruner
from sim.karpenter.scheduling.refusals import NO_ROOM, PORT_TAKEN, Refusal, Refusals
from sim.karpenter.scheduling.topology_constraint import AFFINITY
from sim.karpenter.scheduling.topology_group import DomainGroup, HostnameGroup
from sim.model.labels import HOSTNAME
from sim.model.requirements import Requirement
from sim.model.resources import Amounts
from sim.model.units import FOREVER
from sim.state.masks import NodeSet, ResourceIndex, TypeSet
from sim.state.records import LivePod

_FEW_PODS = 100
"""In a solve with no more pods than this, trying a full target again costs less than keeping track of its room."""
_BEFORE_TOPOLOGY = ("taint", "requirements")
"""The kinds of refusal that are given before any topology group is asked."""


class KnownRefusals(dict[Hashable, Refusal]):
    """What each template has said to the first pod of a NodeClaim. One instance lasts for a whole run."""

    _built_from: tuple[object, object] = (None, None)

    def refresh(self, context: SchedulingContext) -> None:
        if self._built_from[0] is not context.templates or self._built_from[1] is not context.pod_data:
            self._built_from = (context.templates, context.pod_data)
            self.clear()


class TargetPruner(Pruner):
    """Narrows the targets of each attempt by room, labels, taints, topology and earlier refusals."""

    def __init__(self, context: SchedulingContext, given: SchedulingInput, known: KnownRefusals) -> None:
        super().__init__(context, given)
        known.refresh(context)
        self._known = known
        self._nodes = context.nodes
        self._refused_for_good: dict[PodConstraints, NodeSet] = {}
        self._nearly_full = ResourceIndex()
        """The targets that have lacked room for some pod, and the most that each can have left."""
        self._tracks_room = len(given.pods) > _FEW_PODS
        self._with_new_labels: NodeSet = 0
        """Existing nodes on which a pod's NotIn has defined a label, so that later pods may require it."""
        self._claims: list[PlacementTarget] = []
        self._in_one_domain: dict[str, dict[str | None, NodeSet]] = {}
        self._remembers_failures = not given.clock.is_running  # the clock must be told of every attempt
        self._last_failure: tuple[object, Refusals] | None = None

    def worth_trying(self, constraints: PodConstraints, nodes: NodeSet, claims: NodeSet) -> tuple[NodeSet, NodeSet]:
        shape = constraints.data.shape
        nodes &= self._nodes.with_room[shape]
        if nodes:
            nodes &= self._nodes.compatible_with(constraints.data) | self._with_new_labels
        if not nodes and not claims:
            return 0, 0
        refusing = self._refused_for_good.get(constraints, 0)
        for group, self_selecting, pod_domains in constraints.topologies:
            if isinstance(group, HostnameGroup):
                refusing |= _refused_by_hostname(group, self_selecting, pod_domains)
            elif isinstance(group, DomainGroup) and group.key != HOSTNAME:
                refusing |= self._refused_by_domain(group, self_selecting, pod_domains)
        if self._nearly_full.all:
            refusing |= self._nearly_full.all & ~self._nearly_full.fitting(shape.requests)
        return nodes & ~refusing, claims & ~refusing

    def known_failure(self, pod: LivePod, nodes: NodeSet) -> Refusals:
        last = self._last_failure
        return last[1] if last and last[0] == (pod.shape, pod.spec.volumes, nodes) else ()

    def note_failure(self, pod: LivePod, nodes: NodeSet, refusals: Refusals) -> None:
        if self._remembers_failures:
            self._last_failure = ((pod.shape, pod.spec.volumes, nodes), refusals)

    def known_refusal(self, constraints: PodConstraints, template: NodeClaimTemplate, types: TypeSet) -> Refusal | None:
        refusal = self._known.get((template, constraints.data, types, *constraints.volumes))
        return refusal if refusal and (refusal.kind in _BEFORE_TOPOLOGY or not constraints.topologies) else None

    def note_refusal(self, constraints: PodConstraints, target: PlacementTarget, refusal: Refusal) -> None:
        if isinstance(target, InflightNodeClaim) and not target.pods:
            if _holds_in_any_solve(refusal, constraints):
                self._known[(target.template, constraints.data, target.types, *constraints.volumes)] = refusal
            return
        if refusal is NO_ROOM and self._tracks_room:
            self._nearly_full.put(target.slot, _most_available(target))
        if refusal is NO_ROOM or refusal is PORT_TAKEN or _is_lasting_mismatch(refusal, constraints.data, target):
            self._refused_for_good[constraints] = self._refused_for_good.get(constraints, 0) | target.bit

    def note_placement(self, constraints: PodConstraints, target: PlacementTarget) -> None:
        self._last_failure = None
        if target.node:
            if len(target.requirements.by_key) > len(self._nodes.by_node[target.node].profile.requirements.by_key):
                self._with_new_labels |= target.bit
            return
        if len(target.pods) == 1:
            self._claims.append(target)
        for key, by_domain in self._in_one_domain.items():
            _file_by_domain(by_domain, key, target)

    def _refused_by_domain(self, group: DomainGroup, self_selecting: bool, pod_domains: Requirement) -> NodeSet:
        """Only a target that is down to one domain can be judged without asking the group."""
        if group.constraint.kind != AFFINITY:
            least, most = 0, group.max_count(self_selecting, pod_domains)
        elif group.may_bootstrap(self_selecting, pod_domains):
            return 0
        else:
            least, most = 1, FOREVER
        refusing, count = 0, group.counts.get
        for domain, targets in self._targets_by_domain(group.key).items():
            if domain is not None and not least <= count(domain, -1) <= most:
                refusing |= targets
        return refusing

    def _targets_by_domain(self, key: str) -> dict[str | None, NodeSet]:
        if key not in self._in_one_domain:
            self._in_one_domain[key] = dict(self._nodes.domains(key))
            for claim in self._claims:
                _file_by_domain(self._in_one_domain[key], key, claim)
        return self._in_one_domain[key]


def _refused_by_hostname(group: HostnameGroup, self_selecting: bool, pod_domains: Requirement) -> NodeSet:
    if group.constraint.kind != AFFINITY:
        return group.holding_more_than(group.max_count(self_selecting, pod_domains))
    return 0 if group.may_bootstrap(self_selecting, pod_domains) else ~group.holding_more_than(0)


def _file_by_domain(by_domain: dict[str | None, NodeSet], key: str, claim: PlacementTarget) -> None:
    domain = claim.requirements[key].only_value
    by_domain[domain] = by_domain.get(domain, 0) | claim.bit


def _most_available(target: PlacementTarget) -> Amounts:
    """No pod that requests more than this of any resource can ever be added."""
    if isinstance(target, ExistingNode):
        return target.available
    assert isinstance(target, InflightNodeClaim)
    index, held = target.template.instance_types, target.requests
    return {name: index.allocatable(name).largest(target.types) - held.get(name, 0) for name in index.resources}


def _holds_in_any_solve(refusal: Refusal, constraints: PodConstraints) -> bool:
    """Whether a new NodeClaim's refusal owes nothing to topology counts, reservations or the NodeClaim's hostname."""
    data = constraints.data
    if any(HOSTNAME in wanted.by_key for wanted in (data.requirements, *constraints.volumes)):
        return False
    return refusal.kind in _BEFORE_TOPOLOGY or (refusal.kind != "reservation" and not constraints.topologies)


def _is_lasting_mismatch(refusal: Refusal, data: PodData, target: PlacementTarget) -> bool:
    """A NodeClaim's values for a label only narrow. But no values at all reads as no label, which some pods accept."""
    if refusal.kind == "requirements" and target.node is None:
        return refusal.key in target.requirements.by_key and not data.requirements[refusal.key].allows_absence
    return refusal.kind == "taint"
