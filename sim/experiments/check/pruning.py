"""Which objects of the base a change deletes by lacking them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.timeline import AnyObject

Prune = Literal["nothing", "pools", "all"]

_NEVER_PRUNED = ("scenario", "instancecatalog", "node", "nodeclaim", "csinode")
_BUILT_IN = ("priorityclass/system-cluster-critical", "priorityclass/system-node-critical")
SHAPE_OTHERS = ("hpa", "scaledobject", "limitrange", "priorityclass", "runtimeclass", "podtemplate")
"""The model has no objects of these kinds, but reads them into the workloads and buffers that they bear on."""


def kind_of(key: str) -> str:
    return key.partition("/")[0]


def is_dumped(manifest: Json) -> bool:
    return bool(manifest.get("status") or (manifest.get("metadata") or {}).get("uid"))


def deleted_and_kept(base: Mapping[str, Json], change: Mapping[str, Json], prune: Prune) -> tuple[list[str], list[str]]:
    """The keys that the change lacks: those that are deleted, and those of manifests that stay all the same.

    A change that is only the edited files lacks nearly everything, so there only the kinds that it holds are listed.
    """
    kinds = set(map(kind_of, change))
    prunable = (key for key in base if kind_of(key) not in _NEVER_PRUNED and key not in _BUILT_IN)
    lacking = [key for key in prunable if key not in change and not _has_owner(base[key])]
    pruned = {"nothing": set(), "pools": {"nodepool"}, "all": kinds}[prune]
    is_whole = prune == "all" or any(base.get(key) == manifest for key, manifest in change.items())
    kept = [key for key in lacking if kind_of(key) not in pruned and not is_dumped(base[key])]
    deleted = [key for key in lacking if kind_of(key) in pruned]
    return deleted, [key for key in kept if is_whole or kind_of(key) in kinds]


def shaping_others(keys: Iterable[str]) -> list[str]:
    return [key for key in keys if kind_of(key) in SHAPE_OTHERS]


def _has_owner(manifest: Json) -> bool:
    """Such an object, as a CronJob's Job is, was made by a controller and is in no repository."""
    return bool((manifest.get("metadata") or {}).get("ownerReferences"))


def model_keys(keys: Iterable[str]) -> set[str]:
    """The model keeps a NodeClass of EKS Auto Mode as an EC2NodeClass."""
    return {f"ec2{key}" if kind_of(key) == "nodeclass" else key for key in keys}


def after_deleting(keys: Collection[str], found: AnyObject) -> AnyObject:
    """A NodePool whose node class is deleted is no longer Ready."""
    is_orphan = isinstance(found, NodePool) and f"ec2nodeclass/{found.node_class}" in keys
    return replace(found, class_missing=True) if is_orphan else found
