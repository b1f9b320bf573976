"""Karpenter's own settings and version, from its Deployment or its Helm values."""

import re
from typing import NamedTuple

from sim.inputs.documents import Document, is_true
from sim.inputs.fields import Field
from sim.inputs.files.placeholders import unfilled
from sim.inputs.files.yaml_values import scalar
from sim.inputs.releases import VERSION
from sim.inputs.settings import Settings, is_setting


class _Option(NamedTuple):
    path: str
    """Of the Scenario's setting."""
    variable: str
    helm_name: str


_OPTIONS = (
    _Option("karpenter.batchIdleDuration", "BATCH_IDLE_DURATION", "batchIdleDuration"),
    _Option("karpenter.batchMaxDuration", "BATCH_MAX_DURATION", "batchMaxDuration"),
    _Option("karpenter.preferencePolicy", "PREFERENCE_POLICY", "preferencePolicy"),
    _Option("karpenter.minValuesPolicy", "MIN_VALUES_POLICY", "minValuesPolicy"),
    _Option("cloud.vmMemoryOverhead", "VM_MEMORY_OVERHEAD_PERCENT", "vmMemoryOverheadPercent"),
    _Option("cloud.reservedENIs", "RESERVED_ENIS", "reservedENIs"),
)
_HELM_SIGNS = frozenset({"clusterName", "interruptionQueue", "featureGates", *(o.helm_name for o in _OPTIONS)})
_IMAGE = re.compile(r"(?:^|/)karpenter(?:/controller)?(?::([^@/]+))?(?:@.*)?$")


def helm_values(value: Field) -> Field | None:
    """The values of Karpenter's chart, alone or as a dependency of another, if that is what this is."""
    if not isinstance(value.value, dict):
        return None
    values = value["karpenter"] if isinstance(value.value.get("karpenter"), dict) else value
    settings = values["settings"].value
    return values if isinstance(settings, dict) and _HELM_SIGNS & settings.keys() else None


def read_helm_values(values: Field, settings: Settings) -> None:
    _put_version(settings, values["controller"]["image"]["tag"])
    for option in _OPTIONS:
        _put(settings, option.path, values["settings"][option.helm_name])
    for gate, field in values["settings"]["featureGates"].entries():
        _put_gate(settings, gate, field)
    _read_environment(values["controller"]["env"], settings)


def controller_container(deployment: Document) -> Field | None:
    """The container that runs Karpenter, if this Deployment is Karpenter's."""
    labelled = deployment["metadata"]["labels"]["app.kubernetes.io/name"].value == "karpenter"
    for container in deployment.pod_template()["spec"]["containers"]:
        if _IMAGE.search(str(container["image"].value)) or (labelled and container["name"].value == "controller"):
            return container
    return None


def read_controller(deployment: Document, container: Field, settings: Settings) -> None:
    _put_version(settings, deployment["metadata"]["labels"]["app.kubernetes.io/version"])
    if image := _IMAGE.search(str(container["image"].value)):
        _put_version(settings, container["image"].holding(image[1]))
    _read_environment(container["env"], settings)


def _read_environment(variables: Field, settings: Settings) -> None:
    values = {str(variable["name"].value): variable for variable in variables}
    for path, name, _ in _OPTIONS:
        if name in values and values[name]["valueFrom"]:
            values[name].warn(f"{name} comes from elsewhere, so its default is used; --set {path}=VALUE gives it")
        elif name in values:
            _put(settings, path, values[name]["value"])
    if "FEATURE_GATES" in values:
        _read_feature_gates(values["FEATURE_GATES"]["value"], settings)


def _read_feature_gates(field: Field, settings: Settings) -> None:
    for assignment in filter(str.strip, field.text().split(",")):
        gate, _, state = assignment.partition("=")
        _put_gate(settings, gate.strip(), field.holding(state.strip()))


def _put_version(settings: Settings, field: Field) -> None:
    if VERSION.fullmatch(str(field.value)):
        settings.put("karpenter.version", field)


def _put_gate(settings: Settings, gate: str, field: Field) -> None:
    path = f"karpenter.featureGates.{gate[:1].upper()}{gate[1:]}"
    if is_setting(path):
        _put(settings, path, field)
    elif is_true(field) and gate.lower() != "drift":  # drift is always on since v1
        field.warn("a feature gate that karpsim does not know is on")


def _put(settings: Settings, path: str, field: Field) -> None:
    if isinstance(field.value, str) and unfilled(field.value):
        raise field.error("is not filled")
    settings.put(path, field.holding(scalar(field.value)) if isinstance(field.value, str) else field)
