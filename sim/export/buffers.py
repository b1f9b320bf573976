"""CapacityBuffers, and the PodTemplates that they refer to."""

from collections.abc import Iterable

from msgspec.structs import replace

from sim.export import fields
from sim.export.fields import Manifest, document, given
from sim.export.shapes import pod_template
from sim.inputs.documents import WORKLOADS
from sim.model.buffers import CapacityBuffer
from sim.model.objects import Object
from sim.model.values import NO_LABELS

_KINDS = {kind.lower(): kind for kind in WORKLOADS}


def buffer_manifest(buffer: CapacityBuffer) -> Manifest:
    kind, name = buffer.source.partition("/")[0], buffer.source.rpartition("/")[2]
    spec = given(
        podTemplateRef=kind == "podtemplate" and {"name": name},
        scalableRef=buffer.follows_workload and {"kind": _KINDS.get(kind, "Unsupported"), "name": name},
        replicas=buffer.replicas,
        percentage=buffer.percentage,
        limits=fields.quantities(buffer.limits),
    )
    return document("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", buffer.name, spec=spec)


def pod_template_manifests(objects: Iterable[Object]) -> list[Manifest]:
    """The PodTemplates, which the model keeps inside the buffers that refer to them."""
    shapes = {
        found.source.partition("/")[2]: replace(found.template, labels=NO_LABELS)
        for found in objects
        if isinstance(found, CapacityBuffer) and found.template and not found.follows_workload
    }
    return [document("v1", "PodTemplate", name, template=pod_template(shape)) for name, shape in shapes.items()]
