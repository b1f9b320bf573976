"""The parts of a set of manifests that can go, each with all that depends on it."""

from collections.abc import Collection, Iterator

from sim.experiments.shrink.paths import Path, at, paths, values
from sim.export import Manifest
from sim.inputs.documents import KINDS, WORKLOADS
from sim.model.labels import NODE_POOL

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
    "NodeOverlay": ["spec.requirements.*", "spec.weight", "spec.capacity"],
    "InstanceCatalog": ["spec.instanceTypes.*"],
    **{kind: [*_OF_WORKLOADS, "spec.strategy", "spec.updateStrategy", "spec.minReadySeconds"] for kind in WORKLOADS},
    "CronJob": [f"spec.jobTemplate.{path}" for path in _OF_WORKLOADS],
    "Rollout": [*_OF_WORKLOADS, "spec.strategy.canary.steps.*", "spec.minReadySeconds"],
    "ScaledJob": [f"spec.jobTargetRef.{path.removeprefix('spec.')}" for path in _OF_WORKLOADS],
    "HorizontalPodAutoscaler": ["spec.behavior"],
    "ScaledObject": ["spec.advanced"],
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
        if manifest["kind"] == "Scenario":
            yield from values(manifest, "spec.timeline.*.apply.*")


def removable(manifests: list[Manifest]) -> list[str]:
    """The keys of the objects that can go by themselves. A pod goes with its owner, if that is here."""
    objects = list(objects_in(manifests))
    present = set(map(key_of, objects))
    needed = {key for manifest in objects for key in _needs(manifest)}
    own = (manifest for manifest in objects if not _owners(manifest) & present)
    return list(dict.fromkeys(key for key in map(key_of, own) if key not in needed and not key.startswith("scenario")))


def missing(manifests: list[Manifest]) -> list[str]:
    """The keys of the objects that others name, and that are not here."""
    objects = list(objects_in(manifests))
    return sorted({key for manifest in objects for key in _needs(manifest)} - set(map(key_of, objects)))


def _needs(manifest: Manifest) -> Iterator[str]:
    """What a real cluster would miss, although the simulator has a default for it."""
    if namespace := manifest["metadata"].get("namespace"):
        yield f"namespace/{namespace}"
    yield from (f"ec2nodeclass/{name}" for name in values(manifest, "spec.template.spec.nodeClassRef.name"))
    for template in ("", "spec.template.", "spec.jobTemplate.spec.template.", "spec.jobTargetRef.template."):
        yield from (f"priorityclass/{name}" for name in values(manifest, f"{template}spec.priorityClassName"))


def _owners(manifest: Manifest) -> set[str]:
    """An autoscaler counts as owned by what it scales."""
    owners = [*values(manifest, "metadata.ownerReferences.*"), *values(manifest, "spec.scaleTargetRef")]
    return {f"{owner['kind'].lower()}/{manifest['metadata'].get('namespace')}/{owner['name']}" for owner in owners}


def _rests_on(manifest: Manifest) -> set[str]:
    """The keys of the objects whose removal takes this one too."""
    nodes = [*values(manifest, "spec.nodeName"), *values(manifest, "status.nodeName")]
    keys = _owners(manifest) | {f"node/{name}" for name in nodes}
    pool = manifest["metadata"].get("labels", {}).get(NODE_POOL)
    if pool and manifest["kind"] in ("Node", "NodeClaim"):
        keys.add(f"nodepool/{pool}")
    return keys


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
    """Where the objects are."""
    return [*paths(manifests, "*"), *paths(manifests, "*.spec.timeline.*.apply.*")]


def counts(manifests: list[Manifest]) -> list[Path]:
    """Where the numbers of replicas are."""
    own = ((*place, *path) for place in _places(manifests) for path in paths(at(manifests, place), "spec.replicas"))
    return [*own, *paths(manifests, "*.spec.timeline.*.scale.replicas")]
