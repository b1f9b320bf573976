"""Karpenter's own settings and version, as its container gets them from flags and environment variables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sim.inputs.documents import Document, is_true
from sim.inputs.fields import Field
from sim.inputs.files.placeholders import unfilled
from sim.inputs.files.yaml_values import scalar
from sim.inputs.references import Absent, References
from sim.inputs.releases import VERSION
from sim.inputs.settings import Settings, is_setting, readers

Stated = dict[str, Field]
"""Settings by their path in a Scenario. A field may hold None, for Karpenter's default, or an `Absent`."""


class ControllerOption(NamedTuple):
    """One of Karpenter's options, by its names in a Scenario, in the environment and in the chart's settings."""

    path: str
    variable: str
    helm_name: str


QUEUE = ControllerOption("karpenter.interruptionQueue", "INTERRUPTION_QUEUE", "interruptionQueue")
OPTIONS = (
    QUEUE,
    ControllerOption("karpenter.batchIdleDuration", "BATCH_IDLE_DURATION", "batchIdleDuration"),
    ControllerOption("karpenter.batchMaxDuration", "BATCH_MAX_DURATION", "batchMaxDuration"),
    ControllerOption("karpenter.preferencePolicy", "PREFERENCE_POLICY", "preferencePolicy"),
    ControllerOption("karpenter.minValuesPolicy", "MIN_VALUES_POLICY", "minValuesPolicy"),
    ControllerOption("cloud.vmMemoryOverhead", "VM_MEMORY_OVERHEAD_PERCENT", "vmMemoryOverheadPercent"),
    ControllerOption("cloud.reservedENIs", "RESERVED_ENIS", "reservedENIs"),
)
_GATES = "FEATURE_GATES"
_GATE_PREFIX = "karpenter.featureGates."
_VARIABLES = (*(option.variable for option in OPTIONS), _GATES)
_IMAGE = re.compile(r"(?:^|/)karpenter(?:/controller)?(?::([^@/]+))?(?:@.*)?$")
_FLAG = re.compile(r"--?([a-z][a-z-]*)(?:=(.*))?", re.DOTALL)
_VARIABLE_REFERENCE = re.compile(r"\$\((\w+)\)")


def controller_container(deployment: Document) -> Field | None:
    """The container that runs Karpenter, if this Deployment is Karpenter's."""
    labelled = deployment["metadata"]["labels"]["app.kubernetes.io/name"].value == "karpenter"
    for container in deployment.pod_template()["spec"]["containers"]:
        if _IMAGE.search(str(container["image"].value)) or (labelled and container["name"].value == "controller"):
            return container
    return None


def read_controller(deployment: Document, container: Field, references: References) -> Stated:
    """Flags override `env`, which overrides `envFrom`."""
    stated = version_in(deployment["metadata"]["labels"]["app.kubernetes.io/version"])
    if image := _IMAGE.search(str(container["image"].value)):
        stated |= version_in(container["image"].holding(image[1]))
    if not any(container[name] for name in ("env", "envFrom", "args", "command")):
        return stated  # Karpenter cannot start like this, so they were removed, as `karpsim record` does
    namespace = deployment["metadata"]["namespace"].text()
    variables = read_env_from(container["envFrom"], references, namespace)
    variables |= read_env(container["env"], references, namespace)
    variables |= {name: _expanded(field, variables) for name, field in (*variables.items(), *_flags(container))}
    return {QUEUE.path: container.holding(None)} | stated | settings_in(variables)


def read_env_from(sources: Field, references: References, namespace: str) -> dict[str, Field]:
    """The variables by name. An object that is not in the input could hold any of Karpenter's."""
    variables: dict[str, Field] = {}
    for source in sources:
        kind, reference = (
            ("Secret", source["secretRef"]) if source["secretRef"] else ("ConfigMap", source["configMapRef"])
        )
        name, prefix = reference["name"].text(), source["prefix"].text()
        data = references.data(kind, name, namespace)
        if data is None:
            absent = source.holding(Absent(source, f"{kind} {name}"))
            variables |= {variable: absent for variable in _VARIABLES if variable.startswith(prefix)}
        else:
            variables |= {prefix + key: field for key, field in data.items()}
    return variables


