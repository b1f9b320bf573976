"""Refuses input whose cluster depends on Terraform or on Flux's patches, neither of which karpsim applies."""

import re

from sim.inputs.fields import Field
from sim.inputs.files.sources import Source
from sim.inputs.inventory import Inventory
from sim.inputs.parsing import declared_kinds

_KINDS = {b"sh": "NodePool", b"k8s.aws": "EC2NodeClass"}
_API_VERSION = re.compile(rb"""^[ \t]*"?apiVersion"? *[:=] *"?karpenter\.(sh|k8s\.aws)/""", re.MULTILINE)
"""It tells an object better than `kind` does, which a pool's reference to its class has too."""
_PLAIN_NAME = re.compile(r"[\w.-]+")


def check_terraform(file: Source, inventory: Inventory) -> None:
    """A default must not stand in for a pool or a node class that Terraform creates."""
    for match in _API_VERSION.finditer(file.data):
        kind = _KINDS[match[1]]
        if not inventory.of(kind):
            advice = f"add what it creates, as from `kubectl get {kind.lower()} -o yaml`"
            cause = f"the only {kind} is in Terraform, which karpsim does not read: {advice}"
            raise file.error(cause, file.line_at(match.start(1)))
        file.notes.warnings.add(f"left out each {kind} that Terraform creates, in", file.name)


def check_flux_kustomization(kustomization: Field, inventory: Inventory) -> None:
    """Raises if one of its patches could change an object of the input."""
    for patch in kustomization["spec"]["patches"]:
        target = patch["target"]
        kinds = {target["kind"].text()} if target else declared_kinds(patch["patch"].text().encode())
        name = target["name"].text()
        for document in inventory.current.values():
            is_named = document["metadata"]["name"].value == name or not _PLAIN_NAME.fullmatch(name)  # or a pattern
            if document.kind in kinds and is_named:
                advice = "pipe in `flux build kustomization`, or name the manifests without this file"
                raise patch.error(f"may change {document.key}, but karpsim does not apply Flux's patches: {advice}")
    warning = "the path, patches and variables of a Flux Kustomization are not applied (pipe in `flux build` for that)"
    kustomization.notes.warnings.add(warning, kustomization.origin.source.name)
