"""Bounds on where a pod could go in a consolidation simulation, found without running one."""

from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.pod_data import AFFINITY, EVERY_NODE, SPREAD, PodData
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.model.requirements import Requirement
from sim.model.taints import untolerated


class PlacementBounds:
    """Call `forget_nodes` whenever a node has changed. Good for as long as the supply of instance types is."""

    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter
        self.fleet = karpenter.fleet
        self.tallies = karpenter.cluster.tallies
        self._nodes: dict[PodShape, int] = {}
        self._types: dict[PodShape, tuple[int, ...]] = {}
        self._welcoming: dict[PodData, list[NodeClaimTemplate]] = {}

    def forget_nodes(self) -> None:
        self._nodes = {}

    def nodes(self, shape: PodShape) -> int:
        """At least every existing node that would take such a pod, however far it is relaxed."""
        reach = self._nodes.get(shape)
        if reach is None:
            stand_in = self.karpenter.wishes.stand_in(shape)
            reach = self._nodes[shape] = self._find_nodes(shape) if stand_in is shape else self.nodes(stand_in)
        return reach

    def _find_nodes(self, shape: PodShape) -> int:
        roomy = self.fleet.room.fitting(shape.requests)
        if not roomy:
            return 0
        steps, suiting = self.karpenter.wishes[shape].steps, 0
        for wish in steps:
            suiting |= self.fleet.suiting(wish, None)
        return roomy & suiting & ~self._capped(steps[-1])

    def meets(self, shape: PodShape, nodes: int) -> bool:
        """Room alone settles it for most shapes, and costs least."""
        return bool(self.fleet.room.fitting(shape.requests) & nodes and self.nodes(shape) & nodes)

    def is_sure_of_claim(self, wish: PodData, opened: int) -> bool:
        """Whether a new claim takes a pod at its first try, after that many others. Its rules must all have quotas."""
        if wish not in self._welcoming:
            templates = self.karpenter.supply.templates
            self._welcoming[wish] = [template for template in templates if self._takes_anywhere(template, wish)]
        return any(one.affords(opened + 1, self.fleet.headroom(one.pool)) for one in self._welcoming[wish])

    def _takes_anywhere(self, template: NodeClaimTemplate, wish: PodData) -> bool:
        """In whichever domain its spread might pick."""
        spreads = [rule for rule in wish.rules if rule.key != HOSTNAME]
        if len(spreads) > 1 or template.requirements.minimums or untolerated(template.pool.taints, wish.tolerations):
            return False
        choices = [wish.requirements]
        for rule in spreads:
            domains = filter(wish.strict[rule.key].has, self.karpenter.domains.known_to(rule))
            choices = [wish.requirements & Requirement.one_of(rule.key, domain) for domain in domains]
        roomy, exempt = template.types & template.holding({}, wish.shape.requests), self.karpenter.provider.well_known
        return all(
            not template.requirements.clash(wanted, exempt)
            and roomy & template.market.launchable(template.requirements & wanted)
            for wanted in choices
        )

    def _capped(self, wish: PodData) -> int:
        """The nodes that a rule which is never relaxed already closes to the pod."""
        closed = 0
        for rule in wish.rules:
            if rule.key == HOSTNAME and rule.kind != AFFINITY and rule.query.selector and rule.nodes == EVERY_NODE:
                most = rule.max_skew - rule.query.matches(wish.shape) if rule.kind == SPREAD else 0
                closed |= self.tallies.of(rule.query).more_than(most)
        return closed

    def reads_beyond_node(self, shape: PodShape) -> bool:
        """Whether pods on one node can decide if another node takes it."""
        terms = [*shape.pod_terms, *(term for term in self.tallies.carried_terms.selecting(shape) if term.anti)]
        return any(t.key != HOSTNAME or not t.anti for t in terms) or any(s.key != HOSTNAME for s in shape.spreads)

    def types(self, shape: PodShape) -> tuple[int, ...]:
        """For each template, at least every type whose labels and taints would let such a pod on."""
        if shape not in self._types:
            steps = self.karpenter.wishes[shape].steps
            self._types[shape] = tuple(_types_in(template, steps) for template in self.karpenter.supply.templates)
        return self._types[shape]


def _types_in(template: NodeClaimTemplate, steps: list[PodData]) -> int:
    types = 0
    for wish in steps:
        tolerated = not untolerated(template.pool.taints, wish.tolerations)
        if tolerated and template.requirements.intersects(wish.requirements):
            # Joined to a NotIn, an Exists or a bound lets the label be absent.
            loose = [one.key for one in wish.requirements if one.complement and not one.values]
            types |= template.types & template.table.intersecting(wish.requirements.without(*loose))
    return types
