"""How EC2 names its instances, when they drift, and how it takes them back."""

from collections.abc import Container

from sim.cloud.aws.drift import class_drift, has_ended
from sim.cloud.simulated import SimulatedCloud
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, RESERVATION_ID, RESERVATION_TYPE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.model.seeded_random import SeededRandom
from sim.model.timeline import MessageKind
from sim.model.units import MINUTE
from sim.model.values import Labels

NOTICE_MS = 2 * MINUTE
_UNAVAILABLE_MS = 3 * MINUTE
_UNAVAILABLE_AFTER = {"spot": _UNAVAILABLE_MS, "reservation": MINUTE}


class Ec2LikeCloud(SimulatedCloud):
    """A cloud whose instances have EC2's names, reasons for drift and notice periods."""

    out_of_capacity_ms = _UNAVAILABLE_MS

    def provider_id(self, claim_name: str, zone: str, random: SeededRandom) -> str:
        return f"aws:///{zone}/i-0{random.draw('instance', claim_name):016x}"

    def node_name(self, claim_name: str, random: SeededRandom, taken: Container[str]) -> str:
        address = random.draw("address", claim_name)
        while _private_dns_name(address) in taken:
            address += 1
        return _private_dns_name(address)

    def drift_reason(self, claim: NodeClaim, pool: NodePool) -> str:
        node_class = self.cluster.node_classes.get(pool.node_class)
        return class_drift(claim, node_class, self._type_of(claim, pool)) if node_class else claim.outdated

    def _type_of(self, claim: NodeClaim, pool: NodePool) -> Requirements:
        """The labels of the instance's type, which an image may depend on. A dump's claim need not have them all."""
        if not claim.launched_with.image:
            return NO_REQUIREMENTS
        table = self.listed(pool)
        if (index := table.index.get(claim.labels.get(INSTANCE_TYPE, ""))) is None:
            return Requirements.parse(labels=claim.labels)
        return Requirements.of(table.types[index].requirements)

    def current_labels(self, claim: NodeClaim, pool: NodePool) -> Labels:
        node_class = self.cluster.node_classes.get(pool.node_class)
        if not (claim.launched_with.reservation.ids and node_class and has_ended(claim, node_class)):
            return claim.labels
        kept = {key: value for key, value in claim.labels.items() if key not in (RESERVATION_ID, RESERVATION_TYPE)}
        return Labels(kept | {CAPACITY_TYPE: ON_DEMAND})

    def notice_ms(self, kind: MessageKind) -> int | None:
        return NOTICE_MS if kind in ("spot", "reservation") else None

    def unavailable_ms(self, kind: MessageKind) -> int | None:
        return _UNAVAILABLE_AFTER.get(kind)


def _private_dns_name(address: int) -> str:
    return "ip-10-{}-{}-{}.ec2.internal".format(*(address % 2**24).to_bytes(3))
