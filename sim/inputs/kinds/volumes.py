"""Volumes, their claims and their classes."""

from sim.inputs.documents import Document, is_true
from sim.inputs.fields import Field
from sim.inputs.kinds.selectors import read_node_term
from sim.model.labels import ZONE
from sim.model.selectors import Expression, NodeTerm
from sim.model.volumes import EBS, PersistentVolume, PersistentVolumeClaim, StorageClass

_IN_TREE_EBS = "kubernetes.io/aws-ebs"
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
_CLASS_NAME = "volume.beta.kubernetes.io/storage-class"
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
VOLUME_ANNOTATIONS = (*_DEFAULT_CLASS, _CLASS_NAME, _BIND_COMPLETED)


def read_volume(document: Document) -> PersistentVolume:
    spec, labels = document["spec"], document["metadata"]["labels"]
    zones = labels[ZONE].text(labels["failure-domain.beta.kubernetes.io/zone"].text())
    return PersistentVolume(
        name=document.name,
        terms=tuple(map(read_node_term, spec["nodeAffinity"]["required"]["nodeSelectorTerms"])),
        zones=tuple(filter(None, zones.split("__"))),
        driver=EBS if spec["awsElasticBlockStore"].given else spec["csi"]["driver"].text(),
        local=spec["local"].given or spec["hostPath"].given,
        deleting=bool(document["metadata"]["deletionTimestamp"]),
    )


def storage_class_of(claim: Field) -> str | None:
    name = claim["spec"]["storageClassName"]
    if not name.given:
        name = claim["metadata"]["annotations"][_CLASS_NAME]
    return name.text() if name.given else None


def read_volume_claim(document: Document) -> PersistentVolumeClaim:
    volume = document["spec"]["volumeName"].text()
    # A manifest that names its volume is bound as soon as it is applied.
    completed = document.annotation(_BIND_COMPLETED).given or bool(volume and not document.stored)
    return PersistentVolumeClaim(
        name=document.name,
        volume=volume,
        storage_class=storage_class_of(document),
        bind_completed=completed,
        deleting=bool(document["metadata"]["deletionTimestamp"]),
        lost=document["status"]["phase"].value == "Lost",
    )


def read_storage_class(document: Document) -> StorageClass:
    driver = document["provisioner"].text()
    mode = document["volumeBindingMode"].choice(("Immediate", "WaitForFirstConsumer"), "Immediate")
    return StorageClass(
        name=document.name,
        driver=EBS if driver == _IN_TREE_EBS else driver,
        waits_for_pod=mode == "WaitForFirstConsumer",
        terms=tuple(map(_topology, document["allowedTopologies"])),
        default=any(is_true(document.annotation(name)) for name in _DEFAULT_CLASS),
    )


def _topology(term: Field) -> NodeTerm:
    expressions = term["matchLabelExpressions"]
    return NodeTerm(tuple(Expression(e["key"].required().filled(), "In", e["values"].texts()) for e in expressions))
