"""Tells the objects that karpsim models from unrelated ones, and refuses those that are a mistake for one."""

import difflib
import functools
import unicodedata
from collections.abc import Iterable

from sim.inputs.diagnostics import suggestion
from sim.inputs.documents import KINDS, WORKLOADS
from sim.inputs.fields import Field

GROUPS = frozenset(group for kind in KINDS.values() for group in kind.groups)
RELEASE_KINDS = {"HelmRelease": "helm.toolkit.fluxcd.io", "Application": "argoproj.io", "ApplicationSet": "argoproj.io"}
"""The kinds that may install Karpenter's chart, each with its API group."""

_OTHER_PODS = "the pods that other controllers would create"
_DRA = "dynamic resource allocation"
_UNMODELLED_KINDS = {
    **dict.fromkeys(("ResourceClaim", "ResourceClaimTemplate", "ResourceSlice", "DeviceClass"), _DRA),
    "VerticalPodAutoscaler": "vertical autoscaling",
    **dict.fromkeys(("ReplicationController", "SparkApplication", "Workflow", "RayCluster"), _OTHER_PODS),
    **dict.fromkeys(("Prometheus", "Alertmanager"), _OTHER_PODS),
    **dict.fromkeys(WORKLOADS, _OTHER_PODS),  # in another project's group, such as Volcano's Job
}
_OBJECT_KEYS = frozenset({"apiVersion", "metadata", "spec"})
_NEAR = 0.8
"""How alike two names must be. No two real kinds of one API group come this close."""


def has_kind(value: Field) -> bool:
    """A chart's value such as `kind: DaemonSet`, or another tool's `kind: service`, does not make a file an object."""
    if not isinstance(value.value, dict) or not (kind := value.value.get("kind")):
        return False
    return not _OBJECT_KEYS.isdisjoint(value.value) or (_is_capitalised(kind) and kind not in WORKLOADS)


def _is_capitalised(kind: object) -> bool:
    return isinstance(kind, str) and kind[0].isupper()


def refuse_lost_kind(value: Field) -> None:
    """Raises for a value with no kind that is otherwise shaped like a Kubernetes object."""
    keys = value.value.keys() if isinstance(value.value, dict) else set()
    if len(_OBJECT_KEYS & keys) > 1 or {"apiVersion", "items"} <= keys:
        raise value["kind"].error("is required: add it, or remove the `---` that cuts this object in two")


def is_modelled(value: Field) -> bool:
    """Whether an object is of a kind that karpsim models. Raises if it was evidently meant to be."""
    kind, version = value["kind"].text(), value["apiVersion"].text()
    group = version.rpartition("/")[0]
    if kind not in KINDS:
        _refuse_misspelt_kind(value["kind"], group)
        return False
    groups = KINDS[kind].groups
    if group in groups or not version:
        return True
    if (
        not _is_third_party(group)
        or _nearest(group, groups)
        or (group.startswith("karpenter.") and kind != "NodeClass")
    ):
        right = f"{groups[0]}/v1".removeprefix("/")
        raise value["apiVersion"].error(f"is the wrong API group for a {kind}; did you mean {right}?")
    return False


def report_skipped(value: Field) -> None:
    kind = value["kind"].text()
    if kind in _UNMODELLED_KINDS:
        names = [value["metadata"][part].text() for part in ("namespace", "name")]
        value.notes.unmodelled.add(_UNMODELLED_KINDS[kind], "/".join(filter(None, [kind.lower(), *names])))
    else:
        value.notes.warnings.add("skipped kinds that karpsim does not read", kind)


def _refuse_misspelt_kind(field: Field, group: str) -> None:
    kind = field.filled() if group in GROUPS else field.text()
    if meant := meant_kind(kind, group):
        raise field.error(f"unknown kind; did you mean {meant}?")
    if group == "karpsim":
        raise field.error(f"unknown kind{suggestion(kind, KINDS)}")


@functools.lru_cache(maxsize=4096)
def meant_kind(kind: str, group: str) -> str | None:
    """The kind that karpsim reads and that this one is a near miss of, if there is one."""
    candidates = {
        word: name
        for name, known in KINDS.items()
        if group in known.groups or "." not in group or kind.lower() == name.lower()
        for word in (name.lower(), *known.words)
    }
    candidates |= {
        name.lower(): name for name, own in RELEASE_KINDS.items() if own == group and kind not in RELEASE_KINDS
    }
    word = _nearest(unicodedata.normalize("NFKC", kind).lower(), candidates)
    return candidates[word] if word and not kind.endswith("List") else None


def _is_third_party(group: str) -> bool:
    """Other projects reuse names such as Service, Job and NodePool, each in a domain of its own."""
    is_built_in = group.endswith(".k8s.io") and group.count(".") == 2 and not group.startswith("metrics.")
    return "." in group and group not in GROUPS and not is_built_in


def _nearest(name: str, known: Iterable[str]) -> str | None:
    """Swapped letters count as near too, which matters for a name as short as Job."""
    known = list(known)
    near = difflib.get_close_matches(name[:200], known, n=1, cutoff=_NEAR)
    return next(iter(near or [other for other in known if sorted(other) == sorted(name)]), None)
