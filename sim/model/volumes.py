"""Storage, as far as it ties a pod to some nodes."""

from sim.model.objects import Object
from sim.model.selectors import NodeTerm

EBS = "ebs.csi.aws.com"
AUTO_MODE_EBS = "ebs.csi.eks.amazonaws.com"


class PersistentVolume(Object, frozen=True):
    """A PersistentVolume, with the nodes that can attach it."""

    terms: tuple[NodeTerm, ...] = ()
    """Required node affinity: any one term."""
    zones: tuple[str, ...] = ()
    """From its zone label, which only kube-scheduler reads."""
    driver: str = ""
    local: bool = False
    """A local or hostPath volume."""
    deleting: bool = False


class PersistentVolumeClaim(Object, frozen=True):
    """A PersistentVolumeClaim, which names its volume once it is bound."""

    volume: str = ""
    storage_class: str | None = None
    """None for the default class."""
    bind_completed: bool = False
    deleting: bool = False
    lost: bool = False


class StorageClass(Object, frozen=True):
    """A StorageClass: which driver provisions its volumes, when and where."""

    driver: str = ""
    waits_for_pod: bool = False
    """volumeBindingMode is WaitForFirstConsumer."""
    terms: tuple[NodeTerm, ...] = ()
    """allowedTopologies"""
    default: bool = False
