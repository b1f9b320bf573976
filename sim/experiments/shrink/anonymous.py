"""Replaces all text that is not known to be public, in the same way wherever it appears."""

from collections import Counter
from typing import Any

from sim.cloud.aws.zones import ZONE_ID
from sim.cloud.errors import CAPACITY_ERRORS
from sim.experiments.shrink.parts import objects_in
from sim.experiments.shrink.paths import values
from sim.experiments.shrink.public import is_amount_or_time, is_public_key, is_public_name, is_public_value
from sim.export import Manifest
from sim.inputs.documents import WORKLOADS
from sim.model import labels
from sim.model.workload_kinds import traits_of

_OWNERS = (*WORKLOADS, "Node")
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
    "resource",
    "provisioner",
)
_NAMES = (
    *("name", "namespace", "namespaces", "node", "nodeName", "nominatedNodeName", "nodePool", "nodePools"),
    *("claimName", "volumeName", "volumeHandle", "storageClassName", "providerID", "uid", "id", "imageID"),
)
_LABEL_VALUES = {
    **dict.fromkeys(("zone", "zones", "availabilityZone"), labels.ZONE),
    "zoneID": ZONE_ID,
    "instanceType": labels.INSTANCE_TYPE,
    "capacityType": labels.CAPACITY_TYPE,
}
"""Fields that hold the value of a node's label."""
_PUBLIC_WORDS = (
    *("interfaceType", "nestedVirtualization", "reservationType", "price", "priceAdjustment", "strategy"),
    *("metricType", "selectPolicy", "multipleScalersCalculation", "scopeName"),
    *("apiVersion", "kind", "type", "status", "phase", "operator", "effect", "protocol", "reasons", "amiFamily"),
    *("consolidationPolicy", "schedule", "timeZone", "concurrencyPolicy", "podManagementPolicy", "restartPolicy"),
    *("whenUnsatisfiable", "nodeAffinityPolicy", "nodeTaintsPolicy", "preemptionPolicy", "instanceStorePolicy"),
    *("unhealthyPodEvictionPolicy", "volumeBindingMode", "accessModes", "condition"),
)
"""Fields whose text is a schedule, or one of a few fixed words."""
_PUBLIC_SECTIONS = (
    *("karpenter", "kubeScheduler", "timing", "engine", "role", "image", "clusterIP", "local", "podFailurePolicy"),
    *("amiSelectorTerms", "subnetSelectorTerms", "securityGroupSelectorTerms", "schedulingGates", "resourceClaims"),
)
"""Fields that hold only karpsim's settings, or placeholders that it wrote."""


def anonymized(manifests: list[Manifest]) -> list[Manifest]:
    """Images, commands and the like are already gone, as the model never held them."""
    masks = _Masks(list(objects_in(manifests)))
    return [masks.of(manifest, "") for manifest in manifests]


def _naming_order(found: Manifest) -> tuple[bool, bool, str]:
    """Pools come first and keep their order, as Karpenter tries them by name. Then come the kinds with a stem."""
    return found["kind"] != "NodePool", found["kind"] not in _STEMS, found["metadata"].get("name", "")


