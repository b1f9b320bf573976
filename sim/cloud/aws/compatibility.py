"""Which machines a node class can use."""

from sim.cloud.aws.images import IMAGES
from sim.model.machines import Machine
from sim.model.pools import NodeClass


def suits(machine: Machine, node_class: NodeClass) -> bool:
    """A machine that does not suit is still listed, but none of its offerings is available."""
    group = node_class.placement_group
    return (
        IMAGES[node_class.ami_family].runs_on(machine)
        and (not node_class.interfaces or _has_interfaces(machine, node_class))
        and (machine.nested_virtualization or not node_class.nested_virtualization)
        and (machine.hypervisor == "nitro" or not node_class.connection_tracking)
        and (machine.cluster_placement or group is None or group.strategy != "cluster")
    )


def _has_interfaces(machine: Machine, node_class: NodeClass) -> bool:
    """Every network card is taken to hold as many interfaces as the default one."""
    return (
        machine.ena
        and all(one.card < machine.network_cards and one.device < machine.interfaces for one in node_class.interfaces)
        and node_class.efa_interfaces <= machine.efas
    )
