"""What the searches for savings share: the pods that a move takes along, its price, and its description."""

from collections import Counter
from collections.abc import Iterable

from sim.analysis.phrases import counted, listed
from sim.cloud.interface import CloudProvider
from sim.cloud.launch import options_of
from sim.karpenter import PlannedNodeClaim, is_reschedulable
from sim.model.catalog import InstanceType
from sim.model.labels import CAPACITY_TYPE, SPOT
from sim.state.records import LivePod, StateNode


def movable(nodes: Iterable[StateNode]) -> list[LivePod]:
    return [pod for node in nodes for pod in node.pods.values() if is_reschedulable(pod)]


def cheapest_type(claim: PlannedNodeClaim) -> str:
    return _cheapest(claim).name


def cheapest_label(claim: PlannedNodeClaim, key: str) -> frozenset[str]:
    """The values that a label may have on a node of the claim's cheapest type."""
    return frozenset(value for one in _cheapest(claim).requirements if one.key == key for value in one.values)


def _cheapest(claim: PlannedNodeClaim) -> InstanceType:
    index = claim.template.offerings.by_price(claim.requirements).ranked(claim.types)[0]
    return claim.template.instance_types.types[index]


def likely_price(cloud: CloudProvider, claim: PlannedNodeClaim) -> float:
    """The bill to expect, whatever overlays say. A spot launch may take any offering near the cheapest."""
    requirements = claim.written_requirements()
    price = claim.lowest_price or 0
    if cloud.overlays().matches.get(claim.pool.name):
        options = options_of(cloud.offerings(claim.pool), requirements, claim.types)
        price = (cloud.listed(claim.pool).price_of(*options[0].key) or 0) if options else price
    return price * (cloud.spot_price_band if requirements[CAPACITY_TYPE].has(SPOT) else 1)


def arrangement(nodes: Iterable[StateNode], replacements: Iterable[PlannedNodeClaim], *, uses_spare_room: bool) -> str:
    old = Counter(node.instance_type for node in nodes)
    new = Counter(map(cheapest_type, replacements))
    destinations = [counted(count, f"{name} node") for name, count in new.most_common()]
    if uses_spare_room:
        destinations.append("the spare capacity of other nodes")
    gone = listed(counted(count, f"{name} node") for name, count in old.most_common())
    if old == new:
        return f"{gone} would cost less in another zone or capacity type"
    if destinations:
        return f"the pods of {gone} would fit on {listed(destinations)}"
    return f"{gone} could be removed without moving a pod"
