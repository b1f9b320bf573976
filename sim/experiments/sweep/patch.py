"""A recommendation as manifests that `karpsim run` and `kubectl apply` both take.

Each replaces the object of its name, so it is the user's whole manifest with the change made. It is not exported
from the model, which drops what does not affect a simulation.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sim.experiments.sweep.variants import SweepInputs
from sim.export.text import as_yaml
from sim.model.plain import Json

_PATCHABLE = re.compile(r"(?i:nodepool|pdb|poddisruptionbudget)s?[./][^:]*:.*")
"""Other kinds hold containers or user data, and a Scenario's settings are no object at all."""
_SERVER_FIELDS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_WRITTEN_BY_TOOLS = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "karpenter.sh/nodepool-hash",
    "karpenter.sh/nodepool-hash-version",
)
_PUBLIC_KEY = re.compile(
    r"(karpenter\.sh|meta\.helm\.sh|argocd\.argoproj\.io|kustomize\.toolkit\.fluxcd\.io)/.*|kubernetes\.io/description"
)
_SECRET_KEY = re.compile(r"token|secret|pass|key|cred|auth|hook", re.IGNORECASE)
_PLAIN_VALUE = re.compile(r"[0-9]{0,5}|True|False|[a-z]{1,15}([-. ][a-z]{1,15})*")


class Patch(NamedTuple):
    """The manifests of the objects that a recommendation changes."""

    text: str
    private: tuple[str, ...] = ()
    """Its annotations that could hold a secret. Applying it without them would delete them, so they stay in it."""
    classless: tuple[str, ...] = ()
    """Its NodePools that name no node class. A simulation assumes one, but the API server refuses such a pool."""

    @property
    def shareable_text(self) -> str | None:
        return None if self.private else self.text


def patch_of(source: SweepInputs, settings: Mapping[str, str]) -> Patch | None:
    """None if the settings change anything but NodePools and PDBs."""
    if not all(map(_PATCHABLE.fullmatch, settings)):
        return None
    manifests = [_applicable(manifest) for manifest in source.changed_manifests(settings)]
    private = dict.fromkeys(key for manifest in manifests for key in _private_annotations(manifest))
    private |= dict.fromkeys(path for path, value in settings.items() if "annotations" in path + value)
    classless = (one["metadata"]["name"] for one in manifests if _lacks_node_class(one))
    return Patch("".join(as_yaml(manifests)), tuple(private), tuple(classless))


def _lacks_node_class(manifest: Json) -> bool:
    node = (manifest["spec"].get("template") or {}).get("spec") or {}
    return manifest["kind"] == "NodePool" and not node.get("nodeClassRef")


def _applicable(manifest: Json) -> Json:
    """Without what the cluster itself wrote, which `kubectl apply` leaves in place."""
    metadata = _without(manifest["metadata"], (*_SERVER_FIELDS, "annotations"))
    if annotations := _without(manifest["metadata"].get("annotations") or {}, _WRITTEN_BY_TOOLS):
        metadata["annotations"] = annotations
    spec = manifest.get("spec") or {}
    if spec.get("disruption") and manifest.get("apiVersion") == "karpenter.sh/v1":
        # The API server fills in consolidateAfter only where all of `disruption` is missing, and else requires it.
        disruption = {"consolidateAfter": "0s"} | spec["disruption"]
        if budgets := disruption.get("budgets"):  # it also refuses a count of nodes that is not text
            disruption["budgets"] = [one | {"nodes": str(one.get("nodes", "10%"))} for one in budgets]
        spec = spec | {"disruption": disruption}
    return _without(manifest, ("status",)) | {"metadata": metadata, "spec": spec}


def _without(mapping: Json, keys: tuple[str, ...]) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def _private_annotations(manifest: Json) -> Iterator[str]:
    for holder in (manifest, manifest["spec"].get("template") or {}):
        for key, value in ((holder.get("metadata") or {}).get("annotations") or {}).items():
            if not _PUBLIC_KEY.fullmatch(key) and (_SECRET_KEY.search(key) or not _PLAIN_VALUE.fullmatch(str(value))):
                yield key