class _Masks:
    """The replacement for each name and key. One is made up when the original is first met."""

    def __init__(self, objects: list[Manifest]) -> None:
        self._names: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._addresses = {"0.0.0.0": "0.0.0.0"}
        self._used: Counter[str] = Counter()
        for found in sorted(objects, key=_naming_order):
            if traits_of(found["kind"]).stable_names:
                self._name_members(found)
            self._name(found["metadata"].get("name", ""), _STEMS.get(found["kind"], found["kind"].lower()))

    def _name_members(self, stateful: Manifest) -> None:
        """A StatefulSet's pods and volume claims are found by their names, which must therefore follow its new name."""
        own = stateful["metadata"]["name"]
        volumes = values(stateful, "spec.volumeClaimTemplates.*.metadata.name")
        for ordinal in range(stateful["spec"].get("replicas", 1) + 1):
            pod = self._names.setdefault(f"{own}-{ordinal}", f"{self._name(own, 'app')}-{ordinal}")
            self._names |= {f"{volume}-{own}-{ordinal}": f"{self._name(volume)}-{pod}" for volume in volumes}

    def _name(self, name: str, stem: str = "name") -> str:
        if name not in self._names and not is_public_name(name):
            self._used[stem] += 1
            self._names[name] = f"{stem}-{self._used[stem]:02}"
        return self._names.get(name, name)

    def _key(self, key: str) -> str:
        if not key or is_public_key(key):
            return key
        return self._keys.setdefault(key, f"example.com/key-{len(self._keys) + 1:02}")

    def _value(self, key: str, value: str) -> str:
        """A volume's label joins several zones with two underscores."""
        return "__".join(part if is_public_value(key, part) else self._name(part) for part in value.split("__"))

    def of(self, value: Any, field: str) -> Any:
        """`field` is the name under which the value, or its list, is held."""
        if field in _PUBLIC_SECTIONS:
            return value
        if isinstance(value, list):
            return [self.of(item, field) for item in value]
        if isinstance(value, dict):
            return self._mapping(value, field)
        if not isinstance(value, str) or field in _PUBLIC_WORDS:
            return value
        if field == "target":
            kind, *names = value.split("/")
            return "/".join([kind, *map(self._name, names)])
        if field in _KEYS:
            return self._key(value)
        if field in _LABEL_VALUES:
            return self._value(_LABEL_VALUES[field], value)
        if field == "hostIP":
            return self._addresses.setdefault(value, f"192.0.2.{len(self._addresses)}")
        return value if field not in _NAMES and is_amount_or_time(value) else self._name(value)

    def _mapping(self, mapping: Manifest, field: str) -> Manifest:
        if "key" in mapping and ("effect" in mapping or "operator" in mapping or "values" in mapping):
            return self._rule(mapping)
        if field == "nodeClassRef":
            is_public = is_public_key(f"{mapping['group']}/{mapping['kind'].lower()}")
            kind = mapping if is_public else {"group": "example.com", "kind": "NodeClass"}
            return kind | {"name": self._name(mapping["name"], "class")}
        if field == "metrics" and "type" not in mapping:
            return {self._name(name, "metric"): amount for name, amount in mapping.items()}
        if field == "hard":
            parts = ((*name.partition("."), amount) for name, amount in mapping.items())
            return {part + dot + self._key(name): amount for part, dot, name, amount in parts}
        if field == "metadata" and "timezone" in mapping:
            return mapping  # a cron trigger
        if field in _AMOUNTS:
            return {self._key(name): amount for name, amount in mapping.items()}
        if field in _LABEL_MAPS and all(isinstance(value, str) for value in mapping.values()):
            return {self._key(key): self._value(key, value) for key, value in mapping.items()}
        return {name: self._entry(field, name, value) for name, value in mapping.items()}

    def _entry(self, field: str, name: str, value: Any) -> Any:
        if name == "name" and field == "resource":
            return value  # an autoscaler's cpu or memory
        if name == "name" and field == "drivers":
            return self._key(value)
        if name == "name" and field == "instanceTypes":
            return self._value(labels.INSTANCE_TYPE, value)
        if name == "name" and field in ("containers", "initContainers"):
            return value  # karpsim made it up
        if (name == "error" and value in CAPACITY_ERRORS) or name == "ec2":
            return value  # EC2's own words
        if name == "kind" and field == "ownerReferences" and value not in _OWNERS:
            return self._name(value, "Kind")
        return self.of(value, name)

    def _rule(self, rule: Manifest) -> Manifest:
        """Masks a requirement, a selector's expression, a taint or a toleration."""
        key, masked = rule["key"], dict(rule)
        if "value" in rule:
            masked["value"] = self._name(rule["value"])
        if "values" in rule:
            masked["values"] = [self._value(key, value) for value in rule["values"]]
        return masked | {"key": self._key(key)}
