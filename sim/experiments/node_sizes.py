"""The sizes of node that a NodePool could launch, for the experiments that change them."""

from sim.cloud.provider import Provider
from sim.model.catalog import InstanceType
from sim.model.pools import NodePool
from sim.model.resources import CPU
from sim.state.masks import members


def cpu_label(pool: NodePool) -> str:
    """The label by which the pool's cloud provider gives a node's number of CPUs."""
    return f"{pool.node_class_label.partition('/')[0]}/instance-cpu"


def cpus_of(instance_type: InstanceType) -> int:
    return instance_type.capacity.get(CPU, 0) // 1000


def types_of_any_size(provider: Provider, pool: NodePool) -> list[InstanceType]:
    """What the pool would allow without its bounds on CPUs. None at all if its catalog lacks the label for those."""
    index, label = provider.instance_types(pool), cpu_label(pool)
    if label not in index.by_key:
        return []
    return members(index.intersecting(pool.node_requirements.without(label)), index.types)
