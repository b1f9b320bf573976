"""Instance types with the memory that Karpenter has learned from their Nodes, in place of its estimate."""

from msgspec.structs import replace

from sim.model.catalog import Catalog, InstanceType
from sim.model.resources import MEMORY
from sim.model.values import Resources


def with_learned_memory(catalog: Catalog, capacities: Resources) -> Catalog:
    types = (_resized(one, capacities[one.name]) if one.name in capacities else one for one in catalog.instance_types)
    return replace(catalog, instance_types=tuple(types))


def _resized(kind: InstanceType, memory: int) -> InstanceType:
    """What is reserved for the system stays as it was estimated."""
    reserved = kind.capacity[MEMORY] - kind.allocatable[MEMORY]
    capacity = kind.capacity | {MEMORY: memory}
    allocatable = kind.allocatable | {MEMORY: memory - reserved}
    return replace(kind, capacity=Resources(capacity), allocatable=Resources(allocatable))
