"""What each usable NodePool could launch."""

from collections.abc import Sequence

from sim.cloud.available_offerings import AvailableOfferings
from sim.karpenter.scheduling.daemons import Daemon, overheads
from sim.model.labels import INITIALIZED, REGISTERED
from sim.model.pods import HostPort
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.model.resources import Amounts
from sim.model.scenario import KarpenterSettings

_JOINED = Requirements.parse(labels={REGISTERED: "true", INITIALIZED: "true"})


class NodeClaimTemplate:
    def __init__(
        self, pool: NodePool, market: AvailableOfferings, daemons: list[Daemon], settings: KarpenterSettings
    ) -> None:
        self.pool = pool
        self.market = market
        self.table = table = market.table
        self.requirements = pool.node_requirements & _JOINED
        self.types = market.launchable(self.requirements) & table.sound
        if settings.min_values_policy == "Strict" and table.shortfalls(self.types, self.requirements):
            self.types = 0
        charges = [(d, d.charge(self.requirements, pool.taints, table, self.types)) for d in daemons if self.types]
        self.overheads = [
            overhead._replace(types=overhead.types & table.fitting(overhead.requests))
            for overhead in overheads(charges, self.types)
        ]

    def holding(self, held: Amounts, more: Amounts, ports: Sequence[HostPort] = ()) -> int:
        """The types with room for the daemons and both sets of requests. Only what `more` asks for is tested."""
        found, ladder = 0, self.table.allocatable
        for types, taken, bound in self.overheads:
            if ports and any(port.clashes(other) for port in ports for other in bound):
                continue
            for resource, amount in more.items():
                types &= ladder(resource).at_least(amount + held.get(resource, 0) + taken.get(resource, 0))
            found |= types
        return found

    def affords(self, claims: int, headroom: Amounts) -> bool:
        """Whether the pool's limits leave room for that many of its largest type."""
        return not self.types & ~self.table.within({name: left // claims - 1 for name, left in headroom.items()})


class Templates:
    """The templates, in the order that they are tried. Valid until a pool, a DaemonSet or an offering changes."""

    def __init__(
        self, pools: list[tuple[NodePool, AvailableOfferings]], daemons: list[Daemon], settings: KarpenterSettings
    ):
        self.has_pools = bool(pools)
        self.daemons = daemons
        every = [NodeClaimTemplate(pool, market, daemons, settings) for pool, market in pools]
        self.templates = [template for template in every if template.types]
        self.reservations: dict[str, int] = {}
        for _, market in pools if settings.reserved_capacity else ():
            for name, room in market.reservations.items():
                self.reservations[name] = min(room, self.reservations.get(name, room))
