"""Pods: those of a dump, and bare manifests."""

from collections.abc import Iterable
from typing import get_args

from sim.inputs.documents import Document, holds
from sim.inputs.edits import merge_patch
from sim.inputs.fields import Field
from sim.inputs.kinds.owners import Owner, OwnerResolver
from sim.inputs.kinds.placement import REQUIRED
from sim.inputs.kinds.shapes import Shapes, ready_delay_ms
from sim.model.pods import Phase, Pod, PodShape
from sim.model.units import MINUTE
from sim.model.workload_kinds import traits_of

_PHASES: tuple[Phase, ...] = get_args(Phase)
_LONGEST_START_MS = 15 * MINUTE
"""A pod that turned Ready later than this was recovering, not starting."""
_ENOUGH_SAMPLES = 2000


def read_pod(document: Document, owners: OwnerResolver, shapes: Shapes, start_ms: int, at_ms: int) -> Pod:
    metadata = document["metadata"]
    spec = document["spec"]
    status = document["status"]
    owner = owners.owner_of(document)
    pinned_to, unpinned = _unpinned(document) if traits_of(owner.kind).per_node else ("", document)
    shape = _shape(document, unpinned, owner, shapes)
    if any(str(condition.get("type")).startswith("PodResize") for condition in status["conditions"].mappings()):
        document.unmodelled("a resize under way (the spec's requests are used)")
    ready = document.condition("Ready")
    is_ready = holds(ready)
    created_ms = metadata["creationTimestamp"].time_ms(start_ms)
    pod = Pod(
        key=document.name,
        shape=shape.id,
        uid=metadata["uid"].text(document.name),
        created_ms=at_ms if created_ms is None else created_ms,
        owner=owner.key,
        volumes=tuple(_claims(document)),
        pinned_to=pinned_to,
        node=spec["nodeName"].filled(),
        phase=status["phase"].choice(_PHASES, "Pending"),
        ready=is_ready if ready else None,
        ready_since_ms=(ready["lastTransitionTime"].time_ms(start_ms) or 0) if is_ready else None,
        started_ms=status["startTime"].time_ms(start_ms),
        deleting_ms=metadata["deletionTimestamp"].time_ms(start_ms),
        unschedulable=document.condition("PodScheduled")["reason"].value == "Unschedulable",
        nominated_to=status["nominatedNodeName"].text(),
    )
    owners.add(document, owner, pod)
    return pod


def _shape(pod: Document, unpinned: Field, owner: Owner, shapes: Shapes) -> PodShape:
    if pod.stored:
        return shapes.stored(unpinned, pod.namespace, owner.kind, owner.selector)
    pod["spec"]["containers"].required()
    return shapes.intern(shapes.admitted(unpinned, pod.namespace, owner.kind, owner.selector))


def _unpinned(pod: Document) -> tuple[str, Field]:
    """The node that a DaemonSet's pod is meant for, and the pod without the affinity that says so."""
    node, kept = "", []
    for term in pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]:
        match term["matchFields"].value:
            case [{"key": "metadata.name", "operator": "In", "values": [str(name)]}]:
                node = name
                if term["matchExpressions"]:
                    kept.append({"matchExpressions": term["matchExpressions"].value})
            case _:
                kept.append(term.value)
    patch = {"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": kept}}}}}
    return node, pod.holding(merge_patch(pod.value, patch)) if node else pod


def _claims(pod: Document) -> Iterable[str]:
    volumes = pod["spec"]["volumes"]
    if not any("persistentVolumeClaim" in volume or "ephemeral" in volume for volume in volumes.mappings()):
        return  # as for most pods, without the cost of a Field for each volume
    for volume in volumes:
        if "persistentVolumeClaim" in volume.mapping():
            yield f"{pod.namespace}/{volume['persistentVolumeClaim']['claimName'].text()}"
        elif "ephemeral" in volume.mapping():
            yield f"{pod.name}-{volume['name'].text()}"


def start_up_times_ms(pods: list[Document]) -> list[int]:
    """From bound to Ready, less the probe's delay, which the simulation adds.

    DaemonSets' pods are left out, since their time includes their node's boot.
    """
    samples = []
    for pod in pods[:: len(pods) // _ENOUGH_SAMPLES + 1]:
        bound, ready = pod.condition("PodScheduled"), pod.condition("Ready")
        if all(holds(c) and c["lastTransitionTime"] for c in (bound, ready)) and pod.controller[0] != "DaemonSet":
            took_ms = ready["lastTransitionTime"].epoch_ms() - bound["lastTransitionTime"].epoch_ms()
            if 0 <= took_ms <= _LONGEST_START_MS:
                samples.append(max(0, took_ms - ready_delay_ms(pod["spec"])))
    return samples
