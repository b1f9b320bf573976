"""Label keys and values that Kubernetes and Karpenter give a meaning."""

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
WINDOWS_BUILD = "node.kubernetes.io/windows-build"
ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
NODE_POOL = "karpenter.sh/nodepool"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
REGISTERED = "karpenter.sh/registered"
INITIALIZED = "karpenter.sh/initialized"
RESERVATION_ID = "karpenter.k8s.aws/capacity-reservation-id"
RESERVATION_TYPE = "karpenter.k8s.aws/capacity-reservation-type"
RESERVATION_INTERRUPTIBLE = "karpenter.k8s.aws/capacity-reservation-interruptible"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
"""An annotation."""

RESERVED = "reserved"
SPOT = "spot"
ON_DEMAND = "on-demand"
CAPACITY_TYPES = (RESERVED, SPOT, ON_DEMAND)
"""In the order that a launch prefers them."""

WELL_KNOWN = frozenset({NODE_POOL, CAPACITY_TYPE, ZONE, REGION, INSTANCE_TYPE, WINDOWS_BUILD, ARCH, OS})
"""Keys that a pod may ask for although its NodePool does not define them. Providers add their own."""

ALIASES = {
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": REGION,
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    "topology.ebs.csi.aws.com/zone": ZONE,
}
"""Keys that Karpenter rewrites in requirements. Nodes carry both forms."""
