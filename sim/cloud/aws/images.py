"""How the AMI families differ."""

from dataclasses import dataclass

from sim.model.behavior import Behavior
from sim.model.machines import Machine
from sim.model.pools import NodeClass
from sim.model.units import GIB


@dataclass(frozen=True)
class Image:
    """The facts of one AMI family that affect a node's capacity and labels."""

    data_device: str | None = "/dev/xvda"
    """The disk that pods write to. None if Karpenter cannot know, and takes the last one."""
    disk_size: int = 20 * GIB
    default_pods: int | None = None
    """None for as many as the network interfaces have addresses for."""
    honours_pods_per_core: bool = True
    reserves_by_interfaces: bool = True
    """Whether kube-reserved memory counts the pods that the interfaces allow, whatever the kubelet's limit."""
    windows_build: str = ""
    unsupported_families: tuple[str, ...] = ()

    def os_on(self, machine: Machine) -> str:
        """Empty if there is none for the machine's architecture."""
        if not self.windows_build:
            return "linux"
        return "windows" if machine.arch == "amd64" else ""

    def runs_on(self, machine: Machine) -> bool:
        return bool(self.os_on(machine)) and machine.family not in self.unsupported_families


def _windows(build: str) -> Image:
    return Image("/dev/sda1", 50 * GIB, default_pods=110, reserves_by_interfaces=False, windows_build=build)


IMAGES = {
    "AL2": Image(),
    "AL2023": Image(unsupported_families=("a1",)),
    "Bottlerocket": Image("/dev/xvdb", honours_pods_per_core=False, reserves_by_interfaces=False),
    "Windows2019": _windows("10.0.17763"),
    "Windows2022": _windows("10.0.20348"),
    "Windows2025": _windows("10.0.26100"),
    "Custom": Image(data_device=None),
}


def lacks_driver(node_class: NodeClass | None, resource: str, behavior: Behavior) -> bool:
    """Until 1.0.2, NVIDIA and Neuron nodes got each other's image. Only AL2023 has a separate one for each."""
    if behavior.matches_accelerator_images or node_class is None or node_class.images:
        return False
    return node_class.ami_family == "AL2023" and resource.startswith(("nvidia.com/", "aws.amazon.com/neuron"))
