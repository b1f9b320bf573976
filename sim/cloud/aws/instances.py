"""How EC2 names its instances, when they drift, and how it takes them back."""

from collections.abc import Container

from sim.cloud.simulated import SimulatedCloud
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.seeded_random import SeededRandom
from sim.model.timeline import MessageKind
from sim.model.units import MINUTE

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
        if node_class and claim.class_hash not in ("", node_class.spec_hash):
            return "NodeClassDrift"
        if node_class and claim.image_hash not in ("", node_class.image_hash):
            return "AMIDrift"
        return claim.outdated

    def notice_ms(self, kind: MessageKind) -> int | None:
        return NOTICE_MS if kind in ("spot", "reservation") else None

    def unavailable_ms(self, kind: MessageKind) -> int | None:
        return _UNAVAILABLE_AFTER.get(kind)


def _private_dns_name(address: int) -> str:
    return "ip-10-{}-{}-{}.ec2.internal".format(*(address % 2**24).to_bytes(3))
