"""The parts of a set of manifests that can go, each with all that depends on it."""

import copy
from collections.abc import Collection, Iterator
from typing import Any

from sim.analysis.manifests import Manifest
from sim.inputs.documents import KINDS, WORKLOADS
from sim.model.labels import NODE_POOL

Path = tuple[str | int, ...]

_OF_PODS = """
    metadata.annotations spec.nodeSelector spec.nodeSelector.* spec.affinity spec.affinity.* spec.affinity.*.*
    spec.topologySpreadConstraints spec.topologySpreadConstraints.* spec.tolerations spec.tolerations.* spec.volumes
    spec.terminationGracePeriodSeconds spec.initContainers spec.containers.*.ports spec.containers.*.readinessProbe
"""
_OF_POOLS = """
    weight limits limits.* disruption disruption.budgets disruption.budgets.* template.metadata
    template.metadata.labels.* template.spec.requirements.* template.spec.taints template.spec.startupTaints
    template.spec.expireAfter template.spec.terminationGracePeriod
"""
_OF_WORKLOADS = [f"spec.template.{path}" for path in _OF_PODS.split()]
_OPTIONAL = {
    "Scenario": ["spec.*", "spec.timeline.*", "spec.karpenter.*", "spec.cloud.*", "spec.timing.*"],
    "NodePool": [f"spec.{path}" for path in _OF_POOLS.split()],
    "EC2NodeClass": ["status", "spec.kubelet", "spec.blockDeviceMappings", "spec.instanceStorePolicy"],
    "InstanceCatalog": ["spec.instanceTypes.*"],
    **{kind: [*_OF_WORKLOADS, "spec.strategy", "spec.updateStrategy", "spec.minReadySeconds"] for kind in WORKLOADS},
    "CronJob": [f"spec.jobTemplate.{path}" for path in _OF_WORKLOADS],
}
"""The fields without which the API server still accepts an object."""
PATTERNS = list(dict.fromkeys(pattern for some in _OPTIONAL.values() for pattern in some))


def key_of(manifest: Manifest) -> str:
    metadata = manifest["metadata"]
    return "/".join(filter(None, [KINDS[manifest["kind"]].words[0], metadata.get("namespace"), metadata.get("name")]))


def objects_in(manifests: list[Manifest]) -> Iterator[Manifest]:
    """Those that the timeline applies too."""
    for manifest in manifests:
        yield manifest
        for entry in manifest["spec"].get("timeline", ()) if manifest["kind"] == "Scenario" else ():
            yield from entry.get("apply", ())


def removable(manifests: list[Manifest]) -> list[str]:
    """The keys of the objects that can go by themselves. A pod goes with its owner, if that is here."""
    objects = list(objects_in(manifests))
    present, needed = set(map(key_of, objects)), {key for manifest in objects for key in _needs(manifest)}
    own = (manifest for manifest in objects if not _owner(manifest) & present)
    return list(dict.fromkeys(key for key in map(key_of, own) if key not in needed and not key.startswith("scenario")))


def missing(manifests: list[Manifest]) -> list[str]:
    """The keys of the objects that others name, and that are not here."""
    objects = list(objects_in(manifests))
    return sorted({key for manifest in objects for key in _needs(manifest)} - set(map(key_of, objects)))


def _needs(manifest: Manifest) -> Iterator[str]:
    """What a real cluster would miss, although the simulator has a default for it."""
    if namespace := manifest["metadata"].get("namespace"):
        yield f"namespace/{namespace}"
    for path in paths(manifest, "spec.template.spec.nodeClassRef.name"):
        yield f"ec2nodeclass/{at(manifest, path)}"
    for template in ("", "spec.template.", "spec.jobTemplate.spec.template."):
        yield from (f"priorityclass/{at(manifest, p)}" for p in paths(manifest, f"{template}spec.priorityClassName"))


def _owner(manifest: Manifest) -> set[str]:
    metadata, scaled = manifest["metadata"], manifest.get("spec", {}).get("scaleTargetRef")
    owners = [*metadata.get("ownerReferences", ()), *([scaled] if scaled else ())]
    return {f"{owner['kind'].lower()}/{metadata.get('namespace')}/{owner['name']}" for owner in owners}


def _rests_on(manifest: Manifest) -> set[str]:
    names = (manifest.get(part, {}).get("nodeName") for part in ("spec", "status"))
    pool = manifest["kind"] in ("Node", "NodeClaim") and manifest["metadata"].get("labels", {}).get(NODE_POOL)
    return _owner(manifest) | {f"node/{name}" for name in names if name} | ({f"nodepool/{pool}"} if pool else set())


def without_objects(manifests: list[Manifest], keys: Collection[str]) -> list[Manifest]:
    gone = set(keys)
    while more := {key_of(one) for one in manifests if _rests_on(one) & gone} - gone:
        gone |= more
    return [
        _without_entries(one, gone) if one["kind"] == "Scenario" else one
        for one in manifests
        if key_of(one) not in gone
    ]


def _without_entries(scenario: Manifest, gone: set[str]) -> Manifest:
    kept = [entry for entry in scenario["spec"].get("timeline", ()) if not _mentioned(entry) & gone]
    others = {name: value for name, value in scenario["spec"].items() if name != "timeline"}
    return scenario | {"spec": others | ({"timeline": kept} if kept else {})}


def _mentioned(entry: Manifest) -> set[str]:
    action = next(value for name, value in entry.items() if name != "at")
    if isinstance(action, list):
        return set(map(key_of, action))
    return {action.get("target", ""), f"nodepool/{action.get('nodePool')}", f"node/{action.get('node')}"}


def optional_fields(manifests: list[Manifest], pattern: str) -> list[Path]:
    return [
        (*place, *path)
        for place in _places(manifests)
        if pattern in _OPTIONAL.get(at(manifests, place)["kind"], ())
        for path in paths(at(manifests, place), pattern)
    ]


def _places(manifests: list[Manifest]) -> list[Path]:
    return [*paths(manifests, "*"), *paths(manifests, "*.spec.timeline.*.apply.*")]


def counts(manifests: list[Manifest]) -> list[Path]:
    """Of the numbers of replicas."""
    own = ((*place, *path) for place in _places(manifests) for path in paths(at(manifests, place), "spec.replicas"))
    return [*own, *paths(manifests, "*.spec.timeline.*.scale.replicas")]


def paths(value: Any, pattern: str) -> Iterator[Path]:
    """Those that exist and match a dotted pattern, in which * is any key or index."""
    name, _, rest = pattern.partition(".")
    steps = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    for step in steps if name == "*" else [name] if name in steps else ():
        yield from ((step, *path) for path in paths(value[step], rest)) if rest else [(step,)]


def at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def without_fields(manifests: list[Manifest], unwanted: Collection[Path]) -> list[Manifest]:
    left = copy.deepcopy(manifests)
    for path in sorted(unwanted, reverse=True):
        del at(left, path[:-1])[path[-1]]
    return left


def with_value(manifests: list[Manifest], path: Path, value: object) -> list[Manifest]:
    changed = copy.deepcopy(manifests)
    at(changed, path[:-1])[path[-1]] = value
    return changed
