"""CapacityBuffers, and the pod templates that they refer to."""

from collections.abc import Mapping

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.kinds.workloads import read_replicas
from sim.inputs.limits import REPLICAS
from sim.model.buffers import CapacityBuffer
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY

_SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet")
_NAME_LABEL = "karpenter.sh/capacity-buffer-name"
_NAMESPACE_LABEL = "karpenter.sh/capacity-buffer-namespace"


def source_of(buffer: Document) -> str:
    """The key of the PodTemplate or workload that a buffer refers to. Empty if it refers to neither."""
    template, scalable = buffer["spec"]["podTemplateRef"], buffer["spec"]["scalableRef"]
    if template.given:
        return f"podtemplate/{buffer.namespace}/{template['name'].required().filled()}"
    if scalable.given:
        kind, name = (scalable[part].required().filled() for part in ("kind", "name"))
        return f"{kind.lower()}/{buffer.namespace}/{name}"
    return ""


def read_buffer(document: Document, documents: Mapping[str, Document], shapes: Shapes) -> CapacityBuffer:
    spec, key = document["spec"], source_of(document)
    _validate(spec)
    source = documents.get(key) if _is_supported(spec["scalableRef"]) else None
    buffer = CapacityBuffer(
        name=document.name,
        source=key,
        template=_virtual_shape(document, source, shapes) if source else None,
        replicas=read_replicas(spec["replicas"]) if spec["replicas"].given else None,
        percentage=spec["percentage"].integer() if spec["percentage"].given else None,
        limits=spec["limits"].resources(),
    )
    if buffer.size(source["spec"]["replicas"].integer(1) if source else 0) > REPLICAS.most:
        raise spec.error(REPLICAS.exceeded)
    return buffer


def _validate(spec: Field) -> None:
    if not spec["podTemplateRef"].given:
        return
    if spec["scalableRef"].given:
        raise spec.error("give podTemplateRef or scalableRef, not both")
    if not spec["replicas"].given and not spec["limits"].given:
        raise spec.error("a buffer with a podTemplateRef needs replicas or limits")
    if spec["percentage"].given:
        spec["percentage"].warn("has no effect without a scalableRef")


def _is_supported(scalable: Field) -> bool:
    return not scalable.given or (scalable["kind"].text() in _SCALABLE and scalable["apiGroup"].text() in ("", "apps"))


def _virtual_shape(buffer: Document, source: Document, shapes: Shapes) -> PodShape:
    """Virtual pods skip admission, so no limit stands in for a request. They do not get the template's labels."""
    template = source["template"] if source.kind == "PodTemplate" else source.pod_template()
    spec = template["spec"]
    spec["containers"].required()
    containers = {group: list(map(_without_limits, spec[group])) for group in ("containers", "initContainers")}
    labels = {_NAME_LABEL: buffer.name.partition("/")[2], _NAMESPACE_LABEL: buffer.namespace}
    written = _without_limits(spec) | containers | {"priority": 0}
    shape = shapes.stored(
        template.holding({"metadata": {"labels": labels}, "spec": written}), buffer.namespace, "", None
    )
    if CPU not in shape.requests and MEMORY not in shape.requests:
        buffer["spec"].warn(f"keeps no CPU or memory: {source.key} has no requests, and limits do not count here")
    if shape.spreads or shape.pod_terms:
        buffer.notes.assumptions.add(
            "a buffer's virtual pods lack their template's labels, as in Karpenter 1.14.0, so its spreads and "
            "anti-affinity do not keep them apart (1.14.1 adds the labels)"
        )
    return shape


def _without_limits(owner: Field) -> dict[str, object]:
    return owner.mapping() | {"resources": {"requests": owner["resources"]["requests"].value}}
