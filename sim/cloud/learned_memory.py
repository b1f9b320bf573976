"""Instance types with the memory that Karpenter has learned from their Nodes, in place of its estimate."""

from msgspec.structs import replace

from sim.model.catalog import Catalog, InstanceType
from sim.model.resources import MEMORY
from sim.model.values import Resources


class LearnedCatalogs:
    """Applies learned memory to catalogs. The same arguments give the same object, so that it is indexed only once."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, Resources], tuple[Catalog, Catalog]] = {}
        """Each result is kept with its source, whose id could otherwise be used again."""

    def applied(self, catalog: Catalog, capacities: Resources | None) -> Catalog:
        if not capacities:
            return catalog
        key = (id(catalog), capacities)
        if key not in self._made:
            types = (
                _resized(one, capacities[one.name]) if one.name in capacities else one for one in catalog.instance_types
            )
            self._made[key] = catalog, replace(catalog, instance_types=tuple(types))
        return self._made[key][1]


def _resized(kind: InstanceType, memory: int) -> InstanceType:
    """What is reserved for the system stays as it was estimated."""
    reserved = kind.capacity[MEMORY] - kind.allocatable[MEMORY]
    capacity = kind.capacity | {MEMORY: memory}
    allocatable = kind.allocatable | {MEMORY: memory - reserved}
    return replace(kind, capacity=Resources(capacity), allocatable=Resources(allocatable))
