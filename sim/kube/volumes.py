"""What a pod's volume claims ask of a node."""

from collections import Counter
from collections.abc import Iterable

from sim.model.volumes import PersistentVolumeClaim, StorageClass
from sim.state.cluster import Cluster


def class_of(cluster: Cluster, claim: PersistentVolumeClaim) -> StorageClass | None:
    if claim.storage_class is not None or cluster.as_given:
        return cluster.storage_classes.get(claim.storage_class or "")
    return next((found for found in reversed(cluster.storage_classes.values()) if found.default), None)


def driver_of(cluster: Cluster, claim_key: str) -> str:
    claim = cluster.volume_claims.get(claim_key)
    source = claim and (cluster.volumes.get(claim.volume) if claim.volume else class_of(cluster, claim))
    return source.driver if source else ""


def attachments(cluster: Cluster, claim_keys: Iterable[str]) -> Counter[str]:
    """How many distinct volumes each driver would attach."""
    return Counter(driver_of(cluster, key) for key in set(claim_keys))
