"""NodeClaims and Nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from sim.inputs.documents import AWS, Document, holds, is_true
from sim.inputs.kinds.pools import duration_or_never
from sim.inputs.kinds.selectors import read_node_labels, read_requirements, read_taints
from sim.model.labels import DO_NOT_DISRUPT
from sim.model.node_health import TOLERATIONS_MS
from sim.model.nodes import Fault, Node, NodeClaim
from sim.model.pools import NodeClass
from sim.model.values import Resources


@dataclass(frozen=True)
class OriginalSpecs:
    """A claim's pool and class as they were before any change. The claim is taken to have been made from these."""

    pool_document: Document | None
    class_document: Document | None
    pool_hash: str
    node_class: NodeClass


def read_claim(document: Document, original: OriginalSpecs, start_ms: int) -> NodeClaim:
    metadata = document["metadata"]
    spec = document["spec"]
    status = document["status"]
    drifted_ms = _true_since_ms(document, "Drifted", start_ms)
    drift_reason = "" if drifted_ms is None else document.condition("Drifted")["reason"].text("Drifted")
    labels = read_node_labels(metadata["labels"])
    return NodeClaim(
        name=document.name,
        labels=labels,
        requirements=read_requirements(spec["requirements"]),
        requests=spec["resources"]["requests"].resources(),
        taints=read_taints(spec["taints"]),
        startup_taints=read_taints(spec["startupTaints"]),
        created_ms=metadata["creationTimestamp"].time_ms(start_ms) or 0,
        expire_after_ms=duration_or_never(spec["expireAfter"], None),
        grace_ms=duration_or_never(spec["terminationGracePeriod"], None),
        do_not_disrupt=is_true(document.annotation(DO_NOT_DISRUPT)),
        pool_hash=original.pool_hash,
        class_hash=original.node_class.spec_hash,
        image_hash=original.node_class.image_hash,
        outdated=_outdated(document, original, drift_reason),
        launched_with=replace(original.node_class.gives(document.name, labels), image=status["imageID"].text()),
        provider_id=status["providerID"].text(),
        capacity=status["capacity"].resources(signed=True),
        allocatable=status["allocatable"].resources(signed=True),
        initialized_ms=_true_since_ms(document, "Initialized", start_ms),
        last_pod_event_ms=status["lastPodEventTime"].time_ms(start_ms),
        consolidatable=holds(document.condition("Consolidatable")),
        drifted_ms=drifted_ms,
        drift_reason=drift_reason,
        deleting_ms=metadata["deletionTimestamp"].time_ms(start_ms),
        terminating=holds(document.condition("InstanceTerminating")),
    )


def _true_since_ms(claim: Document, condition_type: str, start_ms: int) -> int | None:
    condition = claim.condition(condition_type)
    return (condition["lastTransitionTime"].time_ms(start_ms) or 0) if holds(condition) else None


def _outdated(claim: Document, original: OriginalSpecs, drift_reason: str) -> str:
    """Drift that happened before the dump. That of requirements and images can be worked out again, and so undone."""
    if _hash_differs(claim, original.pool_document, "karpenter.sh/nodepool-hash"):
        return "NodePoolDrifted"
    if _hash_differs(claim, original.class_document, f"{AWS}/ec2nodeclass-hash"):
        return "NodeClassDrift"
    image = claim["status"]["imageID"].text()
    listed = {ami.id for ami in original.node_class.images}
    if drift_reason == "AMIDrift" and image and listed and image not in listed:
        return ""
    return "" if drift_reason == "RequirementsDrifted" else drift_reason


def _hash_differs(claim: Document, source: Document | None, annotation: str) -> bool:
    if source is None or not (claim.annotation(annotation) and source.annotation(annotation)):
        return False
    comparable = claim.annotation(f"{annotation}-version").value == source.annotation(f"{annotation}-version").value
    return bool(comparable and claim.annotation(annotation).value != source.annotation(annotation).value)


def read_node(document: Document, csi_node: Document | None, start_ms: int) -> Node:
    metadata = document["metadata"]
    spec = document["spec"]
    status = document["status"]
    capacity = status["capacity"].resources(signed=True)
    drivers = list(csi_node["spec"]["drivers"]) if csi_node else []
    counts = {driver["name"].text(): driver["allocatable"]["count"] for driver in drivers}
    return Node(
        name=document.name,
        labels=read_node_labels(metadata["labels"]),
        taints=read_taints(spec["taints"]),
        capacity=capacity,
        allocatable=status["allocatable"].resources(signed=True) if status["allocatable"].given else capacity,
        provider_id=spec["providerID"].text(),
        created_ms=metadata["creationTimestamp"].time_ms(start_ms) or 0,
        ready=holds(document.condition("Ready")) or not (status["conditions"] or metadata["uid"]),
        cordoned=spec["unschedulable"].flag(),
        do_not_disrupt=is_true(document.annotation(DO_NOT_DISRUPT)),
        deleting_ms=metadata["deletionTimestamp"].time_ms(start_ms),
        attach_limits=Resources({name: count.integer() for name, count in counts.items() if count.given}),
        faults=tuple(_faults(document, start_ms)),
    )


def _faults(node: Document, start_ms: int) -> Iterator[Fault]:
    for condition in node["status"]["conditions"]:
        kind, status = str(condition["type"].value), str(condition["status"].value)
        if (kind, status) in TOLERATIONS_MS:
            yield Fault(kind, status, condition["lastTransitionTime"].time_ms(start_ms) or 0)
