"""The feature gates that the input does not set, but that its objects show to be on."""

from collections.abc import Collection
from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.documents import AUTO_MODE, Document
from sim.inputs.kinds.pools import class_type
from sim.model.labels import NODE_POOL


def with_evident_gates(given: dict[str, Any], documents: Collection[Document], notes: Diagnostics) -> dict[str, Any]:
    """Karpenter's settings as given, with each gate that is evidently on."""
    evidence = {
        "static_capacity": ("StaticCapacity", _sign_of_static_pools(documents)),
        "capacity_buffer": ("CapacityBuffer", _sign_in_status("CapacityBuffer", documents)),
        "node_overlay": ("NodeOverlay", _sign_in_status("NodeOverlay", documents)),
    }
    found = {name: (gate, sign) for name, (gate, sign) in evidence.items() if sign and name not in given}
    for gate, sign in found.values():
        notes.assumptions.add(f"the feature gate {gate} is on, because {sign}")
    return dict.fromkeys(found, True) | given


def _sign_of_static_pools(documents: Collection[Document]) -> str:
    claims = [document for document in documents if document.kind == "NodeClaim"]
    for pool in (one for one in documents if one.kind == "NodePool" and one["spec"]["replicas"].given):
        if class_type(pool)[0] == AUTO_MODE:
            return "EKS Auto Mode supports static pools"
        if pool.stored and any(claim["metadata"]["labels"][NODE_POOL].value == pool.name for claim in claims):
            return f"the static {pool.key} has NodeClaims"
    return ""


def _sign_in_status(kind: str, documents: Collection[Document]) -> str:
    """Only a controller that runs behind the gate writes the conditions of these kinds."""
    read = (one for one in documents if one.kind == kind and one["status"]["conditions"])
    return next((f"{one.key} has a status" for one in read), "")
