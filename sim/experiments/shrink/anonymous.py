"""Replacing every name and label that a user chose, the same way wherever it appears."""

import re
from collections import Counter
from typing import Any

from sim.experiments.shrink.parts import objects_in
from sim.experiments.shrink.paths import values
from sim.export import Manifest
from sim.inputs.documents import WORKLOADS
from sim.model import labels

_CLASS_LABEL = "karpenter.k8s.aws/ec2nodeclass"
_PUBLIC_KEY = re.compile(
    r"(karpenter\.sh|karpenter\.k8s\.aws|node\.kubernetes\.io|topology\.k8s\.aws|nvidia\.com|karpsim)/.*"
    r"|(aws\.amazon\.com/neuron|vpc\.amazonaws\.com/(efa|pod-eni)|amd\.com/gpu|(ebs|efs)\.csi\.aws\.com)"
    r"|cpu|memory|pods|nodes|storage|ephemeral-storage|hugepages-.*|pod-template-hash|controller-revision-hash"
)
_KEYS_OF_NAMES = (labels.NODE_POOL, labels.HOSTNAME, _CLASS_LABEL, "metadata.name", "kubernetes.io/metadata.name")
"""Public keys whose values are not."""
_PUBLIC_NAME = re.compile(
    r"|default|kube-system|true|false|-?[0-9]{1,6}|system-(node|cluster)-critical|priority-(minus-)?[0-9]+(-never-preempts)?"
)
_STEMS = {"NodePool": "pool", "EC2NodeClass": "class", **dict.fromkeys(WORKLOADS, "app")}

# The fields of a manifest, by what they hold.
_LABEL_MAPS = ("labels", "matchLabels", "nodeSelector", "selector", "add")
_AMOUNTS = ("requests", "limits", "capacity", "allocatable", "overhead", "kubeReserved", "systemReserved")
_KEYS = (
    "topologyKey",
    "matchLabelKeys",
    "mismatchLabelKeys",
    "wellKnownLabels",
    "reservationLabel",
    "remove",
    "driver",
    "provisioner",
)
_NAMES = (
    *("name", "namespace", "namespaces", "node", "nodeName", "nominatedNodeName", "nodePool", "nodePools"),
    *("claimName", "volumeName", "volumeHandle", "storageClassName", "providerID", "uid", "id"),
)
_MADE_UP_NAMES = (
    "containers",
    "initContainers",
    "instanceTypes",
    "schedulingGates",
    "amiSelectorTerms",
    "resourceClaims",
)
"""Lists whose items have names that no user chose, and that therefore stay."""


def anonymized(manifests: list[Manifest]) -> list[Manifest]:
    """Images, commands and the like are already gone, as the model never held them."""
    masks = _Masks(list(objects_in(manifests)))
    return [masks.of(manifest, "") for manifest in manifests]


def _naming_order(found: Manifest) -> tuple[bool, bool, str]:
    """Pools come first and keep their order, as Karpenter tries them by name. Then come the kinds with a stem."""
    return found["kind"] != "NodePool", found["kind"] not in _STEMS, found["metadata"].get("name", "")


class _Masks:
    def __init__(self, objects: list[Manifest]) -> None:
        self._names: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._used: Counter[str] = Counter()
        for found in sorted(objects, key=_naming_order):
            if found["kind"] == "StatefulSet":
                self._name_members(found)
            self._name(found["metadata"].get("name", ""), _STEMS.get(found["kind"], found["kind"].lower()))

    def _name_members(self, stateful: Manifest) -> None:
        """Its pods and volume claims are found by their names."""
        own = stateful["metadata"]["name"]
        volumes = values(stateful, "spec.volumeClaimTemplates.*.metadata.name")
        for ordinal in range(stateful["spec"].get("replicas", 1) + 1):
            pod = self._names.setdefault(f"{own}-{ordinal}", f"{self._name(own, 'app')}-{ordinal}")
            self._names |= {f"{volume}-{own}-{ordinal}": f"{self._name(volume)}-{pod}" for volume in volumes}

    def _name(self, name: str, stem: str = "name") -> str:
        if name not in self._names and not _PUBLIC_NAME.fullmatch(name):
            self._used[stem] += 1
            self._names[name] = f"{stem}-{self._used[stem]:02}"
        return self._names.get(name, name)

    def _key(self, key: str) -> str:
        if not key or _PUBLIC_KEY.fullmatch(key) or key in (*labels.WELL_KNOWN, *labels.ALIASES, *_KEYS_OF_NAMES):
            return key
        return self._keys.setdefault(key, f"example.com/key-{len(self._keys) + 1:02}")

    def _value(self, key: str, value: str) -> str:
        """A label's value stays only under a public key whose values no user chooses."""
        is_public_key = bool(key) and self._key(key) == key
        holds_names = key in _KEYS_OF_NAMES or key.endswith("reservation-id") or key.startswith("nvidia.com/")
        return value if is_public_key and not holds_names else self._name(value)

    def of(self, value: Any, field: str) -> Any:
        """`field`: the name under which the value, or its list, is held."""
        if isinstance(value, list):
            return [self.of(item, field) for item in value]
        if isinstance(value, dict):
            return self._mapping(value, field)
        if not isinstance(value, str):
            return value
        if field == "target":
            kind, *names = value.split("/")
            return "/".join([kind, *map(self._name, names)])
        if field in _KEYS:
            return self._key(value)
        return self._name(value) if field in _NAMES else value

    def _mapping(self, mapping: Manifest, field: str) -> Manifest:
        if "key" in mapping and ("effect" in mapping or "operator" in mapping or "values" in mapping):
            return self._rule(mapping)
        if field in _AMOUNTS:
            return {self._key(name): amount for name, amount in mapping.items()}
        if field in _LABEL_MAPS and all(isinstance(value, str) for value in mapping.values()):
            return {self._key(key): self._value(key, value) for key, value in mapping.items()}
        return {name: self._entry(field, name, value) for name, value in mapping.items()}

    def _entry(self, field: str, name: str, value: Any) -> Any:
        if name == "name" and field == "drivers":
            return self._key(value)
        if name == "name" and field in _MADE_UP_NAMES:
            return value
        return self.of(value, name)

    def _rule(self, rule: Manifest) -> Manifest:
        """A requirement, a selector's expression, a taint or a toleration."""
        key, masked = rule["key"], dict(rule)
        if "value" in rule:
            masked["value"] = self._name(rule["value"])
        if "values" in rule:
            masked["values"] = [self._value(key, value) for value in rule["values"]]
        return masked | {"key": self._key(key)}
