"""Where a pod's volumes let it go, as Karpenter reads them."""

from collections.abc import Iterable

from sim.kube.volumes import attachments, class_of
from sim.model.labels import HOSTNAME
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode


def volume_alternatives(cluster: Cluster, claim_keys: Iterable[str]) -> list[Requirements] | None:
    """Every way to suit all the volumes at once. None if a volume claim, its volume or its class is missing."""
    ways = [NO_REQUIREMENTS]
    for key in claim_keys:
        own = terms_of_volume_claim(cluster, key)
        if own is None:
            return None
        pairs = [(way, one) for way in ways for one in own or [NO_REQUIREMENTS]]
        ways = [way & one for way, one in pairs if way.intersects(one)] or [way & one for way, one in pairs]
    return ways


def terms_of_volume_claim(cluster: Cluster, key: str) -> list[Requirements] | None:
    claim = cluster.volume_claims.get(key)
    if claim is None:
        return None
    source = cluster.volumes.get(claim.volume) if claim.volume else class_of(cluster, claim)
    if source is None:
        return None if claim.volume or claim.storage_class else []
    terms = [Requirements.parse(term.expressions) for term in source.terms if term.expressions]
    return [term.without(HOSTNAME) for term in terms] if getattr(source, "local", False) else terms


def exceeds_attach_limit(cluster: Cluster, node: StateNode, more: Iterable[LivePod]) -> bool:
    """Karpenter knows a node's limit only from its CSINode, so a NodeClaim has none."""
    limits = node.node.attach_limits if node.node else None
    if not limits:
        return False
    added = [key for pod in more for key in pod.spec.volumes]
    if node.volume_mounts + len(added) <= min(limits.values()):
        return False
    counts = attachments(cluster, [*added, *(key for pod in node.pods.values() for key in pod.spec.volumes)])
    return any(counts[driver] > limit for driver, limit in limits.items())
