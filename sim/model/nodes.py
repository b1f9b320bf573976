"""NodeClaims and Nodes."""

from sim.model.ec2 import LaunchedWith
from sim.model.resources import is_device
from sim.model.selectors import Expression
from sim.model.taints import Taints
from sim.model.units import HOUR
from sim.model.values import NO_LABELS, NO_RESOURCES, Labels, Resources, Value

READY = "Ready"


class NodeClaim(Value, frozen=True):
    """Karpenter's request for a node, and the status of the instance that was launched for it."""

    name: str
    labels: Labels = NO_LABELS
    requirements: tuple[Expression, ...] = ()
    options: str = ""
    """The instance types it may become: in hexadecimal, one bit for each type of its pool's catalog. Empty for any."""
    requests: Resources = NO_RESOURCES
    taints: Taints = ()
    startup_taints: Taints = ()
    created_ms: int = 0
    expire_after_ms: int | None = None
    grace_ms: int | None = None
    """terminationGracePeriod"""
    do_not_disrupt: bool = False

    pool_hash: str = ""
    """`NodePool.template_hash` when it was made. Like the next two, it cannot drift while empty."""
    class_hash: str = ""
    image_hash: str = ""
    outdated: str = ""
    """A reason for drift that only the provider can see, such as AMIDrift after a new image is released."""

    provider_id: str = ""
    """Empty until it is launched."""
    capacity: Resources = NO_RESOURCES
    allocatable: Resources = NO_RESOURCES
    initialized_ms: int | None = None
    """When its Initialized condition came true."""
    last_pod_event_ms: int | None = None
    consolidatable: bool = False
    """The condition as given. It counts only when objects are taken exactly as given; otherwise it is worked out."""
    drifted_ms: int | None = None
    drift_reason: str = ""
    deleting_ms: int | None = None
    """deletionTimestamp: when its deletion began."""
    terminating: bool = False
    """The InstanceTerminating condition."""
    launched_with: LaunchedWith = LaunchedWith()

    @property
    def type_checked_from_ms(self) -> int:
        """Karpenter checks that the instance type is still sold only once the claim is over an hour old."""
        return self.created_ms + HOUR + 1


class Fault(Value, frozen=True):
    """A condition of a Node whose status shows that the Node is unhealthy."""

    condition: str
    status: str
    since_ms: int

    def __str__(self) -> str:
        return f"{self.condition}={self.status}"


class Node(Value, frozen=True):
    """A Kubernetes Node."""

    name: str
    labels: Labels = NO_LABELS
    taints: Taints = ()
    capacity: Resources = NO_RESOURCES
    allocatable: Resources = NO_RESOURCES
    provider_id: str = ""
    created_ms: int = 0
    ready: bool = True
    cordoned: bool = False
    do_not_disrupt: bool = False
    deleting_ms: int | None = None
    attach_limits: Resources = NO_RESOURCES
    """From its CSINode: the most volumes for each driver."""
    faults: tuple[Fault, ...] = ()


def missing_devices(claim: NodeClaim, node: Node) -> tuple[str, ...]:
    """The devices that the NodeClaim requested and its Node does not advertise."""
    return tuple(name for name, n in claim.requests.items() if n and is_device(name) and not node.allocatable.get(name))


def instance_id(provider_id: str) -> str:
    return provider_id.rpartition("/")[2]
