"""The labels and values that Kubernetes, Karpenter and AWS define, and that therefore say nothing about a user."""

import functools
import re

from sim.cloud import aws
from sim.cloud.aws.images import IMAGES
from sim.cloud.aws.labels import machine_requirements, provider_keys
from sim.cloud.aws.zones import ZONE_ID
from sim.model import labels, pod_network

_KEY = re.compile(
    r"karpenter\.sh/(registered|initialized|disrupted|unregistered|do-not-disrupt|do-not-sync-taints)"
    r"|node\.kubernetes\.io/(not-ready|unreachable|unschedulable|out-of-service|(disk|memory|pid)-pressure)"
    r"|node\.kubernetes\.io/(network-unavailable|exclude-from-external-load-balancers)"
    r"|karpenter\.k8s\.aws/ec2nodeclass|eks\.amazonaws\.com/nodeclass|karpenter\.kwok\.sh/kwoknodeclass"
    r"|karpenter\.azure\.com/aksnodeclass|kubernetes\.io/metadata\.name|metadata\.name"
    r"|(nvidia|amd)\.com/gpu|aws\.amazon\.com/neuron(core)?|vpc\.amazonaws\.com/(efa|pod-eni|PrivateIPv4Address)"
    r"|(ebs|efs)\.csi\.aws\.com|kubernetes\.io/(aws-ebs|no-provisioner)|karpsim/shape"
    r"|cpu|memory|pods|nodes|storage|ephemeral-storage|hugepages-[0-9]+[KMG]i|pod-template-hash|controller-revision-hash"
)
_NAME = re.compile(
    r"|/dev/(xvd|sd)[a-z][0-9]?|default|kube-system|true|false|yes|Unschedulable"
    r"|(NodePool|NodeClass|Requirements)?Drifted|(AMI|Subnet|SecurityGroup|NodeClass|CapacityReservation)Drift"
    r"|InstanceTypeNotFound|-?[0-9]{1,6}|system-(node|cluster)-critical"
    r"|priority-(minus-)?[0-9]+(-never-preempts)?"
)
_AMOUNT_OR_TIME = re.compile(r"-?[0-9.]+([numk%]|[KMGTPE]i?)?|([0-9.]+(ms|[dhms]))+|[0-9-]{10}T[0-9:.]+Z|Never")
_AREA = "(af|ap|ca|cn|eu|il|me|mx|sa|us)"
_PLACE = re.compile(
    rf"{_AREA}(-gov)?-(central|(north|south)?(east|west)?)-[0-9]([a-z]|-[a-z]{{3}}-[0-9][a-z]?)?"  # a region or a zone
    rf"|{_AREA}g?[nsewc]{{1,2}}[0-9]-az[0-9]"  # a zone's ID
)


def is_public_key(key: str) -> bool:
    """For the key of a label or a taint, or the name of a resource or a driver."""
    return bool(_KEY.fullmatch(key)) or key in labels.WELL_KNOWN | provider_keys() | {labels.HOSTNAME, *labels.ALIASES}


def is_public_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) or name in (pod_network.CNI_NAME, *pod_network.VARIABLES)


def is_amount_or_time(text: str) -> bool:
    return bool(_AMOUNT_OR_TIME.fullmatch(text))


def is_public_value(key: str, value: str) -> bool:
    """Whether this is a value that a node on EC2 gets for this label without any user choosing it."""
    key = labels.ALIASES.get(key, key)
    if key in (labels.ZONE, labels.REGION, ZONE_ID):
        return bool(_PLACE.fullmatch(value))
    return (key, value) in _ec2_labels()


@functools.cache
def _ec2_labels() -> set[tuple[str, str]]:
    requirements = {
        one for machine in aws.built_in().machines for one in machine_requirements(machine, IMAGES["AL2023"])
    }
    return {
        *((one.key, value) for one in requirements for value in one.values),
        *((labels.CAPACITY_TYPE, value) for value in labels.CAPACITY_TYPES),
        *((labels.WINDOWS_BUILD, image.windows_build) for image in IMAGES.values()),
        (labels.OS, "windows"),
        (labels.RESERVATION_TYPE, "capacity-block"),
    }
