"""The settings of the Amazon VPC CNI that decide how many pods of a node can have an IP address."""

from sim.model.values import Value

CNI_NAME = "aws-node"
"""The name of the CNI's DaemonSet, and of its main container."""
POD_INTERFACE = "vpc.amazonaws.com/pod-eni"
"""The resource that a pod with security groups of its own requests."""

SWITCHES = {
    "prefix_delegation": "ENABLE_PREFIX_DELEGATION",
    "custom_networking": "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG",
    "pod_interfaces": "ENABLE_POD_ENI",
    "ipv6": "ENABLE_IPv6",
}
"""The environment variable that turns on each field of PodNetwork."""
MAX_INTERFACES = "MAX_ENI"
VARIABLES = (*SWITCHES.values(), MAX_INTERFACES)


class PodNetwork(Value, frozen=True):
    """The settings of the aws-node DaemonSet."""

    prefix_delegation: bool = False
    custom_networking: bool = False
    """Pods take no addresses from the node's first interface."""
    pod_interfaces: bool = False
    """Security groups for pods, which take one of the node's interfaces as a trunk."""
    ipv6: bool = False
    max_interfaces: int | None = None

    @property
    def unusable_interfaces(self) -> int:
        """How many of a node's interfaces give pods no address."""
        return self.custom_networking + self.pod_interfaces
