"""The instance types that one node class sees."""

import functools

from msgspec.structs import replace

from sim.cloud.aws.capacity import NO_MISTAKES, Mistakes, allocatable_of, capacity_of
from sim.cloud.aws.images import IMAGES
from sim.cloud.aws.labels import image_requirements, machine_requirements, provider_keys
from sim.cloud.aws.offerings import OfferingBuilder
from sim.model.catalog import Catalog, InstanceType
from sim.model.machines import Machine, MachineTable
from sim.model.pools import NodeClass
from sim.model.scenario import CloudSettings
from sim.model.values import Resources

IMPORT_CLASS = NodeClass("default", "AL2")
"""The node class whose figures an imported catalog spells out. Every machine suits it."""
_DEFAULT_CLOUD = CloudSettings()


@functools.lru_cache(maxsize=16)
def build_catalog(
    table: MachineTable, node_class: NodeClass, cloud: CloudSettings, mistakes: Mistakes = NO_MISTAKES
) -> Catalog:
    """One type for each machine, in the table's order, so that a position means the same under every node class."""
    builder = OfferingBuilder(node_class, cloud, table.region)
    image = IMAGES[node_class.ami_family]
    types = tuple(
        InstanceType(
            machine.name,
            (*machine_requirements(machine, image), *builder.requirements(machine, cloud.zones)),
            *size_of(machine, node_class, cloud, mistakes),
            builder.offerings(machine),
            machine,
        )
        for machine in table.machines
    )
    return Catalog(f"ec2-{table.region}", types, well_known=provider_keys(), subnets=node_class.subnets)


@functools.lru_cache(maxsize=16)
def under_class(
    imported: Catalog, node_class: NodeClass, cloud: CloudSettings, mistakes: Mistakes = NO_MISTAKES
) -> Catalog:
    """An imported catalog as the node class sees it. A type that is not one of EC2's stays as it is written."""
    builder = OfferingBuilder(node_class, cloud, region="")
    types = tuple(
        _imported_type(kind, kind.machine, node_class, cloud, builder, mistakes) if kind.machine else kind
        for kind in imported.instance_types
    )
    well_known = imported.well_known | provider_keys()
    return replace(imported, instance_types=types, well_known=well_known, subnets=node_class.subnets)


def _imported_type(
    kind: InstanceType,
    machine: Machine,
    node_class: NodeClass,
    cloud: CloudSettings,
    builder: OfferingBuilder,
    mistakes: Mistakes,
) -> InstanceType:
    """A capacity or an overhead that was edited by hand is kept."""
    zones = tuple(sorted({offering.zone for offering in kind.offerings}))
    of_class = (*image_requirements(machine, IMAGES[node_class.ami_family]), *builder.requirements(machine, zones))
    requirements = {one.key: one for one in (*kind.requirements, *of_class)}
    size = (kind.capacity, kind.allocatable)
    if size == size_of(machine, IMPORT_CLASS, _DEFAULT_CLOUD):
        size = size_of(machine, node_class, cloud, mistakes)
    return InstanceType(kind.name, tuple(requirements.values()), *size, builder.narrowed(kind, machine), machine)


def size_of(
    machine: Machine, node_class: NodeClass, cloud: CloudSettings, mistakes: Mistakes = NO_MISTAKES
) -> tuple[Resources, Resources]:
    capacity = capacity_of(machine, node_class, cloud)
    return capacity, allocatable_of(machine, node_class, capacity, mistakes)
