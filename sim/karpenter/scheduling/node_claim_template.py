"""What each usable NodePool could launch."""

from collections.abc import Sequence

from sim.cloud.available_offerings import AvailableOfferings
from sim.karpenter.scheduling.daemons import Daemon, overhead_groups
from sim.model.labels import INITIALIZED, REGISTERED
from sim.model.pods import HostPort
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.model.resources import Amounts
from sim.model.scenario import KarpenterSettings
from sim.state.masks import TypeSet

_LIFECYCLE_LABELS = Requirements.parse(labels={REGISTERED: "true", INITIALIZED: "true"})


class NodeClaimTemplate:
    """A NodePool, with the instance types that it can launch now and the room that DaemonSets take on each."""

    def __init__(
        self, pool: NodePool, offerings: AvailableOfferings, daemons: list[Daemon], settings: KarpenterSettings
    ) -> None:
        self.pool = pool
        self.offerings = offerings
        self.instance_types = index = offerings.instance_types
        self.requirements = pool.node_requirements
        if settings.behavior.daemons_see_lifecycle_labels:
            self.requirements &= _LIFECYCLE_LABELS
        self.max_types = settings.behavior.max_instance_types
        """A NodeClaim lists only this many, the cheapest."""
        self.types: TypeSet = offerings.launchable(self.requirements) & index.usable
        if settings.min_values_policy == "Strict" and index.shortfalls(self.types, self.requirements):
            self.types = 0
        running = [
            (d, d.types_it_runs_on(self.requirements, pool.taints, index, self.types)) for d in daemons if self.types
        ]
        self.daemon_overhead = [
            group._replace(types=group.types & index.fitting(group.requests))
            for group in overhead_groups(running, self.types)
        ]

    def fitting(self, held: Amounts, added: Amounts, ports: Sequence[HostPort] = ()) -> TypeSet:
        """The types with room for the daemons and both sets of requests. Only the resources in `added` are checked."""
        found, allocatable = 0, self.instance_types.allocatable
        for types, overhead, daemon_ports in self.daemon_overhead:
            if ports and any(port.clashes(other) for port in ports for other in daemon_ports):
                continue
            for resource, amount in added.items():
                types &= allocatable(resource).at_least(amount + held.get(resource, 0) + overhead.get(resource, 0))
            found |= types
        return found


class Templates(list[NodeClaimTemplate]):
    """The templates that have an instance type, in the order in which they are tried."""

    def __init__(
        self, pools: list[tuple[NodePool, AvailableOfferings]], daemons: list[Daemon], settings: KarpenterSettings
    ) -> None:
        every = [NodeClaimTemplate(pool, offerings, daemons, settings) for pool, offerings in pools]
        super().__init__(template for template in every if template.types)
        self.has_pools = bool(pools)
        self.daemons = daemons
        self.reservations: dict[str, int] = {}
        """How many more instances each capacity reservation has room for."""
        for _, offerings in pools if settings.reserved_capacity else ():
            for name, remaining in offerings.reservations.items():
                self.reservations[name] = min(remaining, self.reservations.get(name, remaining))
