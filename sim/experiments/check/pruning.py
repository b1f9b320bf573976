"""Which objects of the base a change deletes by lacking them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.timeline import AnyObject

Prune = Literal["nothing", "pools", "all"]

_NEVER_PRUNED = ("scenario", "instancecatalog", "node", "nodeclaim", "csinode")


def kind_of(key: str) -> str:
    return key.partition("/")[0]


def is_dumped(manifest: Json) -> bool:
    return bool(manifest.get("status") or (manifest.get("metadata") or {}).get("uid"))


def deleted_and_kept(base: Mapping[str, Json], change: Collection[str], prune: Prune) -> tuple[list[str], list[str]]:
    """The keys that the change lacks: those that are deleted, and those of manifests that stay all the same."""
    kinds = set(map(kind_of, change)).difference(_NEVER_PRUNED)
    lacking = [key for key in base if key not in change and not _has_owner(base[key])]
    pruned = {"nothing": set(), "pools": {"nodepool"}, "all": kinds}[prune]
    deleted = [key for key in lacking if kind_of(key) in pruned]
    return deleted, [key for key in lacking if kind_of(key) in kinds - pruned and not is_dumped(base[key])]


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
