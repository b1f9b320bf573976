"""The instance types that one node class sees."""

import functools

from sim.cloud.aws.capacity import allocatable_of, capacity_of
from sim.cloud.aws.images import IMAGES
from sim.cloud.aws.labels import machine_requirements, provider_keys
from sim.cloud.aws.offerings import OfferingBuilder
from sim.model.catalog import Catalog, InstanceType
from sim.model.machines import Machine, MachineTable
from sim.model.pools import NodeClass
from sim.model.scenario import CloudSettings


@functools.lru_cache(maxsize=16)
def build_catalog(table: MachineTable, node_class: NodeClass, cloud: CloudSettings) -> Catalog:
    """One type for each machine, in the table's order, so that a position means the same under every node class.

    A type that does not suit the class has no available offering.
    """
    builder = OfferingBuilder(node_class, cloud, table.region)
    types = tuple(_instance_type(machine, node_class, cloud, builder) for machine in table.machines)
    return Catalog(f"ec2-{table.region}", types, well_known=provider_keys())


def _instance_type(
    machine: Machine, node_class: NodeClass, cloud: CloudSettings, builder: OfferingBuilder
) -> InstanceType:
    capacity = capacity_of(machine, node_class, cloud)
    return InstanceType(
        name=machine.name,
        requirements=(*machine_requirements(machine, IMAGES[node_class.ami_family]), *builder.requirements(machine)),
        capacity=capacity,
        allocatable=allocatable_of(machine, node_class, capacity),
        offerings=builder.offerings(machine),
        machine=machine,
    )