def read_env(env: Field, references: References, namespace: str) -> dict[str, Field]:
    return {str(variable["name"].value): _value_of(variable, references, namespace) for variable in env}


def _value_of(variable: Field, references: References, namespace: str) -> Field:
    source = variable["valueFrom"]
    if not source:
        return variable["value"]
    for kind, reference in (("ConfigMap", source["configMapKeyRef"]), ("Secret", source["secretKeyRef"])):
        if reference:
            name, key = reference["name"].text(), reference["key"].text()
            data = references.data(kind, name, namespace) or {}
            return data.get(key, source.holding(Absent(source, f"the key {key} of {kind} {name}")))
    return source.holding(Absent(source, "a field of the running pod"))


def _flags(container: Field) -> Iterator[tuple[str, Field]]:
    """Each flag's value, under the name of the variable that it overrides."""
    words = [*container["command"], *container["args"]]
    for word, following in zip(words, [*words[1:], container["args"].holding(None)], strict=False):
        if flag := _FLAG.fullmatch(str(word.value)):
            yield flag[1].upper().replace("-", "_"), following if flag[2] is None else word.holding(flag[2])


def _expanded(field: Field, variables: dict[str, Field]) -> Field:
    """The kubelet replaces $(NAME) with the value of that variable."""
    if not isinstance(field.value, str):
        return field
    used = {name: variables[name] for name in _VARIABLE_REFERENCE.findall(field.value) if name in variables}
    if absent := [one for one in used.values() if isinstance(one.value, Absent)]:
        return absent[0]
    texts = {name: "" if one.value is None else str(one.value) for name, one in used.items()}
    return field.holding(_VARIABLE_REFERENCE.sub(lambda match: texts.get(match[1], match[0]), field.value))


def names_a_setting(value: object) -> bool:
    """Whether a setting is named anywhere within this value. Other programs have FEATURE_GATES too."""
    text = str(value)
    return "SpotToSpotConsolidation" in text or any(option.variable in text for option in OPTIONS)


def settings_in(variables: dict[str, Field]) -> Stated:
    stated = {option.path: variables[option.variable] for option in OPTIONS if option.variable in variables}
    return stated | _gates_in(variables[_GATES]) if _GATES in variables else stated


def _gates_in(field: Field) -> Stated:
    """One variable holds every gate, so a gate that it leaves out has its default."""
    stated = {path: field.holding(None) for path in readers() if path.startswith(_GATE_PREFIX)}
    if isinstance(field.value, Absent):
        return stated | gate("SpotToSpotConsolidation", field)
    for assignment in filter(str.strip, field.filled().split(",")):
        name, _, state = assignment.partition("=")
        stated |= gate(name.strip(), field.holding(state.strip()))
    return stated


def gate(name: str, field: Field) -> Stated:
    path = f"{_GATE_PREFIX}{name[:1].upper()}{name[1:]}"
    if is_setting(path):
        return {path: field}
    if is_true(field) and name.lower() != "drift":  # drift is always on since v1
        field.warn("a feature gate that karpsim does not know is on")
    return {}


def version_in(field: Field) -> Stated:
    return {"karpenter.version": field} if VERSION.fullmatch(str(field.value)) else {}


def typed(path: str, field: Field) -> Field:
    """The value as a Scenario would write it. Of the interruption queue, it matters only whether one is named."""
    if path == QUEUE.path:
        return field.holding(bool(field))
    if not isinstance(field.value, str) or path == "karpenter.version":
        return field
    if unfilled(field.value):
        raise field.error("is not filled")
    return field.holding(scalar(field.value))


def fill_in(settings: Settings, stated: Stated) -> None:
    """Adds the stated settings that no Scenario or --set has given. Raises if one of those is absent."""
    needed = {path: field for path, field in stated.items() if settings.get(path) is None}
    unknown = {path: field.value for path, field in needed.items() if isinstance(field.value, Absent)}
    if unknown:
        absent = next(iter(unknown.values()))
        examples = (f"--set {path}={'true|false' if path == QUEUE.path else 'VALUE'}" for path in unknown)
        raise absent.reference.error(
            f"Karpenter's settings depend on {absent.what}, which is not in the input: "
            f"add it, or give {' '.join(examples)}"
        )
    for path, field in needed.items():
        settings.put(path, typed(path, field))
